"""The parser's base: sqlglot's cursor over tokens, with names, literals, errors and the limit on nesting."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, TypeVar

from sqlglot import exp
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

from proxy.errors import NOT_SUPPORTED, SYNTAX_ERROR, TOO_COMPLEX, Refusal
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.nodes import Constant, phrase
from proxy.sql.grammar.tokens import is_word, keyword, literal_parts, unicode_escapes
from proxy.sql.shape import HOLE, unquote

MAX_DEPTH = 200
sys.setrecursionlimit(max(sys.getrecursionlimit(), 40 * MAX_DEPTH))

_END = Token(TokenType.SENTINEL, "")
_AFTER_LIST = frozenset(
    {")", "]", "}", "FROM", "SELECT", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "OFFSET"}
    | {"UNION", "INTERSECT", "EXCEPT", "USING"}
)

T = TypeVar("T")


class Literals:
    """The literals of a caller's statement. It notes those that a plan comes to depend on."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self.consulted: dict[int, str] = {}

    def text(self, index: int) -> str:
        self.consulted[index] = self._texts[index]
        return self._texts[index]

    def value(self, constant: Constant) -> str:
        index = constant.args.get("index")
        return unquote(constant.this if index is None else self.text(index))


class Cursor(Parser):
    def __init__(self, tokens: Sequence[Token], literals: Literals, dialect: Dialect, *, holes: bool) -> None:
        """With `holes`, literals stay out of the tree, and names remember where they stood."""
        super().__init__()
        self.literals, self.engine, self._holes = literals, dialect, holes
        self._tokens, self._tokens_size = list(tokens), len(tokens)
        self._words = [keyword(token) for token in tokens]
        self._depth = 0
        self._advance(0)

    @property
    def done(self) -> bool:
        return self._index >= self._tokens_size

    def token(self, ahead: int = 0) -> Token:
        at = self._index + ahead
        return self._tokens[at] if at < self._tokens_size else _END

    def word(self, ahead: int = 0) -> str:
        at = self._index + ahead
        return self._words[at] if at < self._tokens_size else ""

    def take(self, *choices: str) -> str | None:
        """Consumes the first choice that comes next. A choice may be several words."""
        for choice in choices:
            parts = choice.split()
            if self._words[self._index : self._index + len(parts)] == parts:
                self._advance(len(parts))
                return choice
        return None

    def expect(self, *choices: str) -> str:
        return self.take(*choices) or self.fail()

    def finish(self) -> None:
        if not self.done:
            self.fail()

    def fail(self) -> NoReturn:
        hint = "Govern passes on only the SQL that it understands."
        if self.done:
            raise Refusal(SYNTAX_ERROR, "syntax error at end of input", hint=hint, offset=self._prev.start)
        near = "a literal" if self.at_literal() else f'"{self._curr.text}"'
        raise Refusal(SYNTAX_ERROR, f"syntax error at or near {near}", hint=hint, offset=self._curr.start)

    def unsupported(self, what: str, hint: str | None = None) -> Refusal:
        return Refusal(NOT_SUPPORTED, f"{what} is not supported through Govern", hint=hint, offset=self.token().start)

    @contextmanager
    def nested(self) -> Iterator[None]:
        outer = self._depth
        self.deepen()
        yield
        self._depth = outer

    def deepen(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Refusal(TOO_COMPLEX, f"the statement is nested more than {MAX_DEPTH} deep", offset=self._curr.start)

    def listed(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.take(","):
            if self.engine.is_duckdb and (self.done or self.word() in _AFTER_LIST):
                break
            items.append(item())
        return items

    def enclosed(self, item: Callable[[], T], brackets: str = "()", *, empty: bool = False) -> list[T]:
        self.expect(brackets[0])
        items = [] if empty and self.word() == brackets[1] else self.listed(item)
        self.expect(brackets[1])
        return items

    def spanned(self, rule: Callable[[], object]) -> list[Token]:
        """The tokens that the rule consumes."""
        start = self._index
        rule()
        return self._tokens[start : self._index]

    def rest(self) -> list[Token]:
        return self.spanned(lambda: self._advance(self._tokens_size - self._index))

    def parenthesized(self, item: Callable[[], exp.Expr], *, empty: bool = False) -> exp.Tuple:
        return exp.Tuple(expressions=self.enclosed(item, empty=empty))

    def at_label(self, ahead: int = 0) -> bool:
        """After AS or a dot, even a reserved word is a name."""
        return self.token(ahead).token_type == TokenType.IDENTIFIER or is_word(self.token(ahead))

    def at_name(self, ahead: int = 0, *, unless: Collection[str] = ()) -> bool:
        word = self.word(ahead)
        barred = word in self.engine.reserved or word in self.engine.callable_words or word in unless
        return self.at_label(ahead) and not barred

    def at_literal(self, ahead: int = 0, kinds: str = "idnscp") -> bool:
        token = self.token(ahead)
        return token.token_type == TokenType.STRING and literal_parts(token)[1] in kinds

    def at_string(self, ahead: int = 0) -> bool:
        return self.at_literal(ahead, "scp")

    def label(self) -> exp.Identifier:
        if not self.at_label():
            self.fail()
        token, quoted = self._curr, self._curr.token_type == TokenType.IDENTIFIER
        self._advance()
        return self.placed(exp.Identifier(this=self.engine.spell(token.text, quoted=quoted), quoted=quoted), token)

    def name(self) -> exp.Identifier:
        return self.label() if self.at_name() else self.fail()

    def canonical(self, written: exp.Identifier) -> exp.Identifier:
        """For the few names, such as a window's, that Trino reads in upper case unless they are quoted."""
        if self.engine.is_trino and not written.quoted:
            written.set("this", written.name.upper())
        return written

    def label_or_string(self) -> exp.Identifier:
        if self.engine.is_duckdb and self.at_string():
            return exp.Identifier(this=self.value(), quoted=True)
        return self.label()

    def value(self) -> str:
        """Consumes a literal whose value matters to the plan."""
        if not self.at_literal():
            self.fail()
        if literal_parts(self._curr)[0] == "U&":
            raise unicode_escapes(self._curr.start)
        self._advance()
        return unquote(self.literals.text(literal_parts(self._prev)[2]))

    def constant(self) -> exp.Expr:
        if not self.at_literal():
            self.fail()
        token = self._curr
        prefix, kind, index = literal_parts(token)
        self._advance()
        sql = f"{HOLE}{index}{HOLE}" if self._holes else self.literals.text(index)
        if prefix == "U&":
            if not self.engine.is_trino:
                raise unicode_escapes(token.start)
            return phrase(Constant(this=prefix + sql), self.take("UESCAPE") and phrase("UESCAPE", self.constant()))
        if prefix:
            return phrase(Constant(this=prefix + sql))
        return self.placed(Constant(this=sql, kind=kind, index=index if self._holes else None), token)

    def placed(self, node: T, token: Token) -> T:
        if self._holes and isinstance(node, exp.Expr):
            node.meta["start"] = token.start
        return node
