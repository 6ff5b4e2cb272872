"""Works out the tags of a table and its columns from the entries that match it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from govern.policy.entries import Entries, Entry, Listing
from govern.policy.rules import UNCLASSIFIED
from proxy.catalog import Table, TableName

T = TypeVar("T")


@dataclass(frozen=True)
class ColumnHistory:
    """What is remembered of one table's earlier columns."""

    former_names: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by current name; needs column ids
    lost: frozenset[str] = frozenset()  # names that the table once had and has no more
    former_tables: frozenset[TableName] = frozenset()  # the table's own earlier names; needs table ids


NO_HISTORY = ColumnHistory()


@dataclass(frozen=True, slots=True)
class Layer:
    """The tags of some of a table's rows: its own, or those that a descendant or a former name adds."""

    tags: frozenset[str]
    columns: tuple[frozenset[str], ...]  # in the table's order


@dataclass(frozen=True, slots=True)
class Tagging:
    layers: tuple[Layer, ...]  # the table's own comes first
    vanished: tuple[Listing, ...]  # tagged columns that the table should have and lacks
    out_of_reach: tuple[Listing, ...]  # tagged columns that only a descendant has

    @property
    def tags(self) -> frozenset[str]:
        return _union(layer.tags for layer in self.layers)

    def column_tags(self, position: int) -> frozenset[str]:
        return _union(layer.columns[position] for layer in self.layers)


def tag_table(source: str, table: Table, entries: Entries, history: ColumnHistory) -> Tagging:
    """Layers stay apart so that a descendant's tag can only add to the masks, never displace a more general tag."""
    own = _distinct(entry for name in (table.name, *table.ancestors) for entry in entries.matching(source, name))
    additions = dict.fromkeys(
        tuple(entry for entry in entries.matching(source, name) if entry not in own) for name in table.descendants
    )
    if not any(entry.is_exact for entry in entries.matching(source, table.name)):
        # A layer too, so that a rename which was only a reused id can restrict, but never grant.
        for name in sorted(history.former_tables, key=str):
            additions[tuple(entry for entry in entries.matching(source, name) if entry.is_exact)] = None
    below = _distinct(entry for added in additions for entry in added)
    layers = dict.fromkeys(_layer(table, own + added, history) for added in dict.fromkeys([(), *additions]))
    absent = _Absence(table, history, layers)
    return Tagging(
        tuple(layers),
        vanished=_distinct([*absent.named_in(own), *absent.lost_from(own + below)]),
        out_of_reach=_distinct(absent.named_in(below)),
    )


def _layer(table: Table, entries: tuple[Entry, ...], history: ColumnHistory) -> Layer:
    def tags_of(column: str) -> frozenset[str]:
        listings = (
            _listings(entries, [column])
            or _listings(entries, history.former_names.get(column, ()))
            or [entry.rest for entry in entries if entry.rest]
        )
        if listings or table.definition is not None:
            return _union(listing.tags for listing in listings)
        return frozenset([UNCLASSIFIED])

    return Layer(_union(entry.tags for entry in entries), tuple(tags_of(column.name) for column in table.columns))


class _Absence:
    """Finds the listings whose tags have no column to be on."""

    def __init__(self, table: Table, history: ColumnHistory, layers: Iterable[Layer]) -> None:
        self._present = {column.name.casefold() for column in table.columns}
        self._lost = {name.casefold() for name in history.lost.union(*history.former_names.values())} - self._present
        self._followed: dict[str, set[str]] = {}  # former name -> the tags that its column has now
        for position, column in enumerate(table.columns):
            for name in history.former_names.get(column.name, ()):
                self._followed.setdefault(name.casefold(), set()).update(*(layer.columns[position] for layer in layers))

    def named_in(self, entries: Iterable[Entry]) -> Iterator[Listing]:
        for entry in entries:
            if entry.is_exact:
                yield from self._stranded(entry, entry.named.keys() - self._present)

    def lost_from(self, entries: tuple[Entry, ...]) -> Iterator[Listing]:
        unexplained = self._lost - _union(entry.dropped for entry in entries)
        for entry in entries:
            yield from self._stranded(entry, unexplained)

    def _stranded(self, entry: Entry, names: Iterable[str]) -> Iterator[Listing]:
        for name in sorted(names):
            followed = self._followed.get(name, set())
            yield from (listing for listing in entry.listings_of(name) if not listing.tags <= followed)


def _listings(entries: tuple[Entry, ...], names: Iterable[str]) -> list[Listing]:
    return [listing for name in names for entry in entries for listing in entry.listings_of(name)]


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def _union(tags: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset().union(*tags)
