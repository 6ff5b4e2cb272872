"""Finds types for the parameters that a client left untyped."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from duckdb import DuckDBPyConnection

from proxy.engines.duckdb.binding import bind_samples
from proxy.engines.duckdb.encoding.codecs import ARRAY_OF, TypeId, scalar_type_id
from proxy.engines.duckdb.failures import is_fatal
from proxy.engines.duckdb.parameters import sample_argument
from proxy.engines.duckdb.template import Template
from proxy.errors import SqlError

_SCALARS = (TypeId.TEXT, TypeId.INT8, TypeId.INTERVAL, TypeId.TIMESTAMP)
_ELEMENTS = (TypeId.TEXT, TypeId.INT8, TypeId.TIMESTAMP, TypeId.UUID)
_CANDIDATES = (*_SCALARS, *(ARRAY_OF[element] for element in _ELEMENTS))

_Node = dict[str, Any]


def infer_types(handle: DuckDBPyConnection, template: Template, declared: tuple[int, ...]) -> tuple[int, ...]:
    types = dict(enumerate(declared, 1))
    untyped = sorted(number for number in template.numbers if not types.get(number))
    if untyped:
        types |= _planned(handle, template, types, untyped)
    for number in untyped:
        types[number] = types.get(number) or _first_that_binds(handle, template, types, number)
    return tuple(int(types.get(number) or TypeId.TEXT) for number in range(1, max(types, default=0) + 1))


def _planned(handle: DuckDBPyConnection, template: Template, types: dict[int, int], asked: list[int]) -> dict[int, int]:
    """A plan shows its parameters' types, but there is none while one is open; halving sets that one apart."""
    plan = _plan(handle, template, types, {number: f"${number}" for number in asked})
    if plan:
        return {int(node["identifier"]): _type_id(node["return_type"]) for node, _ in _parameters(plan, plan)}
    if len(asked) == 1:
        return {}
    half = len(asked) // 2
    return _planned(handle, template, types, asked[:half]) | _planned(handle, template, types, asked[half:])


def _first_that_binds(handle: DuckDBPyConnection, template: Template, types: dict[int, int], number: int) -> int:
    """DuckDB leaves an overloaded function's argument open, where PostgreSQL's clients expect a type."""
    for candidate in _CANDIDATES:
        tried = types | {number: candidate}
        try:
            bind_samples(handle, template, [tried.get(place, 0) for place in range(1, template.count + 1)])
        except SqlError as error:
            if is_fatal(error):
                raise
        else:
            return _widened(handle, template, types, number) if candidate == TypeId.INT8 else candidate
    return TypeId.TEXT


def _widened(handle: DuckDBPyConnection, template: Template, types: dict[int, int], number: int) -> int:
    """The type that DuckDB casts the narrowest number to in this place: a decimal in `price * $1`."""
    plan = _plan(handle, template, types, {number: f"CAST(${number} AS TINYINT)"})
    casts = (parent for _, parent in _parameters(plan, plan) if "CAST" in parent.get("type", ""))
    return next((_type_id(cast["return_type"]) for cast in casts), TypeId.INT8)


def _plan(handle: DuckDBPyConnection, template: Template, types: Mapping[int, int], asked: Mapping[int, str]) -> _Node:
    """Empty if DuckDB cannot make it."""
    sql = template.fill(lambda number: asked.get(number) or _stand_in(types.get(number, 0)))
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
        return ARRAY_OF.get(_type_id(details["child_type"]), TypeId.TEXT)
    return scalar_type_id("json" if details.get("alias") == "JSON" else planned["id"].lower())
