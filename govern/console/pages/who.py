"""Who sees a table, a column or a tag. No row is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from fastapi import Response

from govern.console.coverage import Natures
from govern.console.visit import Page, Visit, leaf_of
from govern.erasure.requests.records import now
from govern.policy import Policies
from govern.policy.rules import UNCLASSIFIED, covering
from govern.review.changes import Who
from govern.review.following import following
from govern.review.personas import Persona
from govern.review.regime import Regime
from govern.review.sight import Sights
from govern.review.who.documents import document, values_text
from govern.review.who.naming import UnknownName, find
from govern.review.who.survey import Finding, Survey
from govern.review.who.targets import Target, of_name, of_tag
from govern.snapshot import Snapshot

_COLUMNS = 25


class _Question(NamedTuple):
    name: str
    tag: str
    page: int
    day: date


class _Cell(NamedTuple):
    mask: str
    is_filtered: bool


def _who(visit: Visit) -> Response:
    policies, name, tag = visit.premises.office.policies(), visit.text("name"), visit.text("tag")
    tags = sorted(covering([*policies.tags, UNCLASSIFIED]))
    form = {"tags": tags, "natures": Natures(policies), "values_text": values_text}
    if not (name or tag):
        return visit.show("who.html", **form, problem=None, findings=None)
    if tag and tag not in tags:
        return visit.show("who.html", 404, **form, problem="the policies declare no such tag", findings=None)
    try:
        answer = visit.premises.holdings.answer(_answer, _Question(name, tag, visit.number("page"), now().date()))
    except UnknownName as error:
        return visit.show("who.html", 404, **form, problem=str(error), findings=None)
    visit.record(f"WHO {tag}".strip(), (str(target.table) for target in answer["leaf"].items))
    return visit.show("who.html", **form, **answer, problem=None)


def _answer(policies: Policies, snapshot: Snapshot, asked: _Question) -> dict[str, Any]:
    sights = Sights(following(Regime(policies, snapshot), filter(None, [asked.tag])))
    leaf = leaf_of(_targets(sights, asked.name, asked.tag), asked.page, _COLUMNS)
    findings = Survey(sights, asked.day).findings(leaf.items)
    return {
        "leaf": leaf,
        "overview": _overview(findings),
        "findings": [document(finding, sights) for finding in findings],
        "is_complete": all(finding.is_complete for finding in findings),
    }


def _targets(sights: Sights, name: str, tag: str) -> Iterator[Target]:
    if not name:
        return of_tag(sights, tag, None, None)
    table, column = find(name, sights.regime.tables)
    return of_tag(sights, tag, table, column) if tag else of_name(sights, table, column)


def _overview(findings: Sequence[Finding]) -> list[tuple[tuple[_Cell | None, ...], list[Persona]]]:
    """The users and groups who get the same today, with a cell for each finding."""
    personas: dict[Who, Persona] = {}
    gets: list[dict[Who, _Cell | None]] = [{} for _ in findings]
    for finding, got in zip(findings, gets, strict=True):
        for share in finding.shares:
            today = share.course[0][1]
            for persona in (each for each in share.personas if each.kind != "provider"):
                personas[persona.who] = persona
                got[persona.who] = _Cell(today.stored_as or today.mask, bool(today.rows)) if today.mask else None
    alike = defaultdict(list)
    for who in sorted(personas, key=lambda who: (personas[who].kind != "user", who)):
        # A finding leaves out a purpose that makes no difference to it.
        alike[tuple(got.get(who, got.get(Who(who.name))) for got in gets)].append(personas[who])
    return [(cells, callers) for cells, callers in alike.items() if any(cells)]


PAGES = [Page("/who", _who, ("explain",), "WHO", menu=("Access", "Who sees what"))]
