"""Keeps a copy of each key in a PostgreSQL state, wrapped by the root key, so that a replica needs no other secret."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

import orjson
from sqlalchemy import Connection, inspect, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.schema import wrapped_keys
from vault.errors import RootKeyError
from vault.providers import KeyProvider
from vault.store import schema as vault_schema


class Escrow:
    """Each connection must hold the lock of `key_fingerprints`, which a rotation takes before it retires a version."""

    def __init__(self, database: Database, open_provider: Callable[[], KeyProvider]) -> None:
        self._database, self._open_provider = database, open_provider

    @cached_property
    def provider(self) -> KeyProvider:
        return self._open_provider()

    def deposit(self, connection: Connection, keys: Mapping[str, bytes]) -> None:
        """Under the newest version. Raises unless the root key is the one that the state already depends on."""
        witness = _witness(connection)
        with _reporting():
            if witness is None:
                self.provider.prepare()
            wrapped = self.provider.wrap(list(keys.values()))
            if witness is not None:
                self.provider.unwrap([witness])
        self._database.insert(connection, wrapped_keys, orjson.dumps(list(zip(keys, wrapped, strict=True))), "replace")

    def withdraw(self, connection: Connection, name: str) -> bytes | None:
        wrapped = connection.scalar(select(wrapped_keys.c.wrapped).where(wrapped_keys.c.name == name))
        with _reporting():
            return self.provider.unwrap([wrapped])[0] if wrapped else None


def _witness(connection: Connection) -> str | None:
    """Something that the state's root key has wrapped. The vault has the last word, as it may have been restored."""
    facts, found = vault_schema.facts, None
    if inspect(connection).has_table(facts.name):
        found = connection.scalar(select(facts.c.content).where(facts.c.name == "index_key"))
    witness: str | None = found or connection.scalar(select(wrapped_keys.c.wrapped).limit(1))
    return witness


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except RootKeyError as error:
        raise GovernError(f"every process on a PostgreSQL state needs that state's root key: {error}") from None
