"""Bearer keys for the HTTP API. A key is 256 random bits, so a plain hash of it is safe to keep."""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, insert, select, update

from govern.state.database import Database, storable
from govern.state.schema import api_keys

_KEY = re.compile(r"gk1_([0-9a-f]{12})_[\w-]{43}", re.ASCII)


@dataclass(frozen=True)
class ApiKey:
    """Times are seconds since 1970."""

    id: str
    user: str
    verbs: tuple[str, ...]
    issued: int
    expires: int | None
    revoked: int | None

    @property
    def status(self) -> str:
        return "revoked" if self.revoked else "expired" if self.expires and self.expires <= time.time() else "active"


class ApiKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, user: str, verbs: Iterable[str], expires: int | None) -> tuple[ApiKey, str]:
        """With the key itself, which cannot be had again."""
        key = ApiKey(secrets.token_hex(6), user, tuple(verbs), int(time.time()), expires, None)
        secret = f"gk1_{key.id}_{secrets.token_urlsafe(32)}"
        row = key.id, user, _digest(secret), " ".join(key.verbs), key.issued, expires, None
        with self._database.writing(api_keys) as connection:
            connection.execute(insert(api_keys).values(row))
        return key, secret

    def all(self) -> list[ApiKey]:
        with self._database.reading() as connection:
            return list(map(_key, connection.execute(select(api_keys).order_by(api_keys.c.issued, api_keys.c.id))))

    def revoke(self, key_id: str) -> ApiKey | None:
        is_it = api_keys.c.id == storable(key_id)
        with self._database.writing(api_keys) as connection:
            connection.execute(
                update(api_keys).where(is_it, api_keys.c.revoked.is_(None)).values(revoked=int(time.time()))
            )
            row = connection.execute(select(api_keys).where(is_it)).first()
        return _key(row) if row else None

    def find(self, secret: str) -> ApiKey | None:
        """Whatever its status."""
        if not (parts := _KEY.fullmatch(secret)):
            return None
        with self._database.reading() as connection:
            row = connection.execute(select(api_keys).where(api_keys.c.id == parts[1])).first()
        return _key(row) if row and hmac.compare_digest(row.digest, _digest(secret)) else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _key(row: Row[Any]) -> ApiKey:
    return ApiKey(row.id, row.user_name, tuple(row.verbs.split()), row.issued, row.expires, row.revoked)
