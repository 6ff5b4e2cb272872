"""Searches the audit log. The form is posted, since a user's name may be an e-mail address."""

from __future__ import annotations

from datetime import UTC, date, datetime, time, timedelta

from fastapi import Response

from govern.audit.search import Filters, search
from govern.console.visit import Page, Visit

_SIZE = 50
_TEXTS = ("user", "purpose", "source", "table", "column", "tag", "outcome")


def _newest(visit: Visit) -> Response:
    return _found(visit, {})


def _search(visit: Visit) -> Response:
    return _found(visit, {name: visit.text(name) for name in (*_TEXTS, "since", "until") if visit.text(name)})


def _found(visit: Visit, given: dict[str, str]) -> Response:
    try:
        since, until = _start_of(given.get("since"), 0), _start_of(given.get("until"), 1)
    except (ValueError, OverflowError):
        return visit.show(
            "audit.html", 422, given=given, records=[], has_more=False, problem="write a day as 2031-01-31"
        )
    filters = Filters(**{name: given.get(name) for name in _TEXTS}, since=since, until=until)
    before = visit.number("before", 0) or None
    records = list(search(visit.premises.office.state, filters, _SIZE + 1, before))[::-1]
    visit.record(" BY ".join(filter(None, ["SEARCH AUDIT", ", ".join(given)])))
    return visit.show("audit.html", given=given, records=records[:_SIZE], has_more=len(records) > _SIZE, problem=None)


def _start_of(day: str | None, days_on: int) -> datetime | None:
    return datetime.combine(date.fromisoformat(day) + timedelta(days_on), time(), UTC) if day else None


PAGES = [
    Page("/audit", _newest, ("audit",), "SEARCH AUDIT", menu=("Access", "Audit log")),
    Page("/audit", _search, ("audit",), "SEARCH AUDIT", "POST"),
]
