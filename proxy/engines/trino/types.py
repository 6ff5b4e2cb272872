"""Trino's types: how it spells them, and what they are to the catalog."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from proxy.catalog import Column, Kind, Nesting
from proxy.sql.grammar.writer import quote_name

_KINDS = {
    **dict.fromkeys(("varchar", "char"), Kind.TEXT),
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), Kind.INTEGER),
    **dict.fromkeys(("real", "double"), Kind.FLOAT),
    "decimal": Kind.DECIMAL,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
    "timestamp with time zone": Kind.TIMESTAMPTZ,
    "uuid": Kind.UUID,
}
_NESTINGS = {"row": Nesting.STRUCT, "array": Nesting.LIST, "map": Nesting.MAP, "json": Nesting.JSON}
_PART_NAMES = {"array": ("element",), "map": ("key", "value")}
_UNBOUNDED = 2**31 - 1
_SCALAR = re.compile(
    r"(interval day to second|interval year to month|\w+)(?:\((\d+(?:, ?\d+)?)\))?( with time zone)?(?=[,)]|\Z)",
    re.ASCII,
)
_OPENING, _FIELD = re.compile(r"(\w+)\((?!\d)", re.ASCII), re.compile(r'"((?:[^"]|"")*)" |(\w+) ')


@dataclass(frozen=True)
class TrinoType:
    name: str
    numbers: tuple[int, ...] = ()  # a length, or a precision and perhaps a scale
    parts: tuple[TrinoType, ...] = ()
    fields: tuple[str | None, ...] = ()  # the names of a row's parts

    @property
    def sql(self) -> str:
        named = zip(self.fields or [None] * len(self.parts), self.parts, strict=True)
        inner = ", ".join(f"{quote_name(name)} {part.sql}" if name else part.sql for name, part in named)
        inner = inner or ",".join(map(str, self.numbers))
        head, _, zone = self.name.partition(" with ")
        return head + (f"({inner})" if inner else "") + (f" with {zone}" if zone else "")

    @property
    def part_names(self) -> list[str]:
        """A row's fields need have no names."""
        return [name or f"field{at}" for at, name in enumerate(_PART_NAMES.get(self.name, self.fields))]


def from_signature(signature: Mapping[str, Any]) -> TrinoType:
    """As the columns of a result are described."""
    numbers, parts, fields = [], [], []
    for argument in signature.get("arguments", ()):
        value = argument["value"]
        if isinstance(value, int):
            numbers += [value] if value != _UNBOUNDED else []
        elif "typeSignature" in value:
            parts.append(from_signature(value["typeSignature"]))
            fields.append((value.get("fieldName") or {}).get("name"))
        else:
            parts.append(from_signature(value))
    return TrinoType(signature["rawType"].lower(), tuple(numbers), tuple(parts), tuple(fields))


@lru_cache(4096)
def from_text(text: str) -> TrinoType | None:
    """As information_schema has it. None where that is in doubt: some versions leave fields' names unquoted."""
    try:
        parsed, end = _type_at(text, 0)
    except ValueError:
        return None
    return parsed if end == len(text) else None


def _type_at(text: str, at: int) -> tuple[TrinoType, int]:
    if scalar := _SCALAR.match(text, at):
        numbers = tuple(map(int, scalar[2].split(","))) if scalar[2] else ()
        return TrinoType(scalar[1].lower() + (scalar[3] or ""), numbers), scalar.end()
    if not (opening := _OPENING.match(text, at)):
        raise ValueError
    name, at, parts, fields = opening[1].lower(), opening.end(), [], []
    while True:
        if name == "row":
            if not (field := _FIELD.match(text, at)):
                raise ValueError
            fields.append(field[2] or field[1].replace('""', '"'))
            at = field.end()
        part, at = _type_at(text, at)
        parts.append(part)
        if text.startswith(")", at):
            return TrinoType(name, (), tuple(parts), tuple(fields)), at + 1
        if not text.startswith(", ", at):
            raise ValueError
        at += 2


def column_of(name: str, kind: TrinoType) -> Column:
    nesting = _NESTINGS.get(kind.name)
    return Column(
        name,
        kind.sql,
        _KINDS.get(kind.name, Kind.OTHER),
        width=kind.numbers[0] if kind.name == "char" and kind.numbers else None,
        nesting=nesting,
        parts=tuple(map(column_of, kind.part_names, kind.parts)) if nesting else (),
    )
