"""Scans the tables of one source."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from govern.config import Config
from govern.errors import GovernError
from govern.scan.findings import Finding, Hint
from govern.scan.judging import judge
from govern.scan.sampling import sample
from govern.sources import open_engine
from proxy.catalog import Catalog, Column, Table, TableName
from proxy.engines import Engine
from proxy.errors import CANCELED, INSUFFICIENT_PRIVILEGE, SqlError

_CAUSES = {INSUFFICIENT_PRIVILEGE: "Govern's login may not read it", CANCELED: "reading it took too long"}


@dataclass
class Scan:
    source: str
    catalog: Catalog
    findings: dict[TableName, list[Finding]] = field(default_factory=dict)  # for every table that was judged
    filled: dict[TableName, set[str]] = field(default_factory=dict)  # the columns in which a value was seen
    unread: dict[TableName, str] = field(default_factory=dict)  # judged by names alone; with the cause

    def suggestions(self) -> Iterator[tuple[TableName, Finding]]:
        return ((table, each) for table, findings in self.findings.items() for each in findings if each.is_likely)


async def scan_source(config: Config, source: str, *, read_values: bool) -> Scan:
    """Views are left out, since they are read under the tags of their tables. Needs no state."""
    engine = open_engine(config, source, secrets.token_bytes(32))
    try:
        scan = Scan(source, await engine.catalog())
        for table in scan.catalog.tables.values():
            if not table.columns and (scan.catalog.is_lake or engine.dialect == "trino"):
                scan.unread[table.name] = "it cannot be opened"
            elif table.definition is None and (columns := own_columns(table, scan.catalog)):
                samples = await _samples(engine, scan, table) if read_values else {}
                scan.filled[table.name] = {column for column, values in samples.items() if values}
                scan.findings[table.name] = judge(table.name.name, columns, samples)
    except SqlError as error:
        raise GovernError(f"source {source}: {error.message}") from None
    finally:
        await engine.close()
    _follow_keys(scan)
    return scan


def own_columns(table: Table, catalog: Catalog) -> list[Column]:
    """A partition or child table has its ancestors' tags on the rest."""
    ancestors = (catalog.tables[name] for name in table.ancestors if name in catalog.tables)
    inherited = {column.name for ancestor in ancestors for column in ancestor.columns}
    return [column for column in table.columns if column.name not in inherited]


async def _samples(engine: Engine, scan: Scan, table: Table) -> Mapping[str, list[str]]:
    try:
        return await sample(engine, scan.catalog, table)
    except SqlError as error:  # its words may quote a value
        scan.unread[table.name] = _CAUSES.get(error.sqlstate, f"the engine failed with SQLSTATE {error.sqlstate}")
        return {}


def _follow_keys(scan: Scan) -> None:
    """A column that refers to a personal key holds the same values, whatever it is called."""
    while referring := dict(_referring(scan)):
        for (table, column), hint in referring.items():
            others = [each for each in scan.findings[table] if each.column != column]
            scan.findings[table] = [*others, Finding(column, (), hint)]


def _referring(scan: Scan) -> Iterator[tuple[tuple[TableName, str], Hint]]:
    hints = {(table, each.column): each.hint for table, each in scan.suggestions()}
    for table in scan.findings:
        for key in scan.catalog.tables[table].foreign_keys:
            for column, target in zip(key.columns, key.parent_columns, strict=True):
                if (hint := hints.get((key.parent, target))) and (table, column) not in hints:
                    yield (table, column), Hint(hint.tag, hint.confidence, f"it refers to {key.parent}.{target}")
