"""What the shapes' own validators accept, in JSON Schema."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, get_args

from pydantic.json_schema import JsonSchemaValue

from govern.config.network import DURATION
from govern.config.requests import Regulation, RequestSettings
from govern.config.sources import CATALOG_TYPES
from govern.policy import expectation_schema as tests
from govern.policy import schema
from govern.policy.erasing import SPAN_UNITS, ErasureAction, RetentionAction
from govern.policy.rules import Method
from proxy.access import MaskKind
from vault.tags import NORMALIZATIONS
from vault.tokens import Shape as TokenShape

_TEXT: JsonSchemaValue = {"type": "string", "minLength": 1}
_SCALAR: JsonSchemaValue = {"type": ["string", "number", "boolean"]}
_TAGS: JsonSchemaValue = {"type": "array", "items": {"type": "string"}}


def _choice(names: Iterable[str]) -> JsonSchemaValue:
    return {"enum": list(map(str, names))}


def _only_key(key: str, description: str, value: JsonSchemaValue) -> JsonSchemaValue:
    properties = {key: {"description": description, **value}}
    return {"type": "object", "properties": properties, "required": [key], "additionalProperties": False}


def _either(*keys: str) -> JsonSchemaValue:
    return {"oneOf": [{"required": [key]} for key in keys]}


def _validator(annotated: Any) -> object:
    return get_args(annotated)[1].func


_MASK = {
    "anyOf": [
        _choice(kind for kind in MaskKind if kind not in (*schema.UNNAMED_MASKS, MaskKind.BUCKET, MaskKind.SQL)),
        _only_key("bucket", "Rounds a number down to a multiple of this.", {"type": "number", "exclusiveMinimum": 0}),
        _only_key("sql", "An expression over :column, the row's raw columns and the caller's attributes.", _TEXT),
    ]
}
_CHOICES: dict[object, Iterable[str]] = {
    _validator(schema.Action): schema.ACTIONS,
    _validator(schema.MethodName): get_args(Method),
    _validator(schema.ShapeName): TokenShape,
    _validator(schema.ErasureName): get_args(ErasureAction),
    _validator(schema.RetentionName): get_args(RetentionAction),
    _validator(schema.Normalization): NORMALIZATIONS,
    RequestSettings.model_fields["regulation"].metadata[0].func: get_args(Regulation),
}
# By the validator's name. One that is not here accepts anything, and a test fails.
_PLAIN: dict[str, JsonSchemaValue] = {
    **dict.fromkeys(("_expression", "_query", "_site", "_file", "setting.<locals>.read", "_in.<locals>.read"), _TEXT),
    "_duration": {"type": "string", "pattern": f"^off$|{DURATION}", "examples": ["30s", "10m", "8h", "off"]},
    "_version": {"const": 1},
    "_truth": {"type": "boolean"},
    "_column_id": {"type": "integer"},
    "_last_day": {"type": "string", "format": "date", "pattern": r"^\d{4}-\d{2}-\d{2}$"},
    "_scalar": _SCALAR,
    "_attribute": {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]},
    "_mask": _MASK,
    "_cron": {"type": "string", "pattern": r"^\s*\S+(\s+\S+){4}\s*$"},
    "Span.read": {
        "type": "string",
        "pattern": rf"^\d+ ?({'|'.join([*SPAN_UNITS, *map(str.upper, SPAN_UNITS)])})$",
        "examples": ["12h", "90d", "6w", "18mo", "10y"],
    },
    "_engine": {"anyOf": [_TEXT, {"type": "object", "required": ["type", "url", "catalog"]}]},
    "_catalog": {"type": "object", "properties": {"type": _choice(CATALOG_TYPES), "uri": _TEXT}, "required": ["uri"]},
}
_BESIDES: dict[str, JsonSchemaValue] = {
    "_long_form": _TAGS,
    "_described": {"type": ["string", "null"]},
    "_or_stored": _choice([MaskKind.STORED]),
}
ACROSS_KEYS: dict[type, JsonSchemaValue] = {
    schema.Grant: _either("allow", "deny"),
    schema.Who: {"minProperties": 1},
    schema.Erasure: {"if": {"properties": {"action": {"const": "retain"}}}, "then": {"required": ["reason"]}},
    tests.QueryTest: {"anyOf": [{"required": ["rows"]}, {"required": ["denied"]}]},
    tests.DecisionTest: _either("table", "tag"),
    tests.InvariantTest: _either("sees", "reads"),
}


def plain_form(validator: Callable[..., object]) -> JsonSchemaValue:
    if validator in _CHOICES:
        return _choice(_CHOICES[validator])
    return deepcopy(_PLAIN.get(validator.__qualname__, {}))


def short_form(validator: Callable[..., object], long_form: JsonSchemaValue) -> JsonSchemaValue:
    """For a validator that makes the long form out of a short one."""
    other = long_form["items"] if validator is schema.as_list else _BESIDES.get(validator.__qualname__)
    return long_form if other is None else {"anyOf": [deepcopy(other), long_form]}
