"""One request: its plan, its progress, the decisions on it, and its documents."""

from __future__ import annotations

import hashlib

import orjson
from fastapi import Response
from fastapi.responses import JSONResponse

from govern.api.requests.documents import PEM, export
from govern.console.pictures.plan import plan_picture
from govern.console.visit import Page, Visit, go_to
from govern.erasure.evidence.envelope import as_pem
from govern.erasure.evidence.signing import signing_key
from govern.erasure.requests.errors import Conflict
from govern.erasure.requests.records import CLOSED, EXPORTS, Request, now
from govern.erasure.requests.steps import shown

_STEPS = 50


def _followed(visit: Visit) -> Request:
    request = visit.premises.desk.get(visit.ids["id"])
    if not visit.may("approve"):  # the plan, which that role may see, has the request in it
        visit.officer.need_for_others("view", request.submitter)
    return request


def _request(visit: Visit) -> Response:
    purge = visit.premises.purges.state(visit.ids["id"])  # first, or one that ends meanwhile would seem not begun
    desk, request, sees_plan = visit.premises.desk, _followed(visit), visit.may("view", "approve")
    if sees_plan and request.status != "pending":  # the worker is about to plan that one
        request = desk.plan(request.id)
    steps = sorted(shown(request), key=lambda step: not (step.rows or step.left)) if sees_plan else []
    is_own, needs_another = request.submitter == visit.who.user, visit.premises.office.config.requests.approval
    return visit.show(
        "request.html",
        request=request,
        purge=purge,
        revision=_revision(request, purge),
        is_export=request.kind in EXPORTS,
        is_closed=request.status in CLOSED,
        has_expired=not request.expires or request.expires <= now(),
        is_own=is_own,
        needs_another=is_own and (request.needs_approval or needs_another),
        doubts=_digest(request),
        sees_plan=sees_plan,
        rows=sum(step.rows + step.left for step in steps),
        tables=len({step.table for step in steps if step.rows or step.left}),
        steps=visit.leaf(steps, _STEPS),
        picture=plan_picture(request, steps) if steps else None,
    )


def _progress(visit: Visit) -> Response:
    return JSONResponse({"revision": _revision(_followed(visit), visit.premises.purges.state(visit.ids["id"]))})


def _revision(request: Request, purge: str | None) -> str:
    return f"{request.revision} {purge}"


def _digest(request: Request) -> str:
    return hashlib.sha256(orjson.dumps(request.doubts)).hexdigest()


def _approve(visit: Visit) -> Response:
    desk = visit.premises.desk
    if (request := desk.get(visit.ids["id"])).status == "waiting" and visit.text("doubts") != _digest(request):
        raise Conflict("the plan's doubts have changed since you saw them; look at the request again")
    return _back_to(desk.approve(visit.who, request.id))


def _reject(visit: Visit) -> Response:
    return _back_to(visit.premises.desk.reject(visit.who, visit.ids["id"]))


def _cancel(visit: Visit) -> Response:
    return _back_to(visit.premises.desk.cancel(visit.who, _own_unless_approver(visit)))


def _retry(visit: Visit) -> Response:
    return _back_to(visit.premises.desk.retry(visit.who, _own_unless_approver(visit)))


def _own_unless_approver(visit: Visit) -> str:
    visit.officer.need_for_others("approve", visit.premises.desk.get(visit.ids["id"]).submitter)
    return visit.ids["id"]


def _back_to(request: Request) -> Response:
    return go_to(f"/requests/{request.id}")


def _receipt(visit: Visit) -> Response:
    return _document(visit, "receipt", visit.premises.desk.receipt(visit.ids["id"]), "json", "application/json")


def _certificate(visit: Visit) -> Response:
    return _document(visit, "certificate", visit.premises.desk.certificate(visit.ids["id"]), "html", "text/html")


def _document(visit: Visit, name: str, content: bytes | str, suffix: str, media_type: str) -> Response:
    request = visit.premises.desk.get(visit.ids["id"])
    visit.record(f"{name.upper()} {request.id}")
    return _file(f"{name}-{request.id}.{suffix}", content, media_type)


def _key(visit: Visit) -> Response:
    return _file("govern.pem", as_pem(signing_key(visit.premises.office.state).public_key()), PEM)


def _file(name: str, content: bytes | str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _export(visit: Visit) -> Response:
    return export(visit.premises.desk, visit.who, visit.ids["id"], "csv" if visit.text("format") == "csv" else "json")


PAGES = [
    Page("/signing-key", _key, (), "KEY"),
    Page("/requests/{id}", _request, ("view", "submit", "approve"), "VIEW"),
    Page("/requests/{id}/progress", _progress, ("view", "submit", "approve"), "VIEW", is_polled=True),
    Page("/requests/{id}/approve", _approve, ("approve",), "APPROVE", "POST"),
    Page("/requests/{id}/reject", _reject, ("approve",), "REJECT", "POST"),
    Page("/requests/{id}/cancel", _cancel, ("submit", "approve"), "CANCEL", "POST"),
    Page("/requests/{id}/retry", _retry, ("submit", "approve"), "RETRY", "POST"),
    Page("/requests/{id}/receipt", _receipt, ("view",), "RECEIPT"),
    Page("/requests/{id}/certificate", _certificate, ("view",), "CERTIFICATE"),
    Page("/requests/{id}/export", _export, ("export",), "EXPORT", "POST"),
]
