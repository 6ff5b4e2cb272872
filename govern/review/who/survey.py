"""Works out everybody's access to some columns, with one decision for each class of callers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias, TypeVar

from govern.policy import Caller, Policies
from govern.review.bearing import Bearing, days
from govern.review.changes import Who
from govern.review.classing import Crowd
from govern.review.personas import Persona, groups, users
from govern.review.sight import Sights
from govern.review.structure import position_of
from govern.review.who.outcomes import Cells, Outcome, Rows, cells_of, outcome, rows_of
from govern.review.who.targets import Target
from govern.review.witnesses import witnesses

T = TypeVar("T")
Course: TypeAlias = tuple[tuple[date, Outcome], ...]  # today's, and then each that differs from the one before


class Share(NamedTuple):
    """Callers who get the same, by the same rules."""

    course: Course
    personas: tuple[Persona, ...]

    @property
    def has_access(self) -> bool:
        return any(each.mask for _, each in self.course)


@dataclass(eq=False)
class Finding:
    """What holds for each of some columns."""

    shares: list[Share]
    is_complete: bool  # whether every caller from an identity provider is stood for
    targets: list[Target] = field(default_factory=list)


class _Audience(NamedTuple):
    classes: list[tuple[Persona, ...]]
    days: list[date]
    is_complete: bool


class _Gets(NamedTuple):
    daily: tuple[int, ...]  # equal outcomes have the same number
    uses_purpose: bool


class Survey:
    def __init__(self, sights: Sights, today: date) -> None:
        self._sights, self._policies, self._today = sights, sights.regime.policies, today
        self._known = Crowd([*users(self._policies), *groups(self._policies)], self._policies)
        self._audience = cache(self._audience_for)
        self._questions = cache(self._questions_for)
        self._listed = cache(self._worth_listing)

    def findings(self, targets: Iterable[Target]) -> list[Finding]:
        found: dict[tuple[object, ...], Finding] = {}
        alike: dict[Hashable, tuple[Cells, ...]] = {}
        for target in targets:
            on_rows = self._sights.row_bearing(target.table)
            on_cells = self._sights.column_bearing(target.table, target.column)
            both = on_rows | on_cells
            rows = self._ask(both, on_rows, partial(self._rows, target))
            if (likeness := (both, on_cells, self._likeness(target, on_cells))) not in alike:
                alike[likeness] = self._ask(both, on_cells, partial(self._cells, target))
            cells = alike[likeness]
            if target.about and not any(each.mask or each.reasons for each in cells):
                continue  # no SQL mask gives it away
            key = on_rows, on_cells, rows, cells
            if key not in found:
                found[key] = self._finding(on_rows, on_cells, rows, cells)
            found[key].targets.append(target)
        return list(found.values())

    def _likeness(self, target: Target, on_cells: Bearing) -> Hashable:
        """Stored columns with no lineage and no SQL mask are masked by their tags and their type alone."""
        table, tagging = self._sights.regime.tables[target.table], self._sights.regime.tagging(target.table)
        at = position_of(table, target.column)
        if table.definition is not None or tagging.marks(at) or any(on_cells.expressions):
            return target
        layers, column = tuple((layer.tags, layer.columns[at]) for layer in tagging.layers), table.columns[at]
        return layers, tagging.heritage.former_tags, column.type, column.kind, target.about

    def _rows(self, target: Target, caller: Caller, day: date) -> Rows:
        return rows_of(self._sights.rows(caller, target.table, day), target.table)

    def _cells(self, target: Target, caller: Caller, day: date) -> Cells:
        return cells_of(self._sights.column(caller, target.table, target.column, day), target, self._policies)

    def _ask(self, both: Bearing, part: Bearing, decide: Callable[[Caller, date], T]) -> tuple[T, ...]:
        return tuple(decide(*question) for question in self._questions(both, part)[0])

    def _questions_for(
        self, both: Bearing, part: Bearing
    ) -> tuple[list[tuple[Caller, date]], dict[tuple[Persona, date], int]]:
        """Those that a part of the rules can tell apart, and which of them answers for each class on each day."""
        audience, own_days = self._audience(both), days(part, self._today)
        questions: list[tuple[Caller, date]] = []
        places: dict[tuple[Persona, date], int] = {}
        crowd = Crowd((members[0] for members in audience.classes), self._policies)
        for members in crowd.classes(part):
            for day in audience.days:
                if day in own_days:
                    questions.append((caller_of(members[0], self._policies), day))
                places.update({(member, day): len(questions) - 1 for member in members})
        return questions, places

    def _audience_for(self, bearing: Bearing) -> _Audience:
        found = witnesses(bearing, self._policies)
        possible = (each for each in found.personas if each.can_call(self._policies))
        others = Crowd((each for each in possible if each.kind == "provider"), self._policies)
        classes = [members for crowd in (self._known, others) for members in crowd.classes(bearing)]
        return _Audience(classes, days(bearing, self._today), found.is_complete)

    def _finding(self, on_rows: Bearing, on_cells: Bearing, rows: Sequence[Rows], cells: Sequence[Cells]) -> Finding:
        both = on_rows | on_cells
        audience = self._audience(both)
        row_of, cell_of = self._questions(both, on_rows)[1], self._questions(both, on_cells)[1]
        outcomes = [
            [outcome(rows[row_of[first, day]], cells[cell_of[first, day]]) for day in audience.days]
            for first, *_ in audience.classes
        ]
        numbers: dict[Outcome, int] = {}
        pattern = tuple(
            _Gets(
                tuple(numbers.setdefault(each, len(numbers)) for each in daily),
                any("purpose" in each.placeholders for each in daily),
            )
            for daily in outcomes
        )
        shares: dict[tuple[object, ...], Share] = {}
        for daily, members in zip(outcomes, self._listed(both, pattern), strict=True):
            course = tuple(next(run) for _, run in groupby(zip(audience.days, daily, strict=True), key=itemgetter(1)))
            if members and any(each.mask or each.is_barred for _, each in course):
                key = course, *(each.reasons for _, each in course)
                shares[key] = Share(course, shares[key].personas + members if key in shares else members)
        return Finding(sorted(shares.values(), key=_most_first), audience.is_complete)

    def _worth_listing(self, bearing: Bearing, pattern: tuple[_Gets, ...]) -> list[tuple[Persona, ...]]:
        """Each class less those who get the same with no purpose, or from a provider with fewer traits."""
        classes = self._audience(bearing).classes
        gets = {
            (member.kind == "user", member.who): got
            for members, got in zip(classes, pattern, strict=True)
            for member in members
        }
        strangers = [
            (each.traits, gets[False, each.who]) for members in classes for each in members if each.kind != "user"
        ]

        def is_implied(persona: Persona) -> bool:
            got = gets[persona.kind == "user", persona.who]
            if persona.kind == "user":
                return persona.purpose is not None and not got.uses_purpose and got == gets[True, Who(persona.who.name)]
            traits = persona.traits
            fewer = [theirs.daily for others, theirs in strangers if others < traits]
            is_matched = (any(daily[at] == each for daily in fewer) for at, each in enumerate(got.daily))
            return persona.kind == "provider" and all(is_matched)

        return [tuple(member for member in members if not is_implied(member)) for members in classes]


def caller_of(persona: Persona, policies: Policies) -> Caller:
    caller = persona.under(policies)
    assert caller, "the personas are this version's own"
    return caller


def _most_first(share: Share) -> tuple[object, ...]:
    now = share.course[0][1]
    order = {"clear": 0, "nullify": 2, None: 3}.get(now.mask, 1)
    return not share.has_access, order, now.mask or "", len(now.rows), len(share.course)
