"""Runs a lake's statements on one DuckDB connection. All but `interrupt` blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import duckdb

from proxy.catalog import Catalog
from proxy.engines import Description, Query
from proxy.engines.duckdb.binding import bind
from proxy.engines.duckdb.failures import translate
from proxy.engines.duckdb.inference import infer_types
from proxy.engines.duckdb.parameters import Argument
from proxy.engines.duckdb.runner import Runner, declared_types
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.duckdb.template import Template
from proxy.engines.lake.outline import Outline
from proxy.engines.lake.store import LakeStore
from proxy.engines.lake.transaction import LakeTransaction
from proxy.engines.lake.views import Views
from proxy.errors import SqlError
from proxy.reads import Read

_T = TypeVar("_T")


class LakeRunner(Runner):
    _has_fixed_schema = False

    def __init__(self, snapshot: Snapshot, zone: str, transaction: LakeTransaction, outline: Outline) -> None:
        super().__init__(snapshot, zone)
        self._transaction, self._outline = transaction, outline

    def under(self, expected: Catalog | None, step: Callable[[], _T]) -> _T:
        """Each table is compared with the planned one as it is read, so that a change to another fails nothing."""
        return step()

    def describe_reading(self, sql: str, declared: tuple[int, ...], reads: Sequence[Read]) -> Description:
        with self._translating():
            self._views.outline(reads)
            declared = self._with_moments(sql, declared, reads)
        return self.describe(sql, declared)

    @cached_property
    def _views(self) -> Views:
        store = self.snapshot.instance.store
        assert isinstance(store, LakeStore)
        return Views(self._handle(), self._transaction, store.addresses)

    def _offer_kept(self, sql: str) -> None:
        self._outline.update_for(sql, self.snapshot)
        super()._offer_kept(sql)

    def _with_arguments(self, template: Template, query: Query, attempt: Callable[[list[Argument]], _T]) -> _T:
        """Files are chosen by the very arguments that the statement gets."""

        def with_views(arguments: list[Argument]) -> _T:
            self._views.fill(query.reads, partial(self._evaluate, arguments))
            return attempt(arguments)

        if not self._views.have_columns_of(query.reads):
            self._described_types.cache_clear()
            if not all(declared_types(template, query)):
                self._views.outline(query.reads)
        return super()._with_arguments(template, query, with_views)

    def _evaluate(self, arguments: Sequence[Argument], expressions: Sequence[str]) -> Sequence[Any]:
        try:
            [row] = bind(self._handle(), Template(f"SELECT {', '.join(expressions)}"), arguments).relation.fetchall()
        except duckdb.Error as error:
            raise translate(error, None) from None
        except SqlError as error:
            error.offset = None  # it is no place in the statement
            raise
        return row

    def _with_moments(self, sql: str, declared: tuple[int, ...], reads: Sequence[Read]) -> tuple[int, ...]:
        """A parameter in AT (...) is not in the statement's text."""
        moments = [read.moment for read in reads if read.moment]
        casts = [f"CAST({each.value} AS {'BIGINT' if each.is_version else 'TIMESTAMPTZ'})" for each in moments]
        template = Template(f"SELECT {', '.join(casts)}")
        if not template.count:
            return declared
        known = declared_types(template, Query(sql, declared))
        inferred = infer_types(self._handle(), template, known)
        return tuple(inferred[at] if at + 1 in template.numbers else type_id for at, type_id in enumerate(known))
