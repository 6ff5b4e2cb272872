"""The queue of requests: the open ones by their due date, and then the others, newest first."""

from __future__ import annotations

import time

from fastapi import Response
from sqlalchemy import ColumnElement, and_, case, func, select, true

from govern.console.visit import Leaf, Page, Visit
from govern.erasure.requests.records import CLOSED, OPEN
from govern.state.schema import requests

_SIZE = 25
_COLUMN = requests.c


def _lists() -> dict[str, ColumnElement[bool]]:
    is_open = _COLUMN.status.in_(OPEN)
    return {
        "open": is_open,
        "waiting": _COLUMN.status == "waiting",
        "overdue": and_(is_open, _COLUMN.due_us < time.time_ns() // 1000),
        "held": _COLUMN.status == "held",
        "closed": _COLUMN.status.in_(CLOSED),
        "all": true(),
    }


def _queue(visit: Visit) -> Response:
    lists, office, number = _lists(), visit.premises.office, visit.number("page")
    chosen = visit.text("show") if visit.text("show") in lists else "all"
    is_visible = true() if visit.may("view") else _COLUMN.submitter == visit.who.user
    due_if_open = case((lists["open"], _COLUMN.due_us))
    order = lists["closed"], due_if_open.nulls_last(), _COLUMN.submitted_us.desc(), _COLUMN.id
    listing = select(_COLUMN.id).where(is_visible, lists[chosen]).order_by(*order)
    counting = select(*(func.count().filter(each) for each in lists.values())).select_from(requests).where(is_visible)
    with office.state.database.reading() as connection:
        counts = dict(zip(lists, connection.execute(counting).one(), strict=True))
        ids = connection.scalars(listing.offset((number - 1) * _SIZE).limit(_SIZE + 1)).all()
    found = {entry.request.id: entry.request for entry in office.ledger.among(ids)}
    leaf = Leaf([found[each] for each in ids[:_SIZE]], number, len(ids) > _SIZE)
    return visit.show("queue.html", leaf=leaf, counts=counts, chosen=chosen)


PAGES = [Page("/requests", _queue, ("view", "submit"), "LIST", menu=("Requests", "Queue"))]
