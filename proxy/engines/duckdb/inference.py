"""Finds types for the parameters that a client left untyped."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from proxy.engines.duckdb.binding import sample_columns
from proxy.engines.duckdb.failures import is_fatal
from proxy.engines.duckdb.keeping import with_blanks
from proxy.engines.duckdb.parameters import sample_argument
from proxy.engines.duckdb.template import Template
from proxy.engines.encoding.codecs import ARRAY_OF, TypeId, scalar_type_id
from proxy.errors import SqlError

_SCALARS = (TypeId.TEXT, TypeId.INT8, TypeId.INTERVAL, TypeId.TIMESTAMP)
_ELEMENTS = (TypeId.TEXT, TypeId.INT8, TypeId.TIMESTAMP, TypeId.UUID)
_CANDIDATES = (*_SCALARS, *(ARRAY_OF[element] for element in _ELEMENTS))
_TRACER = "govern_tracer"
_TEMPORAL = (TypeId.DATE, TypeId.TIME, TypeId.TIMESTAMP, TypeId.TIMESTAMPTZ)
_ZONED = re.compile(rb"\d+[-:]\d+[-:]\d+(?:[ T]\d[\d:]*)?(?:\.\d+)? ?[+-]\d[\d:]*")

_Node = dict[str, Any]
_Types = dict[int, int]  # type ids by parameter number


def infer_types(handle: DuckDBPyConnection, template: Template, declared: tuple[int, ...]) -> tuple[int, ...]:
    """`declared` has an entry for every parameter, 0 where it is open."""
    types = {number: type_id for number, type_id in enumerate(declared, 1) if type_id}
    untyped = [place for place, number in enumerate(template.numbers) if number not in types]
    types |= _planned(handle, template, types, untyped) if untyped else {}
    for number in sorted(set(template.numbers) - set(types)):
        stored = _stored_as(handle, template, types, number) if template.may_write else None
        types[number] = stored or _first_that_binds(handle, template, types, number)
    return tuple(int(types.get(number, TypeId.TEXT)) for number in range(1, len(declared) + 1))


def with_temporal_types(
    handle: DuckDBPyConnection, template: Template, declared: tuple[int, ...], values: Sequence[bytes | None]
) -> tuple[int, ...]:
    """Drivers put an offset after any date or time, and leave it untyped. Only the type tells whether it counts."""
    given = enumerate(zip(declared, values, strict=False), 1)
    zoned = {number for number, (type_id, value) in given if not type_id and _ZONED.fullmatch(value or b"")}
    if not zoned:
        return declared
    types = dict(enumerate(declared, 1))
    found = _planned(handle, template, types, [at for at, number in enumerate(template.numbers) if number in zoned])
    return tuple(found[number] if found.get(number) in _TEMPORAL else each for number, each in types.items())


def _planned(handle: DuckDBPyConnection, template: Template, types: _Types, places: list[int]) -> _Types:
    """A plan shows its parameters' types, but there is none while one use is open; halving sets that one apart."""
    if plan := _plan(handle, template, types, {place: f"${template.numbers[place]}" for place in places}):
        return {int(node["identifier"]): _type_id(node["return_type"]) for node, _ in _parameters(plan, plan)}
    if not (half := len(places) // 2):
        return {}
    return _planned(handle, template, types, places[half:]) | _planned(handle, template, types, places[:half])


def _stored_as(handle: DuckDBPyConnection, template: Template, types: _Types, number: int) -> int | None:
    """Follows a value of a type that nothing else has, through any subqueries, to the cast to its column's type."""
    plan = _plan(handle, template, types, {template.numbers.index(number): f"CAST(NULL AS ENUM('{_TRACER}'))"})
    found = (_type_id(cast["return_type"]) for cast in _casts_of_tracer(plan))
    return next((type_id for type_id in found if type_id != TypeId.TEXT), None)


def _casts_of_tracer(tree: object) -> Iterator[_Node]:
    if isinstance(tree, dict):
        operands = tree.get("children", ()) if "CAST" in str(tree.get("type")) and "expression_class" in tree else ()
        if any(_TRACER in str(operand.get("return_type")) for operand in operands):
            yield tree
        tree = list(tree.values())
    for item in tree if isinstance(tree, list) else ():
        yield from _casts_of_tracer(item)


def _first_that_binds(handle: DuckDBPyConnection, template: Template, types: _Types, number: int) -> int:
    """DuckDB leaves an overloaded function's argument open, where PostgreSQL's clients expect a type."""
    for candidate in _CANDIDATES:
        tried = types | {number: candidate}
        try:
            sample_columns(handle, template, [tried.get(each, 0) for each in range(1, template.count + 1)])
        except SqlError as error:
            if is_fatal(error):
                raise
        else:
            return _widened(handle, template, types, number) if candidate == TypeId.INT8 else candidate
    return TypeId.TEXT


def _widened(handle: DuckDBPyConnection, template: Template, types: _Types, number: int) -> int:
    """The type that DuckDB casts the narrowest number to in this place: a decimal in `price * $1`."""
    plan = _plan(handle, template, types, {template.numbers.index(number): f"CAST(${number} AS TINYINT)"})
    casts = (parent for _, parent in _parameters(plan, plan) if "CAST" in parent.get("type", ""))
    return next((_type_id(cast["return_type"]) for cast in casts), TypeId.INT8)


def _plan(handle: DuckDBPyConnection, template: Template, types: _Types, asked: dict[int, str]) -> _Node:
    """The plan with the given SQL in some places and constants in the rest; empty if DuckDB cannot make it."""
    fillings = [asked.get(place) or _stand_in(types.get(number, 0)) for place, number in enumerate(template.numbers)]
    sql = with_blanks(handle, template.fill(fillings))
    [(answer,)] = handle.execute("SELECT json_serialize_plan($1)", [sql]).fetchall()
    plan: _Node = json.loads(answer)
    return {} if plan["error"] else plan


def _stand_in(type_id: int) -> str:
    argument = sample_argument(type_id, "1")
    if not argument.type:
        return "NULL"
    return f"CAST('{argument.value if isinstance(argument.value, str) else '[]'}' AS {argument.type})"


def _parameters(tree: object, parent: _Node) -> Iterator[tuple[_Node, _Node]]:
    """Each parameter in a plan, with the expression around it."""
    if isinstance(tree, list):
        for item in tree:
            yield from _parameters(item, parent)
    elif isinstance(tree, dict):
        if tree.get("expression_class") == "BOUND_PARAMETER":
            yield tree, parent
        yield from _parameters(list(tree.values()), tree if "expression_class" in tree else parent)


def _type_id(planned: _Node) -> int:
    details = planned["type_info"] or {}
    if "child_type" in details:
        if details["child_type"]["id"] == "UINTEGER":  # asyncpg looks types up by an oid[], which it has built in
            return ARRAY_OF[TypeId.OID]
        return ARRAY_OF.get(_type_id(details["child_type"]), TypeId.TEXT)
    return scalar_type_id("json" if details.get("alias") == "JSON" else planned["id"].lower())
