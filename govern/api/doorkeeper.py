"""Finds out who bears a key or a token, or knows a password. A stranger is slowed and audited."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import dataclass
from typing import NoReturn

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool

from govern.custody import Requester
from govern.errors import GovernError
from govern.policy.rules import Claims
from govern.station import Station
from proxy.arrival import is_loopback
from proxy.credentials import BadToken, Credential
from proxy.errors import INVALID_PASSWORD
from proxy.throttle import Throttle
from proxy.wire.scram import fits_password

# Not `lineage`, which no policy governs: every holder of a token could send it.
_TOKEN_VERBS = ("tokenize", "detokenize", "requests")
_PATIENCE_SECONDS = 5
_ADVICE = "give a key from `govern apikey issue` as a bearer token"

log = logging.getLogger("govern")


@dataclass(frozen=True)
class Bearer:
    user: str
    client: str  # for the audit record
    verbs: tuple[str, ...]
    status: str = "active"
    claims: Claims | None = None

    def requester(self, purpose: str | None = None) -> Requester:
        return Requester(self.user, purpose, self.client, self.claims)


class Doorkeeper:
    def __init__(self, station: Station) -> None:
        self._runtime, self._logins, self._throttle = station.runtime, station.logins, Throttle()
        self._guesses = station.server.throttle  # a second port must not double the guesses at a password

    async def bearer(self, request: Request, secret: str | None) -> Bearer:
        """A key is given whatever its status, so that its refusal is audited under its user's name."""
        address = address_of(request)
        if not secret:
            raise unauthorized(_ADVICE)
        if self._logins.takes_tokens and "." in secret:
            return await self.of_token(request, secret)
        try:
            key = await run_in_threadpool(self._runtime.state.api_keys.find, secret)
        except GovernError as error:  # its text names the operator's files and servers
            log.error("a key cannot be looked up: %s", error)
            raise HTTPException(503, "the state cannot be used; the cause is in Govern's log") from None
        if not key:
            await self._refuse(address, "the key is not known", _ADVICE)
        return Bearer(key.user, f"{address} key:{key.id}", key.verbs, key.status)

    async def of_password(self, request: Request, name: str, password: str) -> Credential:
        """The same work and the same answer whether the name or the password is wrong."""
        address, verifier = address_of(request), await run_in_threadpool(self._logins.verifier, name)
        fits = await run_in_threadpool(fits_password, verifier, password)
        await _take_turn(self._guesses, address, name)  # for the right password too, or the wait would tell
        if not fits:
            self._guesses.charge(address, name)
            self._logins.note_failure(name, f"{address} http", INVALID_PASSWORD, "wrong name or password")
            raise unauthorized("the name or the password is wrong")
        return Credential(name, verifier)

    async def of_token(self, request: Request, token: str) -> Bearer:
        address = address_of(request)
        try:
            if request.scope["scheme"] != "https" and not is_loopback(address):
                raise BadToken("a token is taken only over TLS")
            credential = await self._logins.bearer(token)
        except BadToken as bad:
            await self._refuse(address, bad.reason, str(bad))
        assert isinstance(credential.claims, Claims)
        return Bearer(credential.user, f"{address} oidc", _TOKEN_VERBS, claims=credential.claims)

    async def _refuse(self, address: str, reason: str, detail: str) -> NoReturn:
        """Neither a key nor a token can be guessed, so good ones need not wait behind bad ones."""
        await _take_turn(self._throttle, address)
        self._throttle.charge(address)
        self._logins.note_failure("", f"{address} http", INVALID_PASSWORD, reason)
        raise unauthorized(detail)


async def _take_turn(throttle: Throttle, address: str, name: str | None = None) -> None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await throttle.turn(address, name)
    except TimeoutError:
        raise HTTPException(429, "too many failed logins", {"Retry-After": str(_PATIENCE_SECONDS)}) from None


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
