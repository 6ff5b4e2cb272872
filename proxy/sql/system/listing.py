"""What one caller may read, as the values that the catalog's SQL is filled with."""

from __future__ import annotations

import json
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cachetools import LRUCache

from proxy.access import Action, MaskKind
from proxy.catalog import Column, Table
from proxy.sql.context import Context
from proxy.sql.shape import quote

_COLUMNS_A_TABLE = 2048  # PostgreSQL allows 1,600
_FIRST_ID, _IDS_A_TABLE, _SLOTS = 16384, 256, 8_000_000  # so that every id fits a signed 32-bit number
_EVERY_MASK = frozenset(MaskKind) - {MaskKind.CLEAR}
_KEEPS_A_VALUE = {MaskKind.REDACT, MaskKind.EMAIL, MaskKind.LAST4, MaskKind.HASH, MaskKind.YEAR, MaskKind.BUCKET}
_COLUMN_SETS = {
    "denied": {MaskKind.DENY},
    "masked": _EVERY_MASK,
    "nulled": _EVERY_MASK - _KEEPS_A_VALUE,
    "blurred": _EVERY_MASK - {MaskKind.HASH},  # equal where the raw values differ
}


@dataclass(frozen=True, slots=True)
class Readable:
    table: Table
    masks: Mapping[str, MaskKind]  # of the columns that are not clear
    is_filtered: bool
    is_open: bool = False  # a view whose definition has no literal, and reads no table with a denied column

    def columns(self, kinds: Container[MaskKind]) -> list[Column]:
        return [each for each in self.table.columns if self.masks.get(each.name) in kinds] if self.masks else []


class Listing:
    def __init__(self, context: Context, readable: Sequence[Readable]) -> None:
        self._context, self._readable = context, readable

    def value(self, name: str) -> str:
        """As SQL."""
        if name == "actions":
            return self._actions
        return self._values[name]

    @cached_property
    def _schemas(self) -> list[str]:
        catalog, clearance = self._context.catalog, self._context.clearance
        used = {each.table.name.schema for each in self._readable}
        return sorted({*catalog.search_path, *filter(clearance.may_create_in, catalog.schemas), *used})

    @cached_property
    def _ids(self) -> list[int]:
        if self._context.dialect.is_duckdb:
            return list(_steady_ids(str(each.table.name) for each in self._readable))
        return [each.table.id or 0 for each in self._readable]

    @cached_property
    def _actions(self) -> str:
        clearance = self._context.clearance
        standings = zip(self._ids, self._readable, strict=True) if clearance.may_write() else ()
        granted = ((number, clearance.standing(each.table).actions) for number, each in standings)
        return _json([f"{number} {action}" for number, actions in granted for action in actions - {Action.SELECT}])

    @cached_property
    def _values(self) -> dict[str, str]:
        context = self._context
        values = self._duckdb_values() if context.dialect.is_duckdb else self._postgres_values()
        admitted = [
            f"{schema}.{function}"
            for function, schemas in context.catalog.functions.items()
            for schema in schemas
            if {function, f"{schema}.{function}"} & context.admitted
        ]
        creatable = list(filter(context.clearance.may_create_in, self._schemas))
        return values | {"functions": _json(admitted), "creatable": _json(creatable)}

    def _postgres_values(self) -> dict[str, str]:
        tables = list(zip(self._ids, self._readable, strict=True))
        values = {
            title: _array(
                n * _COLUMNS_A_TABLE + (column.id or 0) for n, each in tables for column in each.columns(kinds)
            )
            for title, kinds in _COLUMN_SETS.items()
        }
        return values | {
            "tables": _array([*self._ids, *(table.id for table in self._context.served.values())]),
            "filtered": _array(number for number, each in tables if each.is_filtered),
            "open": _array(number for number, each in tables if each.is_open),
            "schemas": _json(self._schemas),
        }

    def _duckdb_values(self) -> dict[str, str]:
        def entry(number: int, each: Readable) -> dict[str, object]:
            facts = {title: [column.name for column in each.columns(kinds)] for title, kinds in _COLUMN_SETS.items()}
            flags = {"filtered": each.is_filtered, "open": each.is_open, "view": each.table.definition is not None}
            named = {"id": number, "schema": each.table.name.schema, "name": each.table.name.name}
            return named | {key: value for key, value in (facts | flags).items() if value}

        served = (each for each in self._context.served.values() if each.name.schema == "pg_catalog")
        schemas = zip(_steady_ids(self._schemas), self._schemas, strict=True)
        return {
            "served": ", ".join(f"({each.id}, {quote(each.name.name)}, 11)" for each in served),
            "tables": _json(list(map(entry, self._ids, self._readable))),
            "schemas": _json([{"id": number + _IDS_A_TABLE - 1, "name": name} for number, name in schemas]),
        }


@dataclass
class _Slot:
    listing: Listing | None = None
    making: threading.Lock = field(default_factory=threading.Lock)


_SLOTS_IN_USE, _SLOTS_LOCK = LRUCache[object, _Slot](16), threading.Lock()


def listing_for(context: Context, readable: Callable[[], Sequence[Readable]]) -> Listing:
    """A tool's connections ask at once, and one of them makes it."""
    with _SLOTS_LOCK:
        slot = _SLOTS_IN_USE.setdefault(
            (context.catalog, context.clearance, context.admitted, is_dump(context)), _Slot()
        )
    with slot.making:
        if not slot.listing:
            slot.listing = Listing(context, _for_dump(context, readable()) if is_dump(context) else readable())
        return slot.listing


def is_dump(context: Context) -> bool:
    """pg_dump always sets this, whereas its application's name can be any."""
    return context.dialect.is_postgres and ("synchronize_seqscans", "off") in context.settings


def _for_dump(context: Context, readable: Sequence[Readable]) -> list[Readable]:
    """Each row is to be written once, and a view by its definition only where that gives the caller's rows."""
    wholes = {each.table.name for each in readable if each.table.is_partitioned}
    parts = {each.table.name for each in readable if not wholes.isdisjoint(each.table.ancestors)}
    # A dump has no inheritance, so there a parent lacks its children's rows.
    altered = parts | {each.table.name for each in readable if each.table.descendants} - wholes

    def is_open(view: Table) -> bool:
        own = context.clearance.glance(view)
        return bool(own and not (own.masks or own.is_filtered) and altered.isdisjoint(view.reads))

    kept = (each for each in readable if each.table.name not in parts)
    return [replace(each, is_open=is_open(each.table)) if each.is_open else each for each in kept]


def _steady_ids(names: Iterable[str]) -> Iterator[int]:
    """DuckDB numbers its objects anew at each attachment, and a client keeps an id from one statement to the next."""
    taken: set[int] = set()
    for name in names:
        slot = zlib.crc32(name.encode()) % _SLOTS
        while slot in taken:
            slot += 1
        taken.add(slot)
        yield _FIRST_ID + slot * _IDS_A_TABLE


def _array(numbers: Iterable[int | None]) -> str:
    return "'{" + ",".join(map(str, numbers)) + "}'"


def _json(value: object) -> str:
    return quote(json.dumps(value, separators=(",", ":"), ensure_ascii=False))
