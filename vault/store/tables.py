"""Every question to the store and every change to it, each for a whole batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import add
from typing import Any, Literal

import orjson
from sqlalchemy import Column, Connection, Table, func, select, tuple_

from vault.store import buckets, schema
from vault.store.backends import Backend

DIGEST_LENGTH = 20
_Values = Callable[[list[Any]], list[Any]]

_NUMBER = "CAST(value AS bigint)"
_IDS = f"(SELECT {_NUMBER} FROM {{}})"
_IS_SUBJECT = f"subject_bucket = {_NUMBER} AND subject = key"
_IS_DIGEST = f"claim_bucket BETWEEN {_NUMBER} AND {_NUMBER} + {(1 << buckets.HOLDER_BITS) - 1} AND digest = key"
_IS_CLAIM = f"claim_bucket = {_NUMBER} AND digest || holder = key"
_IS_TOKEN = f"token_bucket = {_NUMBER} AND token = key"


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
        """Rows come without their buckets. Replacing changes only the last column of the rest."""
        if not rows:
            return 0
        key, last = _own_columns(table)[0].name, _own_columns(table)[-1].name
        clauses = {
            "keep": "ON CONFLICT DO NOTHING",
            "replace": f"ON CONFLICT ({key}) DO UPDATE SET {last} = excluded.{last}",
        }
        return self._backend.insert(self._connection, table, _with_buckets(table, rows), clauses.get(on_conflict, ""))

    def count(self, table: Table) -> int:
        return self._connection.execute(select(func.count()).select_from(table)).scalar_one()

    def page(self, table: Table, after: Sequence[Any] | None, size: int) -> list[tuple[Any, ...]]:
        """The rows that follow this one, in the order of the primary key, whose columns come first."""
        key = list(table.primary_key)
        query = select(*_own_columns(table)).order_by(*key).limit(size)
        found = self._connection.execute(query.where(tuple_(*key) > tuple(after[: len(key)])) if after else query)
        return list(map(tuple, found))

    def pages(self, table: Table, size: int) -> Iterator[list[tuple[Any, ...]]]:
        after = None
        while rows := self.page(table, after, size):
            yield rows
            after = rows[-1]

    def last_key_id(self) -> int:
        lasts = (f"(SELECT max(id) FROM {table.name})" for table in (schema.keys, schema.shredded_keys))
        return max(filter(None, self._connection.exec_driver_sql(f"SELECT {', '.join(lasts)}").one()), default=0)

    def key_ids(self, subjects: Sequence[str]) -> list[int | None]:
        return self._each(f"SELECT id FROM vault_keys WHERE {_IS_SUBJECT} LIMIT 1", subjects, buckets.of_subjects)

    def wrapped_keys(self, key_ids: Sequence[int]) -> list[str | None]:
        return self._each(f"SELECT wrapped FROM vault_keys WHERE id = {_NUMBER}", key_ids)

    def tokens(self, digests: Sequence[str | None]) -> list[str | None]:
        return self._each(f"SELECT token FROM vault_holdings WHERE {_IS_DIGEST} LIMIT 1", digests, buckets.of_digests)

    def held_tokens(self, claims: Sequence[str | None]) -> list[str | None]:
        """A claim is a value's digest followed by its holder's."""
        return self._each(f"SELECT token FROM vault_holdings WHERE {_IS_CLAIM} LIMIT 1", claims, buckets.of_claims)

    def sealed_values(self, tokens: Sequence[str | None]) -> list[str | None]:
        return self._each(f"SELECT sealed FROM vault_holdings WHERE {_IS_TOKEN} LIMIT 1", tokens, buckets.of_tokens)

    def shredded_tokens(self, tokens: Sequence[str]) -> set[str]:
        return set(self._each("SELECT token FROM vault_shredded_tokens WHERE token = key", tokens)) - {None}

    def shredded_keys(self, key_ids: Sequence[int]) -> set[int]:
        return set(self._each(f"SELECT id FROM vault_shredded_keys WHERE id = {_NUMBER}", key_ids)) - {None}

    def keys_of(self, subjects: Iterable[str]) -> list[tuple[str, int]]:
        query = f"SELECT subject, k.id FROM {{}} CROSS JOIN vault_keys k WHERE {_IS_SUBJECT}"
        return self._rows(query, subjects, buckets.of_subjects)

    def holders(self, digests: Iterable[str]) -> list[tuple[str, int, str, str]]:
        """Each digest with a key that holds it, and that key's tag and subject."""
        tag = "(SELECT k.tag FROM vault_keys k WHERE k.id = key_id)"
        query = f"SELECT digest, key_id, {tag}, holder FROM {{}} CROSS JOIN vault_holdings WHERE {_IS_DIGEST}"
        return self._rows(query, digests, buckets.of_digests)

    def held_by(self, key_ids: Iterable[int]) -> list[tuple[str, str, str]]:
        return self._rows(f"SELECT digest, tag, token FROM vault_holdings WHERE key_id IN {_IDS}", key_ids)

    def destroy(self, key_ids: Sequence[int]) -> int:
        """Notes the keys as shredded, and tells how many of them were still there."""
        self.add(schema.shredded_keys, [(each,) for each in key_ids], "keep")
        self.add(schema.shredded_tokens, [(token,) for _, _, token in self.held_by(key_ids)], "keep")
        self._rows(f"DELETE FROM vault_holdings WHERE key_id IN {_IDS} RETURNING 1", key_ids)
        return len(self._rows(f"DELETE FROM vault_keys WHERE id IN {_IDS} RETURNING 1", key_ids))

    def _each(self, subquery: str, items: Sequence[Any], values: _Values = list) -> list[Any]:
        """One answer for each item, in order; None where there is none, or the item is None."""
        if not (asked := _asking(items, values)):
            return [None] * len(items)
        sql = f"SELECT {self._backend.gathered.format(f'({subquery})')} FROM {self._backend.items}"
        answers: list[Any] = orjson.loads(self._connection.exec_driver_sql(sql, (_json(asked),)).scalar_one())
        return answers if len(answers) == len(items) else list(map(dict(zip(asked, answers, strict=True)).get, items))

    def _rows(self, statement: str, items: Iterable[Any], values: _Values = list) -> list[Any]:
        sql = statement.format(self._backend.items)
        return list(map(tuple, self._connection.exec_driver_sql(sql, (_json(_asking(items, values)),))))


def _asking(items: Iterable[Any], values: _Values) -> dict[Any, Any]:
    """In SQL, each distinct item is `key`, and what `values` makes of it is `value`."""
    present = list(filter(None, items))
    return dict(zip(present, values(present), strict=True))


def _json(asked: dict[Any, Any]) -> str:
    return orjson.dumps(asked, option=orjson.OPT_NON_STR_KEYS if isinstance(next(iter(asked), ""), int) else 0).decode()


def _own_columns(table: Table) -> list[Column[Any]]:
    return [column for column in table.columns if not column.name.endswith("_bucket")]


def _with_buckets(table: Table, rows: Sequence[tuple[Any, ...]]) -> Sequence[tuple[Any, ...]]:
    columns = dict(zip(table.columns.keys(), zip(*rows, strict=True), strict=False))
    if table is schema.keys:
        added = [buckets.of_subjects(columns["subject"])]
    elif table is schema.holdings:
        added = [buckets.of_claims(map(add, columns["digest"], columns["holder"])), buckets.of_tokens(columns["token"])]
    else:
        return rows
    return list(zip(*columns.values(), *added, strict=True))
