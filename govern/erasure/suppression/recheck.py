"""Finds the erased subjects whom a backfill or a restore has brought back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from govern.erasure.estate import Estate
from govern.erasure.finding.charting import Cartographer
from govern.erasure.finding.forms import AS_IS, USUAL_DIGESTS, is_digest
from govern.erasure.finding.forms import Form as Steps
from govern.erasure.finding.linking import Question
from govern.erasure.finding.routes import Link, Route
from govern.erasure.finding.tracing import Place
from govern.erasure.suppression.batches import suspects
from govern.erasure.suppression.digests import Form, Hit
from govern.erasure.suppression.naming import Clue, Naming, treated
from govern.erasure.suppression.register import SuppressionList
from govern.erasure.suppression.sieve import Rule, Sieve, Verdict
from govern.erasure.trail import Trail
from govern.lineage.facts import FullName
from govern.policy.entries import table_patterns

_BATCH_ROWS = 500_000


@dataclass
class _Sighting:
    """Of one entry of the list."""

    subject: str
    tag: str
    hits: set[Hit] = field(default_factory=set, repr=False)
    disputed_in: set[FullName] = field(default_factory=set)


def returned(estate: Estate) -> list[Trail]:
    """One trail for each, with the names that were met. Raises StoreFailure, since a table unread is no all-clear."""
    suppression = SuppressionList(estate.state, reads_stand_ins=True)
    if not (suppressed := suppression.current()):
        return []
    sightings: dict[str, _Sighting] = {}
    for route, sieve in _sieves(estate):
        parts = estate.store(route.name.source).combinations(route.table, None, sieve.columns)
        for batch in (batch for rows in parts for batch in rows.to_batches(_BATCH_ROWS)):
            for _, verdict, matched in suspects(sieve, suppressed, batch):
                for subject, clue, hit in matched:
                    sighting = sightings.setdefault(hit.entry, _Sighting(subject, clue.tag))
                    sighting.hits.add(hit)
                    sighting.disputed_in.update([route.name] if route.is_home and verdict is not Verdict.ERASED else ())
    people = defaultdict(list)
    for entry, requests in suppression.people(sightings).items():
        people[min(requests)].append(sightings[entry])
    return [_trail(people[request]) for request in sorted(people)]


def _sieves(estate: Estate) -> Iterator[tuple[Route, Sieve]]:
    """Without the subjects' own table nobody can tell whether a key is now another's, so that kind has to wait."""
    subjects = estate.policies.subjects
    kinds = {
        name for name, kind in subjects.items() if not any(map(table_patterns(kind.table)[0].matches, estate.down))
    }
    guessed: set[Place] = set()

    def any_form(question: Question) -> frozenset[Steps]:
        """Looking for too many costs only time: it is the plan that decides which rows go."""
        guessed.update(() if question.is_tagged else [question.place])
        return frozenset([AS_IS, *USUAL_DIGESTS])

    for kind, chart in sorted(Cartographer(estate).charts(kinds, any_form).items()):
        for name in chart.reached:
            rule = Rule(_naming(estate, chart.routes[name], kind, guessed))
            if rule.can_match:
                yield chart.routes[name], Sieve([rule])


def _naming(estate: Estate, route: Route, kind: str, guessed: Collection[Place]) -> Naming:
    subject = estate.policies.subjects[kind]

    def is_whole(link: Link) -> bool:
        return link.is_whole and Place(route.name, link.columns[0]) not in guessed

    def clues(tag: str) -> Iterator[Clue]:
        for link in (link for link in route.deciding if link.root == tag and kind in link.kinds):
            forms: list[Form] = ["masked", "stand-in"] if link.stored or not link.is_clear else []
            if not all(map(is_digest, link.forms)):  # clear values can stand among tokens
                forms.append("identifier" if tag in subject.identifiers else "key")
            yield Clue(link.columns[0], tag, tuple(forms), is_whole(link))

    keys = (link for link in route.deciding if link.role in ("key", "reference") and is_whole(link))
    return Naming(
        kind,
        route.is_home,
        tuple(clues(subject.key)),
        tuple(clue for tag in subject.identifiers for clue in clues(tag)),
        tuple(link.columns[0] for link in keys if kind not in link.kinds),
        *treated(route.table, estate.tagging(route.name), estate.policies, subject),
    )


def _trail(sightings: list[_Sighting]) -> Trail:
    names, stand_ins = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for sighting in sightings:
        for hit in sighting.hits:
            (names if hit.form in ("key", "identifier") else stand_ins)[sighting.tag].add(hit.spelling)
    doubts = {
        f"in {table}, the erased subject's {sighting.tag} is in a row that may be somebody else's; if it is,"
        " reject this, and free it with `govern readmit --only`"
        for sighting in sightings
        for table in sighting.disputed_in
    }
    return Trail(
        subject=sightings[0].subject,
        given=(),
        names={tag: frozenset(values) for tag, values in names.items()},
        stand_ins={tag: frozenset(values) for tag, values in stand_ins.items()},
        doubts=tuple(sorted(doubts)),
    )
