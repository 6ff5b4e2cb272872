"""Types Trino's literals. It evaluates a failing constant only when a row arrives, so their values matter too."""

from __future__ import annotations

import re
from datetime import datetime

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Constant, Phrase, TypedLiteral, TypeName
from proxy.sql.shape import LiteralKind
from proxy.sql.trino.types import BIGINT, DOUBLE, INTEGER, NEAR, TEXT, decimal
from proxy.sql.typed import Typed

_STRINGS = (LiteralKind.STRING, LiteralKind.DAY, LiteralKind.BACKSLASHED)
# Trino checks a literal of these types while it analyzes the statement.
_PLAIN = {
    "varchar": TEXT,
    "double": DOUBLE,
    "real": DOUBLE,
    "bigint": BIGINT,
    "integer": INTEGER,
    "int": INTEGER,
    "boolean": Typed(Kind.BOOLEAN),
    "uuid": Typed(Kind.UUID),
    "date": Typed(Kind.DATE),
    "timestamp": Typed(Kind.TIMESTAMP),
}
_EXACT = re.compile(r"-?0*([0-9]*)(?:\.([0-9]*))?")
_APPROXIMATE = re.compile(r"[0-9.]+[eE][-+]?[0-9]+")
_TIMESTAMP = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}(?::[0-9.]+)?)?)( ?[-+]0[0-9]:[03]0| UTC)?")
_MOST_DIGITS_OF = {"YEAR": 3, "MONTH": 5, "DAY": 5, "HOUR": 5, "MINUTE": 5, "SECOND": 7}


def named_type(type_name: TypeName) -> Typed | None:
    """Of a type without modifiers that is among the plain ones."""
    return None if type_name.args.get("suffix") else _PLAIN.get(lower(type_name.name))


def is_string(node: exp.Expr) -> bool:
    return isinstance(node, Constant) and node.args.get("kind") in _STRINGS


def literal_type(constant: Constant, literals: Literals) -> Typed | None:
    kind = constant.args.get("kind")
    if kind is None or kind in _STRINGS or kind == LiteralKind.INTEGER:
        return kind and (TEXT if kind in _STRINGS else INTEGER)
    text = literals.value(constant)
    if _APPROXIMATE.fullmatch(text):
        return DOUBLE
    return BIGINT if text.isdigit() else _exact(text)


def typed_literal_type(literal: TypedLiteral, literals: Literals) -> Typed | None:
    target, string = named_type(literal.args["to"]), literal.this
    if not is_string(string):
        return None
    if lower(literal.args["to"].name) == "decimal":
        return _exact(literals.value(string))
    return moment_in(string, target.kind, literals) if target and target.kind in (Kind.DATE, Kind.TIMESTAMP) else target


def moment_in(string: Constant, kind: Kind | None, literals: Literals) -> Typed | None:
    """Of a string that is read as a date or a timestamp, if it certainly is one."""
    if string.args["kind"] == LiteralKind.DAY:
        return Typed(kind, NEAR)
    if kind is not Kind.TIMESTAMP or not (found := _TIMESTAMP.fullmatch(literals.value(string))):
        return None
    try:
        datetime.fromisoformat(found[1])
    except ValueError:
        return None
    return Typed(Kind.TIMESTAMPTZ if found[2] else Kind.TIMESTAMP, NEAR)


def is_short_interval(node: exp.Expr, moment: Typed, literals: Literals) -> bool:
    """Whether it is some thousand years at most, in a unit that can be added to the moment."""
    match node:
        case TypedLiteral(args={"suffix": Phrase(expressions=[unit]), "this": Constant() as amount}):
            return is_short_span(literals.value(amount), unit.name, moment)
    return False


def is_short_span(amount: str, unit: str, moment: Typed) -> bool:
    fits = moment.kind is not Kind.DATE or unit in ("YEAR", "MONTH", "DAY")
    return fits and amount.isascii() and amount.isdigit() and len(amount) <= _MOST_DIGITS_OF.get(unit, 0)


def _exact(text: str) -> Typed | None:
    found = _EXACT.fullmatch(text)
    return decimal(len(found[1]), len(found[2] or "")) if found else None
