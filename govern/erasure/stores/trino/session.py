"""Runs erasure's statements on Trino, and words their failures. Trino's own messages may quote any value."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from govern.erasure.stores import StoreFailure
from govern.state.leases import confirm_lease
from proxy.catalog import TableName
from proxy.engines.duckdb.quoting import string
from proxy.engines.trino.address import Address
from proxy.engines.trino.client import Client, TrinoFailure, Unreachable
from proxy.engines.trino.staging import drop_stages
from proxy.engines.trino.types import TrinoType, from_signature
from proxy.sql.grammar.writer import quote_name

TOO_MANY_PARTITIONS = "ICEBERG_TOO_MANY_OPEN_PARTITIONS"
_ATTEMPTS = 5
_CONFLICTS = ("ICEBERG_COMMIT_ERROR", "TRANSACTION_CONFLICT")
_CAUSES = {
    "TABLE_NOT_FOUND": "a table that it needs is not there",
    "COLUMN_NOT_FOUND": "a column that it needs is not there; run the request again",
    "MISSING_SCHEMA_NAME": "its query names a table without a schema; write the name in full",
    "FUNCTION_NOT_FOUND": "a function that it needs does not exist",
    "PERMISSION_DENIED": "the source's user lacks the right; grant it in Trino's access control",
    "NOT_SUPPORTED": "its connector does not support that statement",
    "CONSTRAINT_VIOLATION": "a column that cannot be NULL would be",
    "INVALID_CAST_ARGUMENT": "a value does not fit its type",
    "QUERY_TEXT_TOO_LARGE": "the cluster's query.max-length is below its default of a million characters; raise it",
    TOO_MANY_PARTITIONS: "it writes to too many partitions at once; raise iceberg.max-partitions-per-writer",
    **dict.fromkeys(_CONFLICTS, "its commit failed; pause other writers, and check the catalog"),
}
_SIGNS = {  # in Trino's messages, where the error's name says too little
    "at least format version 2": "it is in version 1 of Iceberg; set its property format_version to 2",
    "Partitioning by nested field": "it is partitioned by a field of a struct; change its partitioning",
    "GC is disabled": "its property gc.enabled says that others may use its files; set it to true if none does",
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86_400}


class Page(NamedTuple):
    types: list[TrinoType]
    rows: list[list[Any]]  # as JSON has them


class Session:
    def __init__(self, address: Address) -> None:
        self.catalog, self._client = address.catalog, Client(address)
        self.abandoned: list[str] = []  # queries that are sure not to commit; their files' names start with their ids

    def name(self, table: TableName, suffix: str = "") -> str:
        """`suffix` names one of its metadata tables, as "$files" does."""
        return ".".join(map(quote_name, (self.catalog, table.schema, table.name + suffix)))

    def pages(self, sql: str) -> Iterator[Page]:
        """At least one. Dropping the iterator cancels the query."""
        with self._client.statement(sql) as statement:
            while not statement.is_over:
                rows = statement.next_page()
                yield Page([from_signature(each["typeSignature"]) for each in statement.columns], rows)

    def rows(self, sql: str) -> list[list[Any]]:
        return [row for page in self.pages(sql) for row in page.rows]

    def minimum_retention(self, procedure: str) -> timedelta:
        """The administrator's guard. Any session could lower it for itself, and Govern's does not."""
        text = self._retentions.get(f"{self.catalog}.{procedure}_min_retention", "0s")
        unit = text.lstrip("0123456789. ")
        return timedelta(seconds=float(text.removesuffix(unit)) * _SECONDS[unit])

    def write(self, sql: str, *, is_repeatable: bool = True, schema: str | None = None) -> None:
        """Runs it again if another writer's commit comes first."""
        for attempt in range(1, _ATTEMPTS + 1):
            confirm_lease()
            try:
                self._client.execute(sql, schema=schema)
            except TrinoFailure as failure:
                if failure.name not in _CONFLICTS or not is_repeatable or attempt == _ATTEMPTS:
                    raise
                time.sleep(secrets.randbelow(200 * attempt) / 1000)
            else:
                return

    def drop_stages(self) -> None:
        """A governed write's rows wait in a table that no catalog of Govern's lists, and a crash leaves it there."""
        confirm_lease()
        with reporting("drop the tables in which writes are staged"):
            drop_stages(self._client)

    def close(self) -> None:
        self._client.close()

    @cached_property
    def _retentions(self) -> dict[str, str]:
        listed = f"SHOW SESSION LIKE {string(f'{self.catalog}.%_min_retention')}"
        return {name: value for name, value, *_ in self.rows(listed)}


@contextmanager
def reporting(attempt: str) -> Iterator[None]:
    """`attempt` is, for example, "read main.customer"."""
    try:
        yield
    except Unreachable as failure:
        raise StoreFailure(f"Govern could not {attempt}: {failure}") from None
    except TrinoFailure as failure:
        name = failure.name if re.fullmatch(r"[A-Z0-9_]+", failure.name) else "an error"
        known = next((text for sign, text in _SIGNS.items() if sign in failure.message), _CAUSES.get(name))
        raise StoreFailure(f"Trino could not {attempt}: {known or f'it failed with {name}; see its log'}") from None
