"""Splits SQL into its shape and its literals. This is all the reading that a repeated statement gets.

The parser is given the shape, never the text, so a plan cannot depend on a literal by accident.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from enum import StrEnum

from proxy.errors import INVALID_ENCODING, NOT_SUPPORTED, SYNTAX_ERROR, Refusal

HOLE = "\0"  # no statement holds a NUL, so none can forge a hole


class LiteralKind(StrEnum):
    """What a shape keeps of a literal: just enough to tell whether comparing with it can fail."""

    INTEGER = "i"  # at most 9 digits
    DECIMAL = "d"  # at most 18 digits, with or without a point
    NUMBER = "n"
    STRING = "s"
    DAY = "c"  # a string that spells a day of the calendar as YYYY-MM-DD, and so converts to a date
    BACKSLASHED = "p"  # a string with a backslash, which can make LIKE fail


NAME_START = r"A-Za-z_\x80-\U0010ffff"
NAME_PART = NAME_START + r"0-9$"
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_CONTINUED = r"[ \t\f]*+[\n\r][ \t\f\n\r]*+"
_PLAIN = r"'(?:[^']++|'')*+'"
_ESCAPED = r"'(?:[^'\\]++|''|\\.)*+'"
_MAX_COMMENT_NESTING = 8


def _comment(depth: int) -> str:
    inner = f"|{_comment(depth - 1)}" if depth else ""
    return rf"/\*(?:[^*/]++|\*(?!/)|/(?!\*){inner})*+\*/"


def _special(string: str) -> re.Pattern[str]:
    """The last alternative takes whatever was opened and never closed, which keeps the scan linear."""
    pattern = rf"""(?=['"$0-9./\-])(
        (?<![{NAME_PART}])(?:
            0[xXoObB][0-9a-fA-F_]++
          | (?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][+-]?[0-9]++)?
          | \$((?:[{NAME_START}][{NAME_START}0-9]*+)?)\$.*?(?:\$\2\$|\Z)
        )
      | (?<=(?<![{NAME_PART}])[eE]){_ESCAPED}(?:{_CONTINUED}{_ESCAPED})*+
      | {string}(?:{_CONTINUED}{string})*+
      | "(?:[^"]++|"")*+"
      | --[^\n\r]*+
      | {_comment(_MAX_COMMENT_NESTING)}
      | (?:['"]|/\*).*
    )"""
    return re.compile(pattern, re.VERBOSE | re.DOTALL)


_SPECIAL = {False: _special(_PLAIN), True: _special(_ESCAPED)}
_WHOLE_PLAIN = re.compile(_PLAIN)
_WHOLE_NAME = re.compile(r'"(?:[^"]++|"")++"')
_WHOLE_COMMENT = re.compile(_comment(_MAX_COMMENT_NESTING))
_PLAIN_PIECES = re.compile(rf"({_PLAIN})(?:{_CONTINUED}|\Z)")
_ESCAPED_PIECES = re.compile(rf"({_ESCAPED})(?:{_CONTINUED}|\Z)", re.DOTALL)
_ESCAPE_PREFIX = re.compile(rf"(?<![{NAME_PART}])[eE]\Z")
_ESCAPE = re.compile(rb"''|\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))", re.DOTALL)
_CONTROLS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_DAY = re.compile(r"'[0-9]{4}-[0-9]{2}-[0-9]{2}'")
_INTEGER_HOLE = HOLE + LiteralKind.INTEGER


def split(sql: str, escapes: bool = False) -> tuple[str, list[str]]:
    """The shape, which has no comments and a hole for each literal, and the literals as plain SQL.

    With `escapes`, a backslash starts an escape in every string, as when standard_conforming_strings is off.
    """
    if HOLE in sql:
        raise Refusal(INVALID_ENCODING, "a statement cannot hold a NUL character", offset=sql.index(HOLE))
    parts = _SPECIAL[escapes].split(sql)
    literals = []
    for index in range(1, len(parts), 3):
        special = parts[index]
        if special.isdigit() and len(special) < 10:
            parts[index] = _INTEGER_HOLE
            literals.append(special)
        else:
            parts[index], literal = _stand_in(special, parts[index - 1], parts[index + 1], escapes)
            if literal:
                literals.append(literal)
        parts[index + 1] = ""
    return "".join(parts), literals


def original_offset(sql: str, offset: int, escapes: bool = False) -> int:
    """Where in the SQL an offset in its shape lies."""
    for start, written, kept in _replacements(sql, escapes):
        if start >= offset:
            break
        offset += written - kept
    return offset


def quote(value: str) -> str:
    if HOLE in value:
        raise Refusal(INVALID_ENCODING, "a string cannot hold a NUL character")
    return "'" + value.replace("'", "''") + "'"


def unquote(literal: str) -> str:
    return literal[1:-1].replace("''", "'") if literal[0] == "'" else literal


def number_in(literal: str) -> Decimal | None:
    """None for a string, and for a number that is malformed or too vast to write out."""
    try:
        number = Decimal(int(literal, 0) if literal[:2].lower() in ("0x", "0o", "0b") else literal)
    except (ValueError, ArithmeticError):
        return None
    return number if abs(number.adjusted()) < 400 else None


def kind_of(literal: str) -> LiteralKind:
    if literal[0] == "'":
        if len(literal) == 12 and _is_day(literal):
            return LiteralKind.DAY
        return LiteralKind.BACKSLASHED if "\\" in literal else LiteralKind.STRING
    digits = literal.replace(".", "")
    if not digits.isdigit() or len(digits) > 18:
        return LiteralKind.NUMBER
    return LiteralKind.DECIMAL if "." in literal or len(digits) > 9 else LiteralKind.INTEGER


def _is_day(literal: str) -> bool:
    try:
        return bool(_DAY.fullmatch(literal) and date.fromisoformat(literal[1:-1]))
    except ValueError:
        return False


def _replacements(sql: str, escapes: bool) -> Iterator[tuple[int, int, int]]:
    for match in _SPECIAL[escapes].finditer(sql):
        before = sql[max(match.start() - 2, 0) : match.start()]
        yield match.start(), len(match[1]), len(_stand_in(match[1], before, match[2], escapes)[0])


def _stand_in(special: str, before: str, dollar_tag: str | None, escapes: bool) -> tuple[str, str | None]:
    first = special[0]
    if first == '"':
        if not _WHOLE_NAME.fullmatch(special):
            raise Refusal(SYNTAX_ERROR, "a quoted name is empty or never closed")
        return special, None
    if first in "-/":
        if first == "/" and not _WHOLE_COMMENT.fullmatch(special):
            raise Refusal(SYNTAX_ERROR, f"a comment is never closed, or nested more than {_MAX_COMMENT_NESTING} deep")
        return " ", None
    if dollar_tag is not None:
        special = _dollar_quoted(special, f"${dollar_tag}$")
    elif first == "'":
        special = _string(special, escaped=escapes or _ESCAPE_PREFIX.search(before[-2:]) is not None)
    return HOLE + kind_of(special), special


def _dollar_quoted(special: str, tag: str) -> str:
    if len(special) < 2 * len(tag) or not special.endswith(tag):
        raise Refusal(SYNTAX_ERROR, "a dollar-quoted string is never closed")
    return quote(special[len(tag) : -len(tag)])


def _string(special: str, *, escaped: bool) -> str:
    """Engines are only ever sent the one plain spelling of a string, on whose end all of them agree."""
    if not escaped and _WHOLE_PLAIN.fullmatch(special):
        return special
    pieces, at = [], 0
    while at < len(special):
        piece = (_ESCAPED_PIECES if escaped else _PLAIN_PIECES).match(special, at)
        if not piece:
            raise Refusal(SYNTAX_ERROR, "a string is never closed")
        pieces.append(_unescape(piece[1][1:-1]) if escaped else unquote(piece[1]))
        at = piece.end()
    return quote("".join(pieces))


def _unescape(body: str) -> str:
    def replace(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, code_point, other = escape.groups()
        if octal or hexadecimal:
            return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
        if code_point:
            return chr(int(code_point[1:], 16)).encode(errors="surrogatepass")
        if other in (b"u", b"U", b"v"):  # PostgreSQL's versions disagree on \v
            raise Refusal(NOT_SUPPORTED, f"the escape \\{other.decode()} is incomplete or not supported")
        return _CONTROLS.get(other, other) if other else b"'"

    try:
        halves = _ESCAPE.sub(replace, body.encode()).decode(errors="surrogatepass")
        return halves.encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise Refusal(INVALID_ENCODING, "the escapes in a string do not make valid UTF-8") from None
