"""Runs statements in a workspace, where the file may change under them. All but `interrupt` blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from duckdb import DuckDBPyConnection

from proxy.catalog import Catalog, Column
from proxy.engines import CopyFormat, Query, Write
from proxy.engines.duckdb.copying.staging import Staging
from proxy.engines.duckdb.keeping import offer
from proxy.engines.duckdb.parameters import Argument
from proxy.engines.duckdb.runner import BATCH_ROWS, Runner, declared_types
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.duckdb.spelled import Spelled
from proxy.engines.duckdb.template import Template
from proxy.engines.duckdb.workspace import Workspace
from proxy.engines.encoding.rows import Rows
from proxy.errors import SchemaChanged, SqlError
from proxy.wire.backend import Field

_ROW_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")

_T = TypeVar("_T")


class WorkspaceRunner(Runner):
    """Without a workspace it has one of its own, and can serve one statement after another."""

    _has_fixed_schema = False

    def __init__(self, snapshot: Snapshot, zone: str, workspace: Workspace | None = None) -> None:
        super().__init__(snapshot, zone)
        self.is_borrowing = workspace is not None
        self.workspace = workspace or Workspace(snapshot.instance)
        self._has_begun = self._has_written = False

    def enter(self, expected: Catalog | None, mode: str) -> None:
        """Makes sure of a transaction whose catalog is the expected one. A reader's ends with its rows."""
        with self._translating():
            self._connection = self.workspace.handle(self.zone)
            if not self.workspace.base:
                self._has_begun = mode == "READ ONLY"
                self.workspace.begin(self.snapshot, mode)
            assert self.workspace.base
            if expected and self.workspace.view(self.workspace.base) is not expected:
                raise SchemaChanged()
            self._described_types.cache_clear()

    def under(self, expected: Catalog | None, step: Callable[[], _T]) -> _T:
        self.enter(expected, "READ ONLY")
        result = step()
        if not self.streaming:
            self.finish()
        return result

    def attempt(self, step: Callable[..., _T], *arguments: object) -> _T:
        with self._translating():
            return step(*arguments)

    def is_harmless(self, error: BaseException) -> bool:
        """Whether a write was turned down before it changed anything."""
        return isinstance(error, SqlError) and error.sqlstate.startswith(("42", "3F")) and not self._has_written

    def write(self, query: Query, what: Write) -> int:
        count = self._spell(Template(query.sql), query).run()
        self._has_written = True
        if what.verb not in _ROW_VERBS:
            self.workspace.note_schema_change(what.table)
        return count

    def write_returning(self, query: Query) -> tuple[tuple[Field, ...], Rows]:
        template = Template(query.sql)
        statement = self._spell(template, query)
        names, types = statement.columns()
        fields, expressions = self._lay_out(template, query, names, types)
        returned = statement.run_returning()
        self._has_written = True
        self._batches = returned.project(", ".join(expressions)).to_arrow_reader(BATCH_ROWS)
        return fields, self._read(self._batches)

    def stage(self, columns: Sequence[Column], options: CopyFormat) -> Staging:
        self.workspace.has_staged = self._has_written = True
        return Staging(self._handle(), columns, options)

    def finish(self) -> None:
        super().finish()
        if self._has_begun:
            self._has_begun = False
            self.workspace.rollback()

    def close(self) -> None:
        with self._interrupting:
            self._connection = None
        self.finish()
        if not self.is_borrowing:
            self.workspace.close()

    def _handle(self) -> DuckDBPyConnection:
        return self.workspace.handle()

    def _offer_kept(self, sql: str) -> None:
        offer(self._handle(), sql, None)

    def _spell(self, template: Template, query: Query) -> Spelled:
        is_typed = all(declared_types(template, query))
        return self._with_arguments(template, query, partial(self._spelled, template, is_typed))

    def _spelled(self, template: Template, is_typed: bool, arguments: Sequence[Argument]) -> Spelled:
        statement = Spelled(self._handle(), template, arguments)
        if not is_typed:
            statement.columns()  # fails, without ending the transaction, if a literal will not do
        return statement
