"""Draws where a table's columns come from and where they go, within bounds that hold for any graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from govern.console.coverage import Nature, Natures
from govern.console.pictures.layout import Arrow, Card, Picture, Row, arrange
from govern.console.rendering import table_link
from govern.lineage.browsing.atlas import Atlas
from govern.lineage.browsing.finding import Wanted, among
from govern.lineage.browsing.walking import Link, Stop, Walker
from govern.lineage.facts import FullName
from govern.lineage.records import Ref

DEEPEST = 6
_MOST_TABLES, _MOST_COLUMNS = 12, 14  # in each direction; of one table
_REMARKS = {"view": "view", "earlier": "earlier", "dropped": "dropped", "outside": "outside", "unseen": "not seen"}


class Lineage(NamedTuple):
    picture: Picture
    links: dict[tuple[Stop, Stop], Link]  # the same in words
    present: set[Ref]  # the tables that have a page
    is_cut: bool
    goes_on: bool  # beyond the depth that was asked for


def lineage_picture(atlas: Atlas, name: FullName, columns: Sequence[str], depth: int) -> Lineage | None:
    survey = _Survey(atlas, Ref(name))
    for upstream in (True, False):
        survey.walk([Stop(Ref(name), column) for column in columns], depth, upstream=upstream)
    if not survey.links:
        return None
    cards, rows = {}, {}
    for ref, drawn in survey.columns.items():
        cards[ref], order = _card(atlas, ref, drawn, is_start=ref == Ref(name))
        rows.update({Stop(ref, column): at for at, column in enumerate(order)})
    arrows = []
    for (origin, target), link in survey.links.items():
        tone = cards[target.ref].rows[rows[target]].tone + (" masked" if link.mask else "")
        arrows.append(Arrow(cards[origin.ref], cards[target.ref], tone, rows[origin], rows[target]))
    present = {ref for ref, card in cards.items() if card.href}
    return Lineage(arrange(list(cards.values()), arrows), survey.links, present, survey.is_cut, survey.goes_on)


class _Survey:
    """One step at a time, so that nothing is followed that there is no room to draw."""

    def __init__(self, atlas: Atlas, start: Ref) -> None:
        self._walker = Walker(atlas)
        self.columns: dict[Ref, set[str]] = {start: set()}
        self.links: dict[tuple[Stop, Stop], Link] = {}
        self.is_cut = self.goes_on = False

    def walk(self, starts: Sequence[Stop], depth: int, *, upstream: bool) -> None:
        depths, waiting, most = dict.fromkeys(starts, 0), list(starts), len(self.columns) + _MOST_TABLES
        for stop in waiting:
            for other, links in self._walker.walk(stop, 1, upstream=upstream).steps[stop].items():
                if depths[stop] == depth:
                    self.goes_on = True
                elif not (self._has_room(stop, most) and self._has_room(other, most)):
                    self.is_cut = True
                else:
                    for each in (stop, other):
                        self.columns.setdefault(each.ref, set()).add(each.column)
                    barest = min(links, key=lambda link: bool(link.mask))  # never say masked of what is also copied raw
                    self.links[(other, stop) if upstream else (stop, other)] = barest
                    if other not in depths:
                        depths[other] = depths[stop] + 1
                        waiting.append(other)

    def _has_room(self, stop: Stop, most: int) -> bool:
        drawn = self.columns.get(stop.ref)
        return len(self.columns) < most if drawn is None else stop.column in drawn or len(drawn) < _MOST_COLUMNS


def _card(atlas: Atlas, ref: Ref, drawn: set[str], *, is_start: bool) -> tuple[Card, list[str]]:
    """With its columns, in the table's order."""
    name, natures, shape = ref.name, Natures(atlas.policies), None if ref.era else atlas.graph.shape(ref.name)
    known: dict[str, Nature] = {
        column["column"]: natures.of_column(tag["tag"] for tag in column["tags"])
        for _, table in among(atlas, [shape] if shape else [], Wanted())
        for column in table["columns"]
    }
    order = [*(each for each in known if each in drawn), *sorted(drawn - known.keys())]
    rows = [Row(each, known.get(each, "other"), href=table_link(name, each) if shape else None) for each in order]
    place = f"{name.source}.{name.schema}" if name.schema else name.source
    caption = " · ".join(filter(None, [place, _REMARKS.get(atlas.standing(ref))]))
    tone = "start" if is_start else "" if shape else "idle"
    return Card(caption, name.table, rows, tone, table_link(name) if shape else None), order
