"""Legal holds: the list, and placing and releasing one."""

from __future__ import annotations

from fastapi import Response

from govern.console.pages.submitting import names_given, naming
from govern.console.visit import Page, Visit, go_to
from govern.erasure.requests.errors import BadRequest

_SIZE = 25


def _holds(visit: Visit, problem: str | None = None) -> Response:
    holds = sorted(visit.premises.desk.holds.all(), key=lambda hold: bool(hold.released))
    leaf = visit.leaf((hold if visit.may("hold") else hold.changed(reason=None) for hold in holds), _SIZE)
    given = visit.fields if problem else {}
    return visit.show("holds.html", 422 if problem else 200, **naming(visit), leaf=leaf, problem=problem, given=given)


def _place(visit: Visit) -> Response:
    try:
        visit.premises.desk.holds.place(visit.who, visit.text("subject"), names_given(visit), visit.text("reason"))
    except BadRequest as error:
        return _holds(visit, str(error))
    return go_to("/holds")


def _hold_request(visit: Visit) -> Response:
    hold = visit.premises.desk.hold(visit.who, visit.ids["id"], visit.text("reason"))
    return go_to(f"/requests/{hold.request}" if visit.may("view", "approve") else "/holds")


def _release(visit: Visit) -> Response:
    visit.premises.desk.holds.release(visit.who, visit.ids["id"])
    return go_to("/holds")


PAGES = [
    Page("/holds", _holds, ("view", "hold"), "LIST HOLDS", menu=("Requests", "Legal holds")),
    Page("/holds", _place, ("hold",), "HOLD", "POST"),
    Page("/holds/{id}/release", _release, ("hold",), "RELEASE", "POST"),
    Page("/requests/{id}/hold", _hold_request, ("hold",), "HOLD", "POST"),
]
