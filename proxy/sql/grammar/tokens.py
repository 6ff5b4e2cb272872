"""Cuts a shape into sqlglot's tokens, by PostgreSQL's lexical rules, which DuckDB shares and Trino nearly does."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from proxy.errors import NOT_SUPPORTED, SYNTAX_ERROR, Refusal
from proxy.sql.shape import HOLE, NAME_PART, NAME_START

_TOKEN = re.compile(
    rf"""[ \t\n\r\f]+
      | (?:(?P<prefix>[eEnNbBxX]|[uU]&)(?=\0[scp]))?(?P<hole>\0.)
      | (?P<unicode>[uU]&)?"(?P<quoted>(?:[^"]|"")+)"
      | (?P<word>[{NAME_START}][{NAME_PART}]*)
      | \$(?P<parameter>[0-9]{{1,5}})(?![{NAME_PART}])
      | (?P<punctuation>::|:=|[()\[\]{{}},;.:])
      | (?P<operator>[-+*/<>=~!@\#%^&|`?]+)""",
    re.VERBOSE,
)
_NAME_CHARACTER = re.compile(f"[{NAME_PART}]")
_PUNCTUATION = {
    "(": TokenType.L_PAREN,
    ")": TokenType.R_PAREN,
    "[": TokenType.L_BRACKET,
    "]": TokenType.R_BRACKET,
    "{": TokenType.L_BRACE,
    "}": TokenType.R_BRACE,
    ",": TokenType.COMMA,
    ";": TokenType.SEMICOLON,
    ".": TokenType.DOT,
    ":": TokenType.COLON,
    "::": TokenType.DCOLON,
    ":=": TokenType.COLON_EQ,
}
# The words that the rules taken over from sqlglot match by type. All others are matched by their text.
_KEYWORDS = {word: TokenType[word] for word in ("AND", "OR", "WHERE", "HAVING")}


def tokenize(shape: str) -> list[Token]:
    """A literal's token is a STRING whose text is its prefix, a hole, its kind and its index among the literals."""
    return list(_tokens(shape))


def _tokens(shape: str) -> Iterator[Token]:
    at = literals = 0
    while at < len(shape):
        match = _TOKEN.match(shape, at)
        if not match:
            raise Refusal(SYNTAX_ERROR, f"syntax error at or near {shape[at]!r}", offset=at)
        kind, end = match.lastgroup, match.end()
        if match["unicode"]:
            raise unicode_escapes(at)
        if kind == "hole":
            if match[kind][1] not in "scp" and _NAME_CHARACTER.match(shape, end):
                raise Refusal(SYNTAX_ERROR, "trailing junk after numeric literal", offset=at)
            prefix = (match["prefix"] or "").upper().replace("E", "")
            yield Token(TokenType.STRING, f"{prefix}{match[kind]}{literals}", start=at)
            literals += 1
        elif kind == "quoted":
            yield Token(TokenType.IDENTIFIER, match[kind].replace('""', '"'), start=at)
        elif kind == "word":
            # Python would fold a dotless i or a long s into a keyword; no engine does.
            word = match[kind]
            plain = _KEYWORDS.get(word.upper(), TokenType.VAR) if word.isascii() else TokenType.UNICODE_STRING
            yield Token(plain, word, start=at)
        elif kind == "parameter":
            yield Token(TokenType.PARAMETER, match[kind], start=at)
        elif kind == "punctuation":
            yield Token(_PUNCTUATION[match[kind]], match[kind], start=at)
        elif kind == "operator":
            symbol = _first_operator(match[kind])
            end = at + len(symbol)
            if len(match[kind]) > 63:
                raise Refusal(SYNTAX_ERROR, "operator too long", offset=at)
            yield Token(TokenType.OPERATOR, symbol, start=at)
        at = end


def unicode_escapes(offset: int) -> Refusal:
    return Refusal(NOT_SUPPORTED, "U& escapes are not supported", hint="Write the characters.", offset=offset)


def _first_operator(run: str) -> str:
    """`a<-1` compares with minus one: only an operator with an unusual character may end in a sign."""
    return run if set(run) & set("~!@#%^&|`?") else run.rstrip("+-") or run[0]


def is_word(token: Token) -> bool:
    return token.token_type in (TokenType.VAR, TokenType.UNICODE_STRING, *_KEYWORDS.values())


def keyword(token: Token) -> str:
    """The token's text in upper case if it could be a keyword, an operator or punctuation, else nothing."""
    inert = (TokenType.IDENTIFIER, TokenType.STRING, TokenType.UNICODE_STRING, TokenType.PARAMETER, TokenType.SENTINEL)
    return "" if token.token_type in inert else token.text.upper()


def literal_parts(token: Token) -> tuple[str, str, int]:
    """The prefix, the kind and the index of a literal's token."""
    prefix, _, rest = token.text.partition(HOLE)
    return prefix, rest[0], int(rest[1:])
