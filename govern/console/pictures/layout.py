"""Places cards in columns so that arrows run from left to right, pass between cards, and seldom cross."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from govern.cli.output import printable

WIDTH, HEAD, ROW = 188, 50, 24
_SPACE, _MARGIN, _FOOT = 16, 8, 6
_ROOM, _LEAST_GAP, _MOST_GAP = 1040, 52, 150  # the gaps between columns fill the room, within these bounds


class Row(NamedTuple):
    label: str
    tone: str  # a class of the stylesheet
    remark: str = ""
    href: str | None = None


@dataclass(eq=False)
class Card:
    caption: str
    title: str
    rows: list[Row] = field(default_factory=list)
    tone: str = ""
    href: str | None = None
    x: float = 0
    y: float = 0
    width = WIDTH

    @property
    def height(self) -> int:
        return HEAD + (ROW * len(self.rows) + 2 * _FOOT if self.rows else 0)

    def offset(self, row: int | None) -> float:
        """From the top, to the middle of a row or of the head."""
        return HEAD / 2 if row is None else HEAD + _FOOT + ROW * (row + 0.5)


class Arrow(NamedTuple):
    origin: Card
    target: Card
    tone: str = ""
    origin_row: int | None = None
    target_row: int | None = None


@dataclass(eq=False)
class _Lane:
    """Keeps a way free in a column that an arrow passes through."""

    x: float = 0
    y: float = 0
    height = 0


_Box = Card | _Lane
_Point = tuple[_Box, float]  # with the distance from its top


class Picture(NamedTuple):
    cards: Sequence[Card]
    paths: list[tuple[str, Arrow]]
    width: float
    height: float
    left_out: int  # of the tables


def arrange(cards: Sequence[Card], arrows: Sequence[Arrow], left_out: int = 0) -> Picture:
    levels = _levels(cards, arrows)
    columns: dict[int, list[_Box]] = defaultdict(list)
    for card in cards:
        columns[levels[card]].append(card)
    lanes: dict[Hashable, _Lane] = {}
    routes: list[tuple[list[_Point], Arrow]] = []
    for arrow in (each for each in arrows if levels[each.origin] < levels[each.target]):
        route: list[_Point] = [(arrow.origin, arrow.origin.offset(arrow.origin_row))]
        for level in range(levels[arrow.origin] + 1, levels[arrow.target]):
            if (key := (arrow.origin, arrow.origin_row, level)) not in lanes:
                columns[level].append(lanes.setdefault(key, _Lane()))
            route.append((lanes[key], 0))
        routes.append(([*route, (arrow.target, arrow.target.offset(arrow.target_row))], arrow))
    _place([columns[level] for level in sorted(columns)], [hop for route, _ in routes for hop in pairwise(route)])
    boxes = [box for column in columns.values() for box in column]
    width, height = max(box.x for box in boxes) + WIDTH, max(box.y + box.height for box in boxes)
    paths = [(_path(route), arrow) for route, arrow in routes]
    return Picture(cards, paths, width + _MARGIN, height + _MARGIN, left_out)


def clipped(text: str, cells: int) -> str:
    """For a monospaced font, in which a wide character takes two cells."""
    text = printable(text)
    ends = list(accumulate(1 + (unicodedata.east_asian_width(each) in "WF") for each in text))
    return text if not ends or ends[-1] <= cells else text[: sum(end < cells for end in ends)] + "…"


def _levels(cards: Sequence[Card], arrows: Sequence[Arrow]) -> Mapping[Card, int]:
    """An arrow that would close a cycle counts for nothing, and so is not drawn."""
    origins: dict[Card, dict[Card, None]] = {card: {} for card in cards}
    for arrow in arrows:
        origins[arrow.target][arrow.origin] = None
    while True:
        try:
            order = list(TopologicalSorter(origins).static_order())
            break
        except CycleError as cycle:
            del origins[cycle.args[1][-1]][cycle.args[1][-2]]
    levels: dict[Card, int] = {}
    for card in order:
        levels[card] = max((levels[each] + 1 for each in origins[card]), default=0)
    for card in (each for each in cards if not origins[each]):  # a source moves up to its first reader
        levels[card] = min((levels[each] - 1 for each in cards if card in origins[each]), default=0)
    return levels


def _place(columns: Sequence[list[_Box]], hops: Sequence[tuple[_Point, _Point]]) -> None:
    """Sweeps right, left and right again, and pulls each box level with those that it is tied to."""
    before: dict[_Box, list[_Point]] = defaultdict(list)
    after: dict[_Box, list[_Point]] = defaultdict(list)
    for (origin, out), (target, into) in hops:
        before[target].append((origin, out - into))
        after[origin].append((target, into - out))
    for sweep, ties in ((columns, before), (columns[::-1], after), (columns, before)):
        for column in sweep:
            wishes = {box: fmean([other.y + shift for other, shift in ties[box]] or [box.y]) for box in column}
            column.sort(key=lambda box: wishes[box] + box.height / 2)
            _stack(column, wishes)
    top = min(box.y for column in columns for box in column)
    gap = min(max((_ROOM - len(columns) * WIDTH) // max(len(columns) - 1, 1), _LEAST_GAP), _MOST_GAP)
    for level, column in enumerate(columns):
        for box in column:
            box.x, box.y = _MARGIN + level * (WIDTH + gap), round(box.y - top + _MARGIN)


def _stack(column: Sequence[_Box], wishes: Mapping[_Box, float]) -> None:
    column[0].y = wishes[column[0]]
    for above, box in pairwise(column):
        space = _SPACE / 2 if isinstance(above, _Lane) and isinstance(box, _Lane) else _SPACE
        box.y = max(wishes[box], above.y + above.height + space)
    drift = fmean(box.y - wishes[box] for box in column)
    for box in column:
        box.y -= drift


def _path(route: Sequence[_Point]) -> str:
    steps = [f"M{route[0][0].x + WIDTH:g} {route[0][0].y + route[0][1]:g}"]
    for (origin, out), (target, into) in pairwise(route):
        middle, start, end = (origin.x + WIDTH + target.x) / 2, origin.y + out, target.y + into
        steps.append(f"H{origin.x + WIDTH:g}C{middle:g} {start:g} {middle:g} {end:g} {target.x - 6:g} {end:g}")
    return "".join(steps)
