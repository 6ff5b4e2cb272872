"""Keeps a process logged in to HashiCorp Vault, through outages and the expiry of its token."""

from __future__ import annotations

import random
import threading
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vault.errors import RootKeyError
from vault.providers.transit_link import Answer, Link, Server, Unavailable

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_RENEWAL_RETRY = 5.0


@dataclass(frozen=True)
class Token:
    token: str = field(repr=False)


@dataclass(frozen=True)
class AppRole:
    role_id: str = field(repr=False)
    secret_id: str = field(repr=False)
    mount: str = "approle"


class Login:
    def __init__(self, server: Server, credentials: Token | AppRole) -> None:
        self.link = Link(server)
        self._credentials = credentials
        self._lock = threading.Lock()
        self._token: str | None = None

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Answer:
        deadline = time.monotonic() + self.link.server.retry_seconds
        pause = _FIRST_PAUSE
        while True:
            try:
                return self._attempt(method, path, body)
            except Unavailable:
                if (left := deadline - time.monotonic()) <= 0:
                    raise
            time.sleep(min(left, random.uniform(pause / 2, pause)))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _attempt(self, method: str, path: str, body: Mapping[str, Any] | None) -> Answer:
        token = self._token or self._replace(None)
        answer = self.link.send(method, path, token, body)
        if answer.status == 403 and isinstance(self._credentials, AppRole):
            answer = self.link.send(method, path, self._replace(token), body)
        if answer.status == 403:
            known = "invalid token" in answer.complaint
            cause = "the token is wrong, expired or revoked" if known else "check the token and its policy"
            raise RootKeyError(f"{self.link.name} says permission denied on {path}: {cause}")
        return answer

    def _replace(self, stale: str | None) -> str:
        """One thread logs in for all, since a secret id may have few uses."""
        if not self._lock.acquire(timeout=self.link.server.timeout_seconds):
            raise Unavailable(f"{self.link.name} is unreachable: the login gets no answer")
        try:
            if self._token is None or self._token == stale:
                self._token, lease = self._log_in()
                if lease:
                    arguments = (weakref.ref(self), self._token, lease)
                    threading.Thread(target=Login._keep_alive, args=arguments, name="vault-token", daemon=True).start()
            return self._token
        finally:
            self._lock.release()

    def _log_in(self) -> tuple[str, float]:
        credentials = self._credentials
        if isinstance(credentials, Token):
            return credentials.token, self._renew(credentials.token)
        path = f"auth/{credentials.mount}/login"
        answer = self.link.send(
            "POST", path, None, {"role_id": credentials.role_id, "secret_id": credentials.secret_id}
        )
        if not answer.body.get("auth"):
            raise RootKeyError(f"{self.link.name} refuses the AppRole login at {path}: {answer.complaint}")
        return answer.body["auth"]["client_token"], _lease(answer)

    def _renew(self, token: str) -> float:
        return _lease(self.link.send("POST", "auth/token/renew-self", token))

    @staticmethod
    def _keep_alive(reference: weakref.ref[Login], token: str, lease: float) -> None:
        """An idle server makes no calls that could renew its token. The weak reference lets a dropped login end."""
        pause = lease / 2
        while pause:
            time.sleep(pause)
            login = reference()
            if login is None or login._token != token:
                return
            try:
                pause = login._renew(token) / 2
            except RootKeyError:
                pause = min(pause, _RENEWAL_RETRY)
            del login


def _lease(answer: Answer) -> float:
    """The seconds within which to renew. 0 if Vault will not: the token may work all the same."""
    auth = answer.body.get("auth") or {}
    return float(auth["lease_duration"]) if auth.get("renewable") else 0
