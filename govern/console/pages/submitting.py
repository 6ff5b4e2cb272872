"""The form that submits a request."""

from __future__ import annotations

from datetime import date
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from govern.api.requests.inputs import Submission, derived_id
from govern.config.requests import TIME_LIMITS
from govern.console.sessions import new_secret
from govern.console.visit import Page, Visit, go_to
from govern.erasure.requests.errors import BadRequest, Conflict
from govern.erasure.requests.records import now

_ADVICE = {
    "kind": "choose what the person asks for",
    "regulation": "choose a regulation",
    "received": "give the day on which the person asked: today or earlier, and not before the year 2000",
}


def naming(visit: Visit) -> dict[str, Any]:
    """What the fields that name a person are drawn from."""
    policies = visit.premises.office.policies()
    subject = visit.text("subject") if visit.text("subject") in policies.subjects else next(iter(policies.subjects), "")
    kind = policies.subjects.get(subject)
    tags = {tag: policies.tags.get(tag) or tag for tag in (*kind.identifiers, kind.key)} if kind else {}
    return {"subjects": list(policies.subjects), "subject": subject, "tags": tags}


def names_given(visit: Visit) -> list[tuple[str, str]]:
    fields = visit.fields.multi_items()
    names = [(key.removeprefix("name:"), value) for key, value in fields if key.startswith("name:") and value.strip()]
    if not names:
        raise BadRequest("name the person in at least one of the fields")
    return names


def _form(visit: Visit, problem: str | None = None) -> Response:
    return visit.show(
        "submit.html",
        422 if problem else 200,
        **naming(visit),
        problem=problem,
        given=visit.fields if problem else {},  # never the query string's
        once=new_secret(),
        limits=TIME_LIMITS,
        settings=visit.premises.office.config.requests,
        today=now().date(),
    )


def _submit(visit: Visit) -> Response:
    desk, once = visit.premises.desk, visit.text("once")
    chosen = derived_id(visit.premises.office.state, "form", visit.who.user, once) if once else None  # a double click
    try:
        asked = _submission(visit)
        request, _ = desk.submit(
            visit.who,
            asked.kind,
            asked.subject,
            asked.names,
            id=chosen,
            regulation=asked.regulation,
            received=asked.received,
        )
    except BadRequest as error:
        return _form(visit, str(error))
    except Conflict:
        return _form(visit, "this form was sent before, for another request; check it, and submit it again")
    return go_to(f"/requests/{request.id}")


def _submission(visit: Visit) -> Submission:
    fields: dict[str, object] = {name: visit.text(name) or None for name in ("kind", "subject", "regulation")}
    identifiers = [{"tag": tag, "value": value} for tag, value in names_given(visit)]
    try:
        day = date.fromisoformat(visit.text("received")) if visit.text("received") else None
        return Submission.model_validate({**fields, "identifiers": identifiers, "received": day and f"{day}T00:00:00Z"})
    except ValidationError as error:
        raise BadRequest(_ADVICE.get(str(error.errors()[0]["loc"][0]), "name one person, by fewer values")) from None
    except ValueError:
        raise BadRequest(_ADVICE["received"]) from None


PAGES = [
    Page("/requests/new", _form, ("submit",), "SUBMIT", menu=("Requests", "New request")),
    Page("/requests/new", _submit, ("submit",), "SUBMIT", "POST"),
]
