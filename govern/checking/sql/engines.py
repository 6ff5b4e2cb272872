"""Asks an engine whether a query compiles. Nothing is ever run."""

from __future__ import annotations

import asyncio
import secrets
from dataclasses import replace
from typing import Protocol

from govern.checking.sql.binding import Trial, Unknowable
from govern.checking.sql.names import unknown_names
from govern.config import Config
from govern.snapshot import Snapshot
from govern.sources import open_engine
from proxy.engines import Connection
from proxy.errors import SqlError
from proxy.sql.context import Context

_OF_THE_STATEMENT = ("0A", "22", "3F", "42")  # the classes of SQLSTATE that are not about the server or the session


class Judge(Protocol):
    @property
    def limits(self) -> str | None:
        """What it cannot tell."""

    def fault(self, trial: Trial) -> str | None:
        """May raise Unknowable."""

    def close(self) -> None: ...


def open_judge(config: Config, snapshot: Snapshot, context: Context) -> Judge:
    if context.dialect.is_duckdb:
        from govern.checking.sql.empty_duckdb import EmptyDuckDB  # slow to import

        return EmptyDuckDB(context)
    if snapshot.is_live:
        return _LiveServer(config, context.source)
    return _AbsentServer(replace(context, admitted=frozenset(config.sources[context.source].functions)))


class _AbsentServer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.limits = (
            f"filters and SQL masks on {context.source} were checked for names and plain comparisons only;"
            f" with --live, {context.dialect.title} checks all their types"
        )

    def fault(self, trial: Trial) -> str | None:
        return next(unknown_names(trial, self._context), None)

    def close(self) -> None:
        pass


class _LiveServer:
    """It has the statement analysed, as for a prepared one. EXPLAIN could quote sampled values in an error."""

    limits = None

    def __init__(self, config: Config, source: str) -> None:
        self._engine = open_engine(config, source, secrets.token_bytes(32))  # nothing is hashed
        self._runner = asyncio.Runner()
        self._connection: Connection | None = None
        self._failure = ""

    def fault(self, trial: Trial) -> str | None:
        if not self._failure:
            try:
                return self._runner.run(self._describe(trial.query))
            except SqlError as error:
                self._failure = error.message
        raise Unknowable(self._failure)

    async def _describe(self, query: str) -> str | None:
        if not self._connection:
            self._connection = await self._engine.connect()
            await self._connection.configure("lock_timeout", "5s")
        try:
            await self._connection.describe(query, ())
        except SqlError as error:
            if error.sqlstate[:2] not in _OF_THE_STATEMENT:
                raise
            return error.message
        return None

    def close(self) -> None:
        with self._runner:
            if self._connection:
                self._runner.run(self._connection.close())
            self._runner.run(self._engine.close())
