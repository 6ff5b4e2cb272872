"""Says what a purge would rewrite and end, and starts it."""

from __future__ import annotations

from collections import defaultdict

from fastapi import Response

from govern.console.visit import Page, Visit, go_to
from govern.erasure.requests.errors import Conflict

_AT_ONCE = 2_000  # their ids must fit in the form


def _purge(visit: Visit, problem: str | None = None) -> Response:
    office, purges = visit.premises.office, visit.premises.purges
    deleted = [entry.request for entry in office.ledger.in_status("deleted")]
    waiting = [request for request in deleted if purges.state(request.id) != "running"]
    tables: dict[str, set[str]] = defaultdict(set)
    for step in (step for request in waiting[:_AT_ONCE] for step in request.steps if step.action != "retain"):
        source, _, table = step.table.partition(".")
        tables[source].add(table)
    return visit.show(
        "purge.html",
        422 if problem else 200,
        problem=problem,
        requests=waiting[:_AT_ONCE],
        later=len(waiting[_AT_ONCE:]),
        running=len(deleted) - len(waiting),
        has_failed=any(purges.state(request.id) == "failed" for request in waiting),
        obstacles=list(dict.fromkeys(obstacle for request in waiting for obstacle in request.obstacles)),
        tables={source: sorted(names) for source, names in sorted(tables.items())},
        types={name: source.type for name, source in office.config.sources.items()},
        schedule=office.config.requests.schedule.purge,
    )


def _start(visit: Visit) -> Response:
    """Only for the requests that the page showed, since others may reach other tables."""
    if not visit.text("understood"):
        return _purge(visit, "tick the box to confirm the purge")
    deleted = {entry.request.id for entry in visit.premises.office.ledger.in_status("deleted")}
    if not (ids := sorted(deleted.intersection(visit.text("requests").split()))):
        raise Conflict("none of these requests awaits a purge any more")
    visit.premises.purges.start(visit.who, ids)
    if not visit.may("view"):
        return go_to("/purge")
    return go_to("/requests" if ids[1:] else f"/requests/{ids[0]}")


PAGES = [
    Page("/purge", _purge, ("purge",), "START PURGE", menu=("Requests", "Purge")),
    Page("/purge", _start, ("purge",), "START PURGE", "POST"),
]
