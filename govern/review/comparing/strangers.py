"""Picks the callers from an identity provider for whom to compare: enough that each difference shows for one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from govern.lineage.facts import FullName
from govern.policy import Policies
from govern.policy.rules import Grant
from govern.review.bearing import Bearing, united
from govern.review.changes import Target, Who
from govern.review.comparing.facets import Facet
from govern.review.comparing.pairing import Pair
from govern.review.comparing.rights import rights
from govern.review.comparing.versions import Versions, worded
from govern.review.personas import Persona, groups
from govern.review.witnesses import witnesses

# A view shows nothing that its tables do not, and those are searched in full. So these limits can cost only the name
# of some combination of groups beside a view, which would otherwise grow with the square of the number of groups.
_MOST_SEARCHES_FOR_VIEWS, _MOST_CALLERS_FOR_A_VIEW = 40, 200
# After so many, a column's masks are searched apart from the grants of its table, and anybody is taken to hold one.
_MOST_JOINT_SEARCHES = 300


class Strangers(NamedTuple):
    personas: list[Persona]  # the most general first
    unproven: tuple[Target, ...]  # for which there are too many to try
    assumed: set[FullName]  # the tables on which a mask counts even for one of them who cannot read it


def pick_strangers(pairings: Sequence[Versions], base: Policies, head: Policies) -> Strangers:
    found = {each.who: each for each in groups(base, head)}
    unproven: dict[Target, None] = {}
    optional: dict[Bearing, None] = {}
    assumed: set[FullName] = set()

    @cache
    def is_met(bearing: Bearing) -> bool:
        personas, is_complete = witnesses(bearing, base, head)
        found.update((each.who, each) for each in personas)
        return is_complete

    for versions in pairings:
        questions = _Questions(versions)
        unproven.update((each.target, None) for each in rights(versions) if not is_met(united(each.bearings)))
        for pair in versions.pairs:
            if questions.only_passes_on(pair):
                optional.update(dict.fromkeys(questions.of(pair) if len(optional) < _MOST_SEARCHES_FOR_VIEWS else ()))
                continue
            if is_apart := is_met.cache_info().currsize >= _MOST_JOINT_SEARCHES:
                assumed.add(pair.name)
            if False in set(map(is_met, questions.of(pair, is_apart=is_apart))):
                unproven[Target(pair.name)] = None
    for bearing in optional:
        found.update(
            (each.who, each) for each in witnesses(bearing, base, head, limit=_MOST_CALLERS_FOR_A_VIEW).personas
        )
    possible = (each for each in found.values() if each.can_call(base, head))
    return Strangers(sorted(possible, key=_generality), tuple(unproven), assumed)


class _Questions:
    """A question is some rules which together decide something that may differ."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._about, self._ways_in = cache(self._asked_about), cache(self._ways)
        policies = [side.regime.policies for side in versions.sides]
        self._grants = frozenset(grant for each in policies for grants in each.grants.values() for grant in grants)
        self._denies = frozenset(grant for grant in self._grants if not grant.outcome.allows)

    def only_passes_on(self, pair: Pair) -> bool:
        """Whether it is a view in which nothing of its own differs."""
        versions, (before, after) = self._versions, pair
        if not (before and after and versions.head.is_view(after)) or versions.is_redefined(before, after):
            return False
        old, new = (
            [side.grant(name), side.rows(name), *side.columns(name), *[side.writes(name)] * versions.writes_at_all]
            for side, name in ((versions.base, before), (versions.head, after))
        )
        return len(old) == len(new) and not any(map(versions.differ, old, new))

    def of(self, pair: Pair, *, is_apart: bool = False) -> list[Bearing]:
        versions, (before, after) = self._versions, pair
        old, new = (side.gate(name) if name else () for side, name in zip(versions.sides, pair, strict=True))
        found = []
        is_moved = not (before and after) or versions.is_redefined(before, after) or any(map(versions.differ, old, new))
        if is_moved:
            found += self._about(old, new, None)
        if versions.writes_at_all:
            writes = [side.writes(name) for side, name in zip(versions.sides, pair, strict=True) if name]
            if any(each.bearing.grants for each in writes) and (is_moved or versions.differ(*writes)):
                found.append(united(each.bearing for each in (*old, *new, *writes)))
        for facets in set(self._columns(before, after)) if before and after else ():
            found += (
                [united(each.bearing for each in facets)]
                if is_apart and len(facets) > 1 and len(new) == 2
                else self._about(old, new, facets)
            )
        return found

    def _columns(self, before: FullName, after: FullName) -> Iterator[tuple[Facet, ...]]:
        versions, columns = self._versions, self._versions.columns(before, after)
        base, head = versions.sides
        yield from (base.beneath(before, at) for at in columns.dropped)
        yield from (head.beneath(after, at) for at in columns.added)
        if base.is_view(before) or head.is_view(after):
            for old, new in ((base.beneath(before, was), head.beneath(after, now)) for was, now in columns.kept):
                if len(old) != len(new) or any(map(versions.differ, old, new)):
                    yield *old, *new
            facings: Iterable[tuple[Facet, Facet]] = filter(
                None, map(versions.facing, base.steering(before) | head.steering(after))
            )
        else:
            olds, news = base.columns(before), head.columns(after)
            facings = {(olds[was], news[now]) for was, now in columns.kept}
        yield from (each for each in facings if versions.differ(*each))

    def _asked_about(
        self, before: tuple[Facet, ...], after: tuple[Facet, ...], column: tuple[Facet, ...] | None
    ) -> list[Bearing]:
        """About a column, or with None about who reads which rows."""
        gates = zip(self._versions.sides, (before, after), strict=True)
        rows = (facet for side, gate in gates for facet in gate[1::2] if column is None or side.may_refuse(facet))
        rest = united(facet.bearing for facet in chain(rows, column or ()))
        if len(before) > 2 or len(after) > 2 or any(self._is_of_view(*each) for each in enumerate((before, after))):
            return [united([rest, *(facet.bearing for facet in (*before[::2], *after[::2]))])]
        # A witness stands in for callers who are like it in the question's rules. It must not be let in, or kept
        # out, by a grant that the question leaves aside.
        rest |= Bearing(watched=self._grants if column is None else self._denies)
        return [rest | way for way in self._ways_in(before[:1], after[:1])]

    def _is_of_view(self, side: int, gate: tuple[Facet, ...]) -> bool:
        return bool(gate) and self._versions.sides[side].is_view(gate[0].name)

    def _ways(self, before: tuple[Facet, ...], after: tuple[Facet, ...]) -> list[Bearing]:
        """One grant is enough to read a table, so each tag's can be asked about apart, and for all tables at once.
        A deny that stays as it is only takes callers out of the question."""
        old, new = ([grant for facet in each for grant in facet.bearing.cases] for each in (before, after))
        kept = {*map(worded, old)} & {worded(each) for each in new if not self._versions.is_regrouped(each)}
        moved = [tuple(grant for grant in each if worded(grant) not in kept) for each in (old, new)]
        denies = frozenset(filter(None, (tuple(grant for grant in each if not grant.outcome.allows) for each in moved)))
        by_tag: dict[str, list[Grant]] = defaultdict(list)
        for grant in new:
            if grant.outcome.allows and worded(grant) in kept:
                by_tag[grant.tag].append(grant)
        return [Bearing(frozenset(filter(None, moved))), *(Bearing(denies | {tuple(each)}) for each in by_tag.values())]


def _generality(persona: Persona) -> tuple[int, Who]:
    named = (persona.user is not None) + (persona.purpose is not None)
    return len(persona.groups) + sum(map(len, persona.attributes.values())) + named, persona.who
