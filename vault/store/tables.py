"""Every question to the store and every change to it, each for a whole batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import orjson
from sqlalchemy import Connection, Table, func, select, tuple_

from vault.store import schema
from vault.store.backends import Backend

Insert = Callable[[Connection, Table, bytes, Literal["fail", "keep", "replace"]], int]
DIGEST_LENGTH = 22

_ID = "CAST(value AS bigint)"


class Tables:
    def __init__(self, connection: Connection, backend: Backend, insert: Insert) -> None:
        self._connection, self._backend, self._insert = connection, backend, insert

    def facts(self) -> dict[str, str]:
        return dict(self._connection.exec_driver_sql("SELECT name, content FROM vault_facts").tuples().all())

    def note(self, facts: dict[str, str]) -> None:
        self.add(schema.facts, list(facts.items()), "replace")

    def add(self, table: Table, rows: Sequence[Any], on_conflict: Literal["fail", "keep", "replace"] = "fail") -> int:
        return self._insert(self._connection, table, orjson.dumps(rows), on_conflict) if rows else 0

    def count(self, table: Table) -> int:
        return self._connection.execute(select(func.count()).select_from(table)).scalar_one()

    def page(self, table: Table, after: Sequence[Any] | None, size: int) -> list[tuple[Any, ...]]:
        """The rows that follow this one, in the order of the primary key, whose columns come first."""
        key = list(table.primary_key)
        query = select(table).order_by(*key).limit(size)
        found = self._connection.execute(query.where(tuple_(*key) > tuple(after[: len(key)])) if after else query)
        return list(map(tuple, found))

    def pages(self, table: Table, size: int) -> Iterator[list[tuple[Any, ...]]]:
        after = None
        while rows := self.page(table, after, size):
            yield rows
            after = rows[-1]

    def key_ids(self, subjects: Sequence[str]) -> list[int | None]:
        return self._each("SELECT id FROM vault_keys WHERE subject = value LIMIT 1", subjects)

    def wrapped_keys(self, key_ids: Sequence[int]) -> list[str | None]:
        return self._each(f"SELECT wrapped FROM vault_keys WHERE id = {_ID}", key_ids)

    def tokens(self, digests: Sequence[str | None]) -> list[str | None]:
        return self._each("SELECT token FROM vault_holdings WHERE digest = value LIMIT 1", digests)

    def held_tokens(self, claims: Sequence[str | None]) -> list[str | None]:
        """A claim is a subject's digest followed by a value's. A join might start at the value,
        which a million subjects may share."""
        subject, digest = f"substr(value, 1, {DIGEST_LENGTH})", f"substr(value, {DIGEST_LENGTH + 1})"
        held = f"SELECT token FROM vault_holdings WHERE key_id = id AND digest = {digest}"
        return self._each(f"SELECT ({held}) FROM vault_keys WHERE subject = {subject} LIMIT 1", claims)

    def sealed_values(self, tokens: Sequence[str | None]) -> list[str | None]:
        return self._each("SELECT sealed FROM vault_holdings WHERE token = value LIMIT 1", tokens)

    def shredded_tokens(self, tokens: Sequence[str]) -> set[str]:
        return set(self._each("SELECT token FROM vault_shredded_tokens WHERE token = value", tokens)) - {None}

    def shredded_keys(self, key_ids: Sequence[int]) -> set[int]:
        return set(self._each(f"SELECT id FROM vault_shredded_keys WHERE id = {_ID}", key_ids)) - {None}

    def keys_of(self, subjects: Iterable[str]) -> list[tuple[str, int]]:
        return self._rows("SELECT subject, id FROM vault_keys WHERE subject IN ({})", "value", subjects)

    def holders(self, digests: Iterable[str]) -> list[tuple[str, int, str, str]]:
        """Each digest with a key that holds it, and that key's tag and subject."""
        joined = "vault_holdings JOIN vault_keys ON id = key_id"
        return self._rows(
            f"SELECT digest, id, vault_keys.tag, subject FROM {joined} WHERE digest IN ({{}})", "value", digests
        )

    def held_by(self, key_ids: Iterable[int]) -> list[tuple[str, str, str]]:
        return self._rows("SELECT digest, tag, token FROM vault_holdings WHERE key_id IN ({})", _ID, key_ids)

    def destroy(self, key_ids: Sequence[int]) -> int:
        """Notes the keys as shredded, and tells how many of them were still there."""
        self.add(schema.shredded_keys, [(each,) for each in key_ids], "keep")
        self.add(schema.shredded_tokens, [(token,) for _, _, token in self.held_by(key_ids)], "keep")
        self._rows("DELETE FROM vault_holdings WHERE key_id IN ({}) RETURNING 1", _ID, key_ids)
        return len(self._rows("DELETE FROM vault_keys WHERE id IN ({}) RETURNING 1", _ID, key_ids))

    def _each(self, subquery: str, items: Sequence[object]) -> list[Any]:
        """One answer for each item, in order; None where there is none."""
        if not items:
            return []
        sql = f"SELECT {self._backend.gathered.format(f'({subquery})')} FROM {self._backend.items}"
        answers: list[Any] = orjson.loads(self._connection.exec_driver_sql(sql, (_json(items),)).scalar_one())
        return answers

    def _rows(self, statement: str, item: str, items: Iterable[object]) -> list[Any]:
        sql = statement.format(f"SELECT {item} FROM {self._backend.items}")
        return list(map(tuple, self._connection.exec_driver_sql(sql, (_json(list(items)),))))


def _json(items: Sequence[object]) -> str:
    return orjson.dumps(items).decode()
