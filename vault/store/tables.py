"""Every question to the store and every change to it, each for a whole batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import orjson
from sqlalchemy import Connection, Table, func, select, tuple_

from vault.store import schema
from vault.store.backends import Backend

DIGEST_LENGTH = 20


def _same(part: str, column: str, item: str = "value") -> str:
    return f"{part.format(column)} = {part.format(item)}"


_ID = "CAST(value AS bigint)"
_IDS = f"(SELECT {_ID} FROM {{}})"
_IS_SUBJECT = f"{_same(schema.DIGEST_PART, 'subject')} AND subject = value"
_IS_DIGEST = f"{_same(schema.DIGEST_PART, 'digest')} AND digest = value"
_IS_TOKEN = f"{_same(schema.TOKEN_PART, 'token')} AND token = value"
_HOLDER = _same(schema.HOLDER_PART, "holder", f"substr(value, {DIGEST_LENGTH + 1})")
_IS_CLAIM = f"{_same(schema.DIGEST_PART, 'digest')} AND {_HOLDER} AND digest || holder = value"


class Tables:
    def __init__(self, connection: Connection, backend: Backend) -> None:
        self._connection, self._backend = connection, backend

    def facts(self) -> dict[str, str]:
        return {row.name: row.content for row in self._connection.exec_driver_sql("SELECT * FROM vault_facts")}

    def note(self, facts: dict[str, str]) -> None:
        self.add(schema.facts, list(facts.items()), "replace")

    def add(
        self, table: Table, rows: Sequence[tuple[Any, ...]], on_conflict: Literal["fail", "keep", "replace"] = "fail"
    ) -> int:
        """Replacing changes a row's last column only."""
        key, last = table.columns.keys()[0], table.columns.keys()[-1]
        clauses = {
            "keep": "ON CONFLICT DO NOTHING",
            "replace": f"ON CONFLICT ({key}) DO UPDATE SET {last} = excluded.{last}",
        }
        return self._backend.insert(self._connection, table, rows, clauses.get(on_conflict, "")) if rows else 0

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
        return self._each(f"SELECT id FROM vault_keys WHERE {_IS_SUBJECT} LIMIT 1", subjects)

    def wrapped_keys(self, key_ids: Sequence[int]) -> list[str | None]:
        return self._each(f"SELECT wrapped FROM vault_keys WHERE id = {_ID}", key_ids)

    def tokens(self, digests: Sequence[str | None]) -> list[str | None]:
        return self._each(f"SELECT token FROM vault_holdings WHERE {_IS_DIGEST} LIMIT 1", digests)

    def held_tokens(self, claims: Sequence[str | None]) -> list[str | None]:
        """A claim is a value's digest followed by its holder's."""
        return self._each(f"SELECT token FROM vault_holdings WHERE {_IS_CLAIM} LIMIT 1", claims)

    def sealed_values(self, tokens: Sequence[str | None]) -> list[str | None]:
        return self._each(f"SELECT sealed FROM vault_holdings WHERE {_IS_TOKEN} LIMIT 1", tokens)

    def shredded_tokens(self, tokens: Sequence[str]) -> set[str]:
        return set(self._each("SELECT token FROM vault_shredded_tokens WHERE token = value", tokens)) - {None}

    def shredded_keys(self, key_ids: Sequence[int]) -> set[int]:
        return set(self._each(f"SELECT id FROM vault_shredded_keys WHERE id = {_ID}", key_ids)) - {None}

    def keys_of(self, subjects: Iterable[str]) -> list[tuple[str, int]]:
        return self._rows(f"SELECT subject, k.id FROM {{}} CROSS JOIN vault_keys k WHERE {_IS_SUBJECT}", subjects)

    def holders(self, digests: Iterable[str]) -> list[tuple[str, int, str, str]]:
        """Each digest with a key that holds it, and that key's tag and subject."""
        tag = "(SELECT k.tag FROM vault_keys k WHERE k.id = key_id)"
        return self._rows(
            f"SELECT digest, key_id, {tag}, holder FROM {{}} CROSS JOIN vault_holdings WHERE {_IS_DIGEST}", digests
        )

    def held_by(self, key_ids: Iterable[int]) -> list[tuple[str, str, str]]:
        return self._rows(f"SELECT digest, tag, token FROM vault_holdings WHERE key_id IN {_IDS}", key_ids)

    def destroy(self, key_ids: Sequence[int]) -> int:
        """Notes the keys as shredded, and tells how many of them were still there."""
        self.add(schema.shredded_keys, [(each,) for each in key_ids], "keep")
        self.add(schema.shredded_tokens, [(token,) for _, _, token in self.held_by(key_ids)], "keep")
        self._rows(f"DELETE FROM vault_holdings WHERE key_id IN {_IDS} RETURNING 1", key_ids)
        return len(self._rows(f"DELETE FROM vault_keys WHERE id IN {_IDS} RETURNING 1", key_ids))

    def _each(self, subquery: str, items: Sequence[object]) -> list[Any]:
        """One answer for each item, in order; None where there is none."""
        if not items:
            return []
        sql = f"SELECT {self._backend.gathered.format(f'({subquery})')} FROM {self._backend.items}"
        answers: list[Any] = orjson.loads(self._connection.exec_driver_sql(sql, (_json(items),)).scalar_one())
        return answers

    def _rows(self, statement: str, items: Iterable[object]) -> list[Any]:
        sql = statement.format(self._backend.items)
        return list(map(tuple, self._connection.exec_driver_sql(sql, (_json(list(items)),))))


def _json(items: Sequence[object]) -> str:
    return orjson.dumps(items).decode()
