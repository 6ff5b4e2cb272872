"""The one way to a page: checks the session, the form and the role, and runs the page off the event loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from govern.api.doorkeeper import Bearer, address_of
from govern.api.requests.admission import Officer, roles_of
from govern.api.requests.failures import answer_to
from govern.console.forms import Fields, cookie, read_form
from govern.console.rendering import ROOT, link, render
from govern.console.sessions import Session, Sessions
from govern.console.visit import Page, Premises, Visit, go_to
from govern.logins import Logins
from govern.policy.rules import Claims
from proxy.credentials import BadToken, Credential
from proxy.errors import INVALID_AUTHORIZATION, SqlError

_THREADS = 3  # for each part of the console, so that a slow one holds up neither the others nor the API


class Reception:
    def __init__(self, premises: Premises, sessions: Sessions, logins: Logins, pages: Sequence[Page]) -> None:
        self.premises, self.sessions, self.logins, self._pages = premises, sessions, logins, pages
        self._threads: dict[str, CapacityLimiter] = defaultdict(lambda: CapacityLimiter(_THREADS))

    def routes(self) -> list[Route]:
        return [Route(page.path, partial(self._answer, page), methods=[page.method]) for page in self._pages]

    def elsewhere(self) -> Route:
        return Route("/{rest:path}", partial(self._answer, Page("/", _nowhere, (), "")), methods=["GET", "POST"])

    async def bearer(self, request: Request, *, renew: bool) -> Bearer | None:
        """Who is signed in, if what they signed in with still holds."""
        secret, client = cookie(request, "govern-session"), client_of(request)
        if not secret or not (session := await to_thread.run_sync(partial(self.sessions.find, secret, renew=renew))):
            return None
        await to_thread.run_sync(self.premises.office.policies)
        try:
            return Bearer(session.user, client, (), claims=await self._claims(session))
        except BadToken as lapse:
            await to_thread.run_sync(self.sessions.end, secret)
            self.logins.note_end(session.user, client, INVALID_AUTHORIZATION, lapse.reason)
            return None

    async def _claims(self, session: Session) -> Claims | None:
        if session.way == "password":
            for why in (
                await to_thread.run_sync(self.logins.lapsed, [Credential(session.user, session.basis)])
            ).values():
                raise BadToken(why)
            return None
        if not self.logins.takes_tokens:
            raise BadToken("tokens are no longer accepted")
        claims = (await self.logins.bearer(session.basis)).claims
        assert isinstance(claims, Claims)
        return claims

    async def _answer(self, page: Page, request: Request) -> Response:
        try:
            if not (bearer := await self.bearer(request, renew=not page.is_polled)):
                return _to_login(page, request)
            token, fields = self.sessions.form_token(cookie(request, "govern-session")), Fields(request.query_params)
            if request.method == "POST":
                try:
                    fields = await read_form(request, token)
                except HTTPException:
                    self.premises.record(bearer.requester(), f"{page.act} -- an unfit form", outcome="refused")
                    raise
            visit = await to_thread.run_sync(self._visit, page, request, bearer, fields, token)
            return await to_thread.run_sync(_run, page, visit, limiter=self._threads[page.path.split("/")[1]])
        except Exception as error:
            return failure(error)

    def _visit(self, page: Page, request: Request, bearer: Bearer, fields: Fields, token: str) -> Visit:
        office = self.premises.office
        officer = Officer(bearer.requester(), roles_of(office, bearer), page.act, office)
        menu = [each for each in self._pages if each.menu and each.admits(officer.roles)]
        return Visit(self.premises, officer, fields, request.path_params, _path(request), token, menu)


def client_of(request: Request) -> str:
    return f"{address_of(request)} console"


def failure(error: Exception, visit: Visit | None = None) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    if isinstance(error, SqlError):  # the proxy's parts have logged the cause
        error = HTTPException(503, "a source or Govern's state cannot be used; the cause is in Govern's log")
    answer = error if isinstance(error, HTTPException) else answer_to(error)
    page = render("failure.html", visit=visit, status=answer.status_code, message=answer.detail)
    return HTMLResponse(page, answer.status_code)


def _run(page: Page, visit: Visit) -> Response:
    try:
        if not page.admits(visit.officer.roles):
            visit.premises.record(visit.who, page.act, outcome="refused")
            raise HTTPException(403, f"this needs the role {' or '.join(f'`{role}`' for role in page.roles)}")
        return page.answer(visit)
    except Exception as error:
        return failure(error, visit)


def _nowhere(visit: Visit) -> Response:
    raise HTTPException(404, "there is no such page")


def _to_login(page: Page, request: Request) -> Response:
    if page.is_polled:
        return Response(status_code=401)
    is_worth_returning = request.method == "GET" and page.path != "/"
    return go_to("/login", next=is_worth_returning and link(_path(request), **request.query_params))


def _path(request: Request) -> str:
    return str(request.scope["path"]).removeprefix(ROOT)
