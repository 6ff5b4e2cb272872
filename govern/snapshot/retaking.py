"""Works out what the file should hold now, given what it holds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from govern.config import Config
from govern.errors import GovernError
from govern.lineage.facts import FullName
from govern.lineage.records import key_of, table_name
from govern.policy import Policies
from govern.snapshot.describing import describe
from govern.snapshot.entries import Document, LineageEntry, SourceEntry
from govern.snapshot.model import Snapshot
from govern.snapshot.restoring import mentions
from govern.snapshot.taking import has_state, take_snapshot
from govern.state import open_state
from proxy.catalog import Catalog, Column


@dataclass(frozen=True)
class Retaken:
    document: Document  # with the stored entries of the sources that were not asked for, or not read
    unread: Mapping[str, str]  # with the reason
    notes: list[str]


def retake(
    config: Config, policies: Policies, stored: Document | None, named: Collection[str], with_literals: Collection[str]
) -> Retaken:
    """The named sources, or else all. Those `with_literals` keep their views' strings."""
    live = take_snapshot(config, policies, named or None)
    unread = {**live.unread, **dict(_half_read(live, stored))}
    live = replace(live, catalogs={name: each for name, each in live.catalogs.items() if name not in unread})
    key, notes = _sealing_key(config, live, with_literals)
    fresh = describe(live, with_literals, key)
    document = _merged(stored, fresh) if stored and (named or unread) else fresh
    return Retaken(document, unread, [*notes, *_telling_names(fresh, with_literals)])


def forgets_lineage(stored: Document, fresh: Document) -> bool:
    """As happens where the sources can be reached, but the state is not the server's."""

    def recorded(document: Document) -> Iterator[FullName]:
        for name, entry in document.lineage.items():
            fills = (fill for record in entry.records for fill in record.fills)
            if any(record.author for record in entry.records) or any(fill.witness != "view" for fill in fills):
                yield name

    return not any(recorded(fresh)) and any(_is_shown(fresh.sources, name) for name in recorded(stored))


def _half_read(live: Snapshot, stored: Document | None) -> Iterator[tuple[str, str]]:
    """A table that was broken last time too does not hold up the others."""
    for source, catalog in live.catalogs.items():
        known = stored.sources[source].tables if stored and source in stored.sources else {}
        is_broken = partial(_is_broken, catalog, live.dialects[source])
        for name, table in catalog.tables.items():
            if table.definition == "":
                yield source, f"a lock keeps the view {name} from being read; try again later"
            elif is_broken(table.columns) and name in known and not is_broken(known[name].columns):
                yield source, f"the table {name} cannot be opened"


def _is_broken(catalog: Catalog, dialect: str, columns: tuple[Column, ...]) -> bool:
    """As the engines of lakes, of Trino and of Parquet folders show such a table."""
    if catalog.is_lake or dialect == "trino":
        return not columns
    return catalog.is_read_only and [column.name for column in columns] == ["unreadable"]


def _sealing_key(config: Config, live: Snapshot, with_literals: Collection[str]) -> tuple[bytes | None, list[str]]:
    blanked = (catalog for source, catalog in live.catalogs.items() if source not in with_literals)
    has_strings = any("'" in (table.definition or "") for catalog in blanked for table in catalog.tables.values())
    if not (has_strings and has_state(config)):
        return None, []
    try:
        with open_state(config) as state:
            return state.key("hash"), []
    except GovernError as error:
        return None, [f"a change to a view's literals will go unnoticed: {error}"]


def _telling_names(document: Document, with_literals: Collection[str]) -> Iterator[str]:
    """DuckDB names a column after its expression."""
    for source in (source for source in document.sources if source not in with_literals):
        for name, table in document.sources[source].tables.items():
            for position, column in enumerate(table.columns, 1):
                if "'" in column.name and re.search("'.+'", column.name):
                    table_at = f"column {position} of {source}.{name}"
                    yield f"the name of {table_at} holds a string, which is not blanked; give the column an alias"


def _merged(stored: Document, fresh: Document) -> Document:
    """Lineage crosses sources, and a drop in one rewrites it in another. So all that is tied to these is retaken."""
    sources = {**stored.sources, **fresh.sources}
    tied = _tied(fresh.sources, stored.lineage, fresh.lineage)
    lineage = {name: entry for name, entry in stored.lineage.items() if key_of(name) not in tied}
    for name, entry in fresh.lineage.items():
        if key_of(name) in tied:
            lineage[name] = replace(entry, shape=None) if _is_shown(sources, name) else entry
    kept = {name: entry for name, entry in sorted(lineage.items()) if entry != LineageEntry()}
    return replace(fresh, sources=dict(sorted(sources.items())), lineage=kept)


def _tied(sources: Collection[str], *lineages: Mapping[FullName, LineageEntry]) -> set[str]:
    """The keys of those sources' tables, and of all that lineage connects with them."""
    neighbours, found = defaultdict(set), set()
    for name, entry in (item for lineage in lineages for item in lineage.items()):
        for each in {name, *mentions(entry)}:
            neighbours[key_of(name)].add(key_of(each))
            neighbours[key_of(each)].add(key_of(name))
            if each.source in sources:
                found.add(key_of(each))
    waiting = list(found)
    while waiting:
        new = neighbours[waiting.pop()] - found
        found |= new
        waiting += new
    return found


def _is_shown(sources: Mapping[str, SourceEntry], name: FullName) -> bool:
    table = sources[name.source].tables.get(table_name(name)) if name.source in sources else None
    return bool(table and table.columns)
