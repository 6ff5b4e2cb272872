"""Remembers each table's tags for one version of the lineage and the policies, so that only one page pays for them."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from govern.lineage.browsing.atlas import Atlas
from govern.lineage.browsing.finding import FoundTag, Wanted, among
from govern.lineage.facts import FullName
from govern.lineage.graph import Graph
from govern.lineage.records import Ref, Shape
from govern.policy import Policies
from govern.policy.rules import covering

# An atlas keeps all its workings. Those of a whole estate would make the garbage collector stall the event loop.
_TABLES_PER_ATLAS = 20


class Entry(NamedTuple):
    has_owner: bool
    tags: frozenset[str]
    columns: tuple[frozenset[str], ...]  # the tags of each


class Census:
    """Threads may share it."""

    def __init__(self, graph: Graph, policies: Policies) -> None:
        self.graph, self.policies = graph, policies
        self._entries: dict[FullName, Entry] = {}
        self._atlas, self._lock = self.atlas(), threading.Lock()
        self._shared, self._covering = cache(frozenset[str]), cache(covering)

    def atlas(self) -> Atlas:
        """A new one each time, as its caches are not for sharing between threads."""
        return Atlas(self.graph, self.policies)

    def entry(self, shape: Shape) -> Entry:
        with self._lock:
            if shape.name not in self._entries:
                if not len(self._entries) % _TABLES_PER_ATLAS:
                    self._atlas = self.atlas()
                self._entries[shape.name] = self._entry(shape)
            return self._entries[shape.name]

    def fitting(self, sources: Iterable[str], wanted: Wanted) -> Iterator[Shape]:
        """The tables of which `among` would give some column."""
        atlas = self.atlas()
        for shape in (shape for source in sources for shape in atlas.shapes(source)):
            named = [at for at, column in enumerate(shape.columns) if wanted.is_in(f"{shape.name}.{column.name}")]
            if named and (wanted.owner is None or wanted.is_owner(atlas.owner(Ref(shape.name)))):
                if wanted.tag is None or self._has_tag(self.entry(shape), named, wanted.tag):
                    yield shape

    def _has_tag(self, entry: Entry, columns: Iterable[int], tag: str) -> bool:
        return any(tag in self._covering(tags) for tags in (entry.tags, *(entry.columns[at] for at in columns)))

    def _entry(self, shape: Shape) -> Entry:
        for _, table in among(self._atlas, [shape], Wanted()):
            columns = tuple(self._names(column["tags"]) for column in table["columns"])
            return Entry(bool(table["owner"]), self._names(table["tags"]), columns)
        return Entry(True, frozenset(), ())

    def _names(self, tags: Iterable[FoundTag]) -> frozenset[str]:
        return self._shared(tuple(each["tag"] for each in tags))
