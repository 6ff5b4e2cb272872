"""Looks clear values up in tables, in whatever form each holds them. A table that fails is noted, and left alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pyarrow.compute as pc

from govern.erasure.finding.forms import MASK, equivalents, is_digest, looks_hashed, spellings
from govern.erasure.finding.routes import Link, Route
from govern.erasure.finding.sealed import Sealed, is_sealed
from govern.erasure.finding.sheets import Probe, Sheet
from govern.erasure.selection import BLANKS, Cells, Key, fold, with_nulls
from govern.erasure.stores.placeholders import is_blank
from govern.errors import GovernError
from govern.lineage.facts import FullName
from vault.ciphertext import PREFIX
from vault.errors import VaultError

if TYPE_CHECKING:
    from govern.erasure.estate import Estate


class Hit(NamedTuple):
    link: Link
    value: Key  # as it was asked for
    row: Cells


class Reader:
    def __init__(self, estate: Estate) -> None:
        self.estate, self.sealed = estate, Sealed(estate)
        self.down: dict[str, str] = dict(estate.down)
        self.are_keys_known = False  # of everybody in the batch
        self._sheets: dict[Route, Sheet] = {}
        self._opened: dict[tuple[Link, bool], dict[str, list[str]]] = {}

    @cached_property
    def hash_key(self) -> bytes:
        return self.estate.state.key("hash")

    @contextmanager
    def attempting(self, place: FullName | str) -> Iterator[None]:
        try:
            yield
        except (GovernError, VaultError) as failure:
            self.down.setdefault(str(place), str(failure))

    def is_down(self, name: FullName) -> bool:
        return str(name) in self.down or name.source in self.down

    def sheet(self, route: Route) -> Sheet:
        if route not in self._sheets:
            self._sheets[route] = Sheet(route, self.estate.store(route.name.source))
        return self._sheets[route]

    def find(self, route: Route, wanted: Mapping[Link, Collection[Key]]) -> list[Hit]:
        """In one pass."""
        if any(wanted.values()) and not self.is_down(route.name):
            with self.attempting(route.name):
                sheet, asked = self.sheet(route), defaultdict[Probe, set[Key]](set)
                spelt = {link: self.spelt(route, link, values) for link, values in wanted.items()}
                for link, pairs in spelt.items():
                    asked[Probe.of(link)].update(key for key, _ in pairs)
                sheet.read(asked)
                return [
                    Hit(link, value, row)
                    for link, pairs in spelt.items()
                    for probe in [Probe.of(link)]
                    for key, value in pairs
                    for row in sheet.rows(probe, key)
                ]
        return []

    def spelt(self, route: Route, link: Link, values: Collection[Key]) -> set[tuple[Key, Key]]:
        """Each way in which the link's columns could hold one of the values, with that value."""
        sheet, probe = self.sheet(route), Probe.of(link)
        if len(link.columns) > 1:
            return {(sheet.key(probe, value) or (), value) for value in values}
        texts = {(text, value) for value in values for text in self._in_forms(link, value[0])}
        if link.stored and texts:
            texts |= self._protected(route, link, texts)
        return {(sheet.key(probe, (text,)) or (), value) for text, value in texts}

    def clear(self, route: Route, link: Link, rows: Collection[Cells]) -> dict[Cells, str]:
        """The name in each row that has one that can be read."""
        cells = {row: route.cells(row, link.columns)[0] for row in rows if link.is_clear}
        if link.stored:
            revealed: Mapping[str, str | None] = dict.fromkeys(filter(None, cells.values()))
            with self.attempting(route.name):
                revealed = self.sealed.revealed(link.stored, cells.values())
            cells = {row: cell and revealed.get(cell, cell) for row, cell in cells.items()}
        return {row: cell for row, cell in cells.items() if cell and not is_empty(link, [cell])}

    def _in_forms(self, link: Link, value: str) -> set[str]:
        found = {value} if is_sealed(value) or looks_hashed(value) else set()  # a stand-in
        for form in link.forms:
            # The spelling that was hashed may be that of a row that is gone.
            texts = equivalents(value, link.is_folded)
            texts |= {fold(value), value.upper()} if link.is_folded and is_digest(form) else set()
            found |= spellings(form, texts, self.hash_key if MASK in form else b"")
        return found

    def _protected(self, route: Route, link: Link, texts: set[tuple[str, Key]]) -> set[tuple[str, Key]]:
        tokens, opened = self.sealed.tokens(link.stored, {text for text, _ in texts}), self._open(route, link)
        found = {(tokens[text], value) for text, value in texts if text in tokens}
        same = fold if link.is_folded else str
        return found | {(cell, value) for text, value in texts for cell in opened.get(same(text), ())}

    def _open(self, route: Route, link: Link) -> dict[str, list[str]]:
        """By value, the stored texts that the vault's index would not find: ciphertext, or another spelling's token."""
        keys = [column for each in route.strong[:1] for key in each for column in key.columns if not key.is_folded]
        is_beside = bool(keys) and link.is_folded and self.are_keys_known and not route.is_home
        if (link, is_beside) not in self._opened:
            cells = self._stored(route, link, keys if is_beside else [])
            revealed, same = self.sealed.revealed(link.stored, cells), fold if link.is_folded else str
            opened = self._opened[link, is_beside] = defaultdict(list)
            for cell in cells:
                if value := revealed.get(cell):
                    opened[same(value)].append(cell)
        return self._opened[link, is_beside]

    def _stored(self, route: Route, link: Link, nulls: list[str]) -> list[str]:
        """The column's values in the rows in which those others are NULL."""
        steps = self.estate.policies.form(link.stored).normalize
        start = PREFIX if not link.is_folded or "case" in steps else ""
        found: dict[str, None] = {}
        store = self.estate.store(route.name.source)
        for rows in store.combinations(route.table, with_nulls(*nulls), link.columns[:1], start):
            cells = pc.cast(rows[0].drop_null(), "large_string")
            found |= dict.fromkeys(pc.unique(cells.filter(pc.starts_with(cells, start))).to_pylist())
        return list(found)


def is_empty(link: Link, cells: Iterable[str | None]) -> bool:
    """Whether they name nobody. Zero is a key like any other."""
    if link.role == "identifier":
        return any(is_blank(cell and cell.strip(BLANKS)) for cell in cells)
    return any(cell is None or not cell.strip(BLANKS) for cell in cells)
