"""Carries out CREATE TABLE AS, INSERT and DELETE: DuckDB finds the rows, and the table's format writes the files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyRelation

from proxy.catalog import Table, TableName
from proxy.engines import STAGED, Query
from proxy.engines.duckdb.binding import Bound, bind
from proxy.engines.duckdb.parameters import Argument
from proxy.engines.duckdb.runner import BATCH_ROWS
from proxy.engines.duckdb.spelled import Spelled
from proxy.engines.duckdb.template import Template
from proxy.engines.encoding.rows import Rows
from proxy.engines.lake.change import Change
from proxy.engines.lake.failures import writing
from proxy.engines.lake.fields import sql_type
from proxy.engines.lake.results import stored_type
from proxy.engines.lake.runner import LakeRunner
from proxy.engines.lake.tables import Part, Selection
from proxy.engines.lake.views import LOCATED
from proxy.reads import Read
from proxy.wire.backend import Field

_SURVIVORS = "govern_survivors"


class LakeWriter(LakeRunner):
    """The transaction's change is replaced only once a statement has succeeded."""

    def create(self, query: Query, name: TableName) -> int:
        with self._translating():
            bound = self._query(query)
            with writing(name):
                columns = pa.schema(zip(bound.names, map(stored_type, bound.types), strict=True))
                change = self._transaction.creating(name, columns)
            casts = [f"CAST(#{at} AS {sql_type(each.type)})" for at, each in enumerate(change.table.fields, 1)]
            return self._append(change, bound.projected(casts).relation)

    def insert(self, query: Query, name: TableName) -> int:
        with self._translating():
            change = self._target(query, name, STAGED)
            self._statement(query).run()
            return self._append_staged(change)

    def insert_returning(self, query: Query, name: TableName) -> tuple[tuple[Field, ...], Rows]:
        with self._translating():
            change = self._target(query, name, STAGED)
            statement = self._statement(query)
            fields, expressions = self._lay_out(Template(query.sql), query, *statement.columns())
            returned = statement.run_returning()
            self._append_staged(change)
            self._batches = returned.project(", ".join(expressions)).to_arrow_reader(BATCH_ROWS)
            return fields, self._read(self._batches)

    def delete(self, query: Query, name: TableName) -> int:
        with self._translating():
            change = self._target(query, name, LOCATED)
            places = self._query(query).relation.to_arrow_reader(BATCH_ROWS).read_all().rename_columns(["file", "row"])
            doomed = places.group_by("file").aggregate([("row", "distinct")]).sort_by("file")
            if not doomed:
                return 0
            scanned = self._views.scan_of(LOCATED).parts
            pairs = zip(doomed["file"].to_pylist(), doomed["row_distinct"], strict=True)
            parts = [_without(scanned[number], rows.values) for number, rows in pairs]
            self._views.of_files(Read(_SURVIVORS, _planned(query, LOCATED)), change.table.fields, Selection(parts, 0))
            self._append(
                change.removing(part.file for part in parts), self._handle().sql(f"FROM temp.main.{_SURVIVORS}")
            )
            return int(pc.sum(pc.list_value_length(doomed["row_distinct"])).as_py())

    def _target(self, query: Query, name: TableName, view: str) -> Change:
        with writing(name):
            return self._transaction.changing(_planned(query, view), removing=view == LOCATED)

    def _query(self, query: Query) -> Bound:
        template = Template(query.sql)
        return self._with_arguments(template, query, partial(bind, self._handle(), template))

    def _statement(self, query: Query) -> Spelled:
        template = Template(query.sql)

        def spelled(arguments: Sequence[Argument]) -> Spelled:
            statement = Spelled(self._handle(), template, arguments)
            statement.columns()  # fails if an untyped value will not do as a literal
            return statement

        return self._with_arguments(template, query, spelled)

    def _append_staged(self, change: Change) -> int:
        count = self._append(change, self._handle().sql(f"FROM temp.main.{STAGED}"))
        self._handle().execute(f"DROP TABLE temp.main.{STAGED}")
        return count

    def _append(self, change: Change, rows: DuckDBPyRelation) -> int:
        self._batches = rows.to_arrow_reader(BATCH_ROWS)
        with writing(change.table.name):
            self._transaction.change, count = change.appending(self._translated(self._batches))
        self.finish()
        return count

    def _translated(self, batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        with self._translating():
            yield from iter(partial(next, batches, None), None)


def _planned(query: Query, view: str) -> Table:
    return next(read.table for read in query.reads if read.view == view)


def _without(part: Part, rows: pa.Array) -> Part:
    return part._replace(deleted=rows if part.deleted is None else pa.concat_arrays([part.deleted, rows]))
