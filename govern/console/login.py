"""Signs people in, with a password or an identity provider's token, and out."""

from __future__ import annotations

import re

from anyio import to_thread
from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.routing import Route

from govern.api.doorkeeper import Doorkeeper
from govern.console.forms import Fields, cookie, read_form, set_cookie
from govern.console.reception import Reception, client_of, failure
from govern.console.rendering import ROOT, render
from govern.console.sessions import Session, new_secret
from govern.console.visit import go_to
from govern.custody import Requester

# With no dot before the query, so that it cannot climb out of the console.
_OWN_PAGE = re.compile(rf"{ROOT}(/[\w-]+)+(\?[\w%+=&.~-]*)?", re.ASCII)
_LONGEST_PASSWORD = 1_024


class Login:
    def __init__(self, reception: Reception, doorkeeper: Doorkeeper) -> None:
        self._reception, self._doorkeeper = reception, doorkeeper
        self._sessions, self._premises = reception.sessions, reception.premises

    def routes(self) -> list[Route]:
        return [
            Route("/login", self._ask),
            Route("/login", self._sign_in, methods=["POST"]),
            Route("/logout", self._sign_out, methods=["POST"]),
        ]

    async def _ask(self, request: Request) -> Response:
        return self._form(request, Fields(request.query_params))

    async def _sign_in(self, request: Request) -> Response:
        nonce, fields = cookie(request, "govern-login"), Fields()
        try:
            fields = await read_form(request, self._sessions.form_token(nonce) if nonce else None)
            await to_thread.run_sync(self._premises.office.policies)
            session = await self._session(request, fields)
            secret = await to_thread.run_sync(self._begin, request, session)
        except HTTPException as refusal:
            return self._form(request, fields, refusal)
        except Exception as error:
            return failure(error)
        response = RedirectResponse(_destination(fields), 303)
        set_cookie(request, response, "govern-session", secret)
        return response

    async def _session(self, request: Request, fields: Fields) -> Session:
        if self._reception.logins.takes_tokens and (token := fields.get("token", "").strip()):
            return Session(user=(await self._doorkeeper.of_token(request, token)).user, way="token", basis=token)
        name, password = fields.get("user", ""), fields.get("password", "")
        if len(password) > _LONGEST_PASSWORD:
            raise HTTPException(422, f"a password may have at most {_LONGEST_PASSWORD:,} characters here")
        credential = await self._doorkeeper.of_password(request, name, password)
        return Session(user=name, way="password", basis=str(credential.basis))

    def _begin(self, request: Request, session: Session) -> str:
        self._premises.office.require_audit()
        if earlier := cookie(request, "govern-session"):
            self._sessions.end(earlier)
        self._premises.record(Requester(session.user, None, client_of(request)), f"LOGIN -- by {session.way}")
        return self._sessions.begin(session)

    async def _sign_out(self, request: Request) -> Response:
        secret, response = cookie(request, "govern-session"), go_to("/login")
        if not secret:  # as when another site sends the form
            return response
        try:
            await read_form(request, self._sessions.form_token(secret))
            bearer = await self._reception.bearer(request, renew=False)
            await to_thread.run_sync(self._sessions.end, secret)
        except Exception as error:
            return failure(error)
        if bearer:
            self._premises.record(bearer.requester(), "LOGOUT")
        set_cookie(request, response, "govern-session", "")
        return response

    def _form(self, request: Request, fields: Fields, refusal: HTTPException | None = None) -> Response:
        nonce = cookie(request, "govern-login") or new_secret()
        page = render(
            "login.html",
            csrf=self._sessions.form_token(nonce),
            destination=_destination(fields),
            takes_tokens=self._reception.logins.takes_tokens,
            problem=refusal and refusal.detail,
        )
        response = HTMLResponse(page, refusal.status_code if refusal else 200)
        set_cookie(request, response, "govern-login", nonce)
        return response


def _destination(fields: Fields) -> str:
    wanted = fields.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else f"{ROOT}/"
