"""Keeps who is signed in, in the state, so that every server knows it and a logout ends it everywhere."""

from __future__ import annotations

import hmac
import secrets
import time
from base64 import urlsafe_b64encode
from typing import Literal

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import delete, insert, select, update

from govern.state import State
from govern.state.schema import console_sessions as rows

IDLE_SECONDS, LONGEST_SECONDS = 30 * 60, 12 * 3600
_RENEWAL_SECONDS = 60  # so that not every page writes to the state


class Session(BaseModel):
    version: Literal[1] = 1
    user: str
    way: Literal["password", "token"]
    basis: str = Field(repr=False)  # the verifier or the token. It is checked again for every page


def new_secret() -> str:
    return secrets.token_urlsafe(32)


class Sessions:
    """A row is found and opened only with the cookie's secret, which is not stored. Reading and writing block."""

    def __init__(self, state: State) -> None:
        self._database, self._key = state.database, state.key("login")

    def begin(self, session: Session) -> str:
        secret, now = new_secret(), int(time.time())
        body = self._cipher(secret).encrypt(session.model_dump_json().encode()).decode()
        with self._database.writing(rows) as connection:
            connection.execute(delete(rows).where(rows.c.expires <= now))
            connection.execute(insert(rows).values(digest=self._digest(secret), expires=now + IDLE_SECONDS, body=body))
        return secret

    def find(self, secret: str, *, renew: bool) -> Session | None:
        is_it, now = rows.c.digest == self._digest(secret), int(time.time())
        with self._database.reading() as connection:
            row = connection.execute(select(rows).where(is_it, rows.c.expires > now)).first()
        if not row:
            return None
        try:
            session = Session.model_validate_json(self._cipher(secret).decrypt(row.body, LONGEST_SECONDS))
        except (InvalidToken, ValidationError):  # too old, or of a later release
            return None
        if renew and row.expires < now + IDLE_SECONDS - _RENEWAL_SECONDS:
            with self._database.writing(rows) as connection:
                connection.execute(update(rows).where(is_it).values(expires=now + IDLE_SECONDS))
        return session

    def end(self, secret: str) -> None:
        with self._database.writing(rows) as connection:
            connection.execute(delete(rows).where(rows.c.digest == self._digest(secret)))

    def form_token(self, secret: str) -> str:
        """What a form must bring, to show that it was served to the browser with that cookie."""
        return self._derived(b"form", secret).hex()

    def _digest(self, secret: str) -> str:
        return self._derived(b"row", secret).hex()

    def _cipher(self, secret: str) -> Fernet:
        return Fernet(urlsafe_b64encode(self._derived(b"body", secret)))

    def _derived(self, use: bytes, secret: str) -> bytes:
        # 0xff occurs in no user's name, from which the same key makes a decoy's salt.
        return hmac.digest(self._key, b"\xffconsole %b %b" % (use, secret.encode()), "sha256")
