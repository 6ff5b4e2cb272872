"""What a proof knows of a value's type, and how that is read off a column, a cast or a parameter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from proxy.catalog import Column, Kind
from proxy.sql.arithmetic import declared_digits
from proxy.sql.dialects import lower
from proxy.sql.grammar.nodes import TypeName


@dataclass(frozen=True, slots=True)
class Typed:
    """The type of an expression that cannot fail. A string or NULL that will adapt to its use has no kind."""

    kind: Kind | None
    name: str = ""
    constant: bool = False
    collation: str | None = None
    comparable: bool = True
    array: bool = False
    digits: int = 0  # before the point, at most, of a value that is certainly PostgreSQL's `numeric`
    is_day: bool = False  # whether it is a literal that DuckDB is sure to convert to a date or a timestamp

    @staticmethod
    def of(column: Column) -> Typed | None:
        if column.computed:
            return None
        comparable = column.kind is not Kind.OTHER or column.comparable
        digits = declared_digits(column.type)
        return Typed(column.kind, column.type, collation=column.collation, comparable=comparable, digits=digits)


BOOLEAN = Typed(Kind.BOOLEAN)
UNTYPED = Typed(None, constant=True)
# kind, name, its other spellings, its type id and that of its array
_TYPES = (
    (Kind.INTEGER, "int2", ("smallint",), 21, 1005),
    (Kind.INTEGER, "int4", ("int", "integer"), 23, 1007),
    (Kind.INTEGER, "int8", ("bigint",), 20, 1016),
    (Kind.DECIMAL, "numeric", ("decimal",), 1700, 1231),
    (Kind.FLOAT, "float4", ("real",), 700, 1021),
    (Kind.FLOAT, "float8", ("double precision",), 701, 1022),
    (Kind.TEXT, "text", (), 25, 1009),
    (Kind.TEXT, "varchar", ("character varying",), 1043, 1015),
    (Kind.BOOLEAN, "bool", ("boolean",), 16, 1000),
    (Kind.DATE, "date", (), 1082, 1182),
    (Kind.TIMESTAMP, "timestamp", ("timestamp without time zone",), 1114, 1115),
    (Kind.TIMESTAMPTZ, "timestamptz", ("timestamp with time zone",), 1184, 1185),
    (Kind.UUID, "uuid", (), 2950, 2951),
)
_BY_NAME = {each: Typed(kind, name, constant=True) for kind, name, others, *_ in _TYPES for each in (name, *others)}
_BY_ID = {
    type_id: Typed(kind, name, constant=True, array=type_id == ids[1])
    for kind, name, _, *ids in _TYPES
    for type_id in ids
}
MOMENTS = frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ})
NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT})


def parameter_types(tree: exp.Expr, declared: Sequence[int]) -> dict[int, Typed]:
    """An undeclared parameter takes its type from its first use, so it is known to fit only if it has no other."""
    numbers = [int(parameter.this) for parameter in tree.find_all(exp.Parameter)]
    repeated = {
        number for number, following in zip(sorted(numbers), sorted(numbers)[1:], strict=False) if number == following
    }
    types = {}
    for number in numbers:
        type_id = declared[number - 1] if 0 < number <= len(declared) else 0
        typed = _BY_ID.get(type_id) or (UNTYPED if type_id in (0, 705) and number not in repeated else None)
        if typed:
            types[number] = typed
    return types


def cast_target(type_name: TypeName) -> Typed | None:
    suffix = type_name.args.get("suffix") or []
    if not all(isinstance(part, exp.Var) for part in suffix) or not type_name.meta.get("standard"):
        return None
    return _BY_NAME.get(lower(" ".join(part.name for part in [type_name.this, *suffix])))
