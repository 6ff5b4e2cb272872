"""Runs statements on one DuckDB connection, one at a time. All but `interrupt` blocks."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import duckdb
import pyarrow as pa
from cachetools import LRUCache
from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from proxy.catalog import Catalog
from proxy.engines import Description, Query
from proxy.engines.duckdb.binding import Bound, bind, sample_columns
from proxy.engines.duckdb.failures import is_fatal, translate
from proxy.engines.duckdb.inference import infer_types, with_temporal_types
from proxy.engines.duckdb.keeping import offer
from proxy.engines.duckdb.parameters import Argument, read_argument
from proxy.engines.duckdb.snapshot import Snapshot
from proxy.engines.duckdb.template import Template
from proxy.engines.encoding.codecs import Codec, codec_for
from proxy.engines.encoding.rows import Rows, encode_rows
from proxy.errors import SchemaChanged, SqlError
from proxy.wire.backend import Field, each_format

BATCH_ROWS = 16384
_UNKNOWN = 705
_LONGEST_KEPT = 1 << 15  # a bound statement holds its whole tree, and each connection keeps its own

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class _Ready(NamedTuple):
    """A statement that only has to be run."""

    bound: Bound
    fields: tuple[Field, ...]
    columns: list[tuple[Codec, bool]]


class Runner:
    _has_fixed_schema = True  # so that a statement's columns are the same each time

    def __init__(self, snapshot: Snapshot, zone: str) -> None:
        self.snapshot = snapshot
        self.zone = zone
        self._connection: DuckDBPyConnection | None = None
        self._interrupting = threading.Lock()  # keeps an interrupt off a connection that is being closed
        self._batches: pa.RecordBatchReader | None = None
        self._columns: list[tuple[Codec, bool]] = []
        self._bound: Bound | None = None
        self._described_types = lru_cache(64)(self._sample_types)
        self._recent: LRUCache[tuple[str, tuple[int, ...]], _Ready] = LRUCache(32)

    @property
    def streaming(self) -> bool:
        return self._batches is not None

    def under(self, expected: Catalog | None, step: Callable[[], _T]) -> _T:
        """Takes the step, unless the catalog is another than the expected one."""
        if expected and expected is not self.snapshot.catalog:
            raise SchemaChanged()
        return step()

    def describe(self, sql: str, declared: tuple[int, ...]) -> Description:
        with self._translating():
            self._offer_kept(sql)
            template = Template(sql)
            types = infer_types(self._handle(), template, _known(declared, template.count))
            return Description(types, _fields(*sample_columns(self._handle(), template, types), exact=not types))

    def start(self, query: Query) -> tuple[tuple[Field, ...], Rows]:
        """DuckDB binds a statement to give its columns, and again to run it. A repeated one skips the first."""
        with self._translating():
            self._offer_kept(query.sql)
            key = query.sql, tuple(query.result_formats)
            may_repeat = self._has_fixed_schema and not (query.parameters or query.parameter_types)
            ready = (self._recent.pop(key, None) if may_repeat else None) or self._make_ready(query)
            self._bound, fields, self._columns = ready
            self._batches = ready.bound.relation.to_arrow_reader(BATCH_ROWS)
            rows = self._read(self._batches)
            if may_repeat and len(query.sql) <= _LONGEST_KEPT and ready.bound.can_run_again:
                self._recent[key] = ready
            return fields, rows

    def next_rows(self) -> Rows:
        with self._translating():
            return self._read(self._batches)

    def interrupt(self) -> None:
        with self._interrupting:
            if self._connection:
                self._connection.interrupt()

    def finish(self) -> None:
        if self._batches is not None:
            self._batches.close()
        self._batches = self._bound = None

    def close(self) -> None:
        self.finish()
        self._recent.clear()
        with self._interrupting:
            handle, self._connection = self._connection, None
        if handle:
            self.snapshot.instance.disconnect(handle)

    def _handle(self) -> DuckDBPyConnection:
        if not self._connection:
            self._connection = self.snapshot.instance.connect(self.zone)
        return self._connection

    def _make_ready(self, query: Query) -> _Ready:
        template = Template(query.sql)
        bound = self._with_arguments(template, query, partial(bind, self._handle(), template))
        fields, expressions = self._lay_out(template, query, bound.names, bound.types)
        return _Ready(bound.projected(expressions), fields, self._columns)

    def _offer_kept(self, sql: str) -> None:
        offer(self._handle(), sql, self.snapshot)

    def _with_arguments(self, template: Template, query: Query, attempt: Callable[[list[Argument]], _T]) -> _T:
        """An untyped value is a string literal. Where that cannot be, as in `= ANY($1)`, its type is inferred."""
        declared = with_temporal_types(self._handle(), template, declared_types(template, query), query.parameters)
        formats = each_format(query.parameter_formats, len(query.parameters))

        def arguments(types: Sequence[int]) -> list[Argument]:
            return list(map(read_argument, query.parameters, types, formats))

        untyped = [each for type_id, *each in zip(declared, formats, query.parameters, strict=False) if not type_id]
        # A value in braces may be an array, which DuckDB would not read.
        if not any(binary or (isinstance(value, bytes) and value.startswith(b"{")) for binary, value in untyped):
            try:
                return attempt(arguments(declared))
            except SqlError as error:
                if all(declared) or not error.sqlstate.startswith("42"):
                    raise
        return attempt(arguments(infer_types(self._handle(), template, declared)))

    def _lay_out(
        self, template: Template, query: Query, names: list[str], found: list[DuckDBPyType]
    ) -> tuple[tuple[Field, ...], list[str]]:
        """Chooses the codecs. Gives the result's fields, and the expressions that bring its columns to them."""
        declared = declared_types(template, query)
        types = self._promised_types(template, declared, found)
        formats = each_format(query.result_formats, len(types))
        self._columns = [(codec_for(each), bool(code)) for each, code in zip(types, formats, strict=True)]
        references = [f"#{place}" for place in range(1, len(types) + 1)]
        return _fields(names, types, exact=not declared), list(map(_export, references, found, types, self._columns))

    def _promised_types(
        self, template: Template, declared: tuple[int, ...], actual: list[DuckDBPyType]
    ) -> list[DuckDBPyType]:
        """DuckDB types a result by the parameters' values, a NULL above all; the client goes by the description."""
        described = self._described_types(template, declared) if template.count and all(declared) else []
        if len(described) != len(actual):
            return actual
        return [
            found if codec_for(found).type_id == codec_for(promised).type_id else _roomy(promised)
            for found, promised in zip(actual, described, strict=True)
        ]

    def _sample_types(self, template: Template, declared: tuple[int, ...]) -> list[DuckDBPyType]:
        try:
            return sample_columns(self._handle(), template, declared)[1]
        except SqlError:
            return []

    def _read(self, batches: pa.RecordBatchReader) -> Rows:
        batch = next(batches, None)
        # DuckDB fills every batch but the last. Looking ahead saves a small result a second trip to this thread.
        following = next(batches, None) if batch is not None and batch.num_rows < BATCH_ROWS else None
        if following is not None:
            batch = pa.concat_batches([batch, following])
        elif batch is None or batch.num_rows < BATCH_ROWS:
            self.finish()
        return encode_rows(batch, self._columns, last=not self.streaming)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """A failure inside the stream comes through Arrow, as one of its own exceptions."""
        try:
            yield
        except Exception as error:
            locate = self._bound.locate if self._bound else None
            failure = error if isinstance(error, SqlError) else translate(error, locate)
            if is_fatal(failure):
                self.snapshot.invalid = True
                _log.error("DuckDB failed (%s); the next statement gets a new instance", type(error).__name__)
            self.finish()
            raise self.snapshot.instance.store.for_caller(failure) from None


def declared_types(template: Template, query: Query) -> tuple[int, ...]:
    return _known(query.parameter_types, max(template.count, len(query.parameters)))


def _known(declared: tuple[int, ...], count: int) -> tuple[int, ...]:
    return tuple(0 if type_id == _UNKNOWN else type_id for type_id in declared) + (0,) * (count - len(declared))


def _roomy(promised: DuckDBPyType) -> DuckDBPyType:
    """A described decimal has the digits of a sample value, which are no promise."""
    return duckdb.decimal_type(38, 15) if promised.id == "decimal" else promised


def _export(reference: str, found: DuckDBPyType, promised: DuckDBPyType, column: tuple[Codec, bool]) -> str:
    """SQL that brings a column into the form that its codec reads."""
    codec, binary = column
    if found is promised:
        return codec.export(reference, binary)
    return codec.export(f"CAST({reference} AS {'VARCHAR' if promised.id == 'null' else promised})", binary)


def _fields(names: list[str], types: list[DuckDBPyType], *, exact: bool) -> tuple[Field, ...]:
    codecs = map(codec_for, types)
    return tuple(
        Field(name, codec.type_id, codec.size, codec.modifier if exact else -1)
        for name, codec in zip(names, codecs, strict=True)
    )
