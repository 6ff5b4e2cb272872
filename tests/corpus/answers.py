"""What a statement gave, in one form for every engine: names, type OIDs and rows, or a failure."""

from dataclasses import dataclass, field

import duckdb
import psycopg

FLOATS = {psycopg.postgres.types[name].oid for name in ("float4", "float8")}
# From the table of types in docs/duckdb.md.
SENT_AS = {
    "BOOLEAN": "bool",
    "TINYINT": "int2",
    "SMALLINT": "int2",
    "INTEGER": "int4",
    "BIGINT": "int8",
    "HUGEINT": "numeric",
    "DECIMAL": "numeric",
    "FLOAT": "float4",
    "DOUBLE": "float8",
    "VARCHAR": "text",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
}
SQLSTATES = {duckdb.ConversionException: "22P02", duckdb.OutOfRangeException: "22003"}


@dataclass(frozen=True)
class Answer:
    """A cell is None, a float, or its text, so that a decimal's scale and a char's padding count."""

    names: list = field(default_factory=list)
    types: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    sqlstate: str | None = None
    message: str = field(default="", compare=False)

    @property
    def has_content(self):
        """An aggregate over no rows still gives a row, of NULLs and zeros."""
        return any(cell not in (None, "0") for row in self.rows for cell in row)


def ask(connection, sql, parameters=None):
    if isinstance(connection, psycopg.Connection):
        return _ask_over_the_wire(connection, sql, parameters)
    return _ask_duckdb(connection, sql, parameters)


def _ask_over_the_wire(connection, sql, parameters):
    try:
        result = psycopg.RawCursor(connection).execute(sql, parameters).pgresult
    except psycopg.Error as error:
        if error.sqlstate is None:
            raise
        return Answer(sqlstate=error.sqlstate, message=str(error))
    places = range(result.nfields)
    types = [result.ftype(place) for place in places]
    readers = [float if oid in FLOATS else bytes.decode for oid in types]
    rows = [_read(readers, [result.get_value(row, place) for place in places]) for row in range(result.ntuples)]
    return Answer([result.fname(place).decode() for place in places], types, rows)


def _ask_duckdb(connection, sql, parameters):
    try:
        rows = connection.execute(sql, parameters).fetchall()
    except duckdb.Error as error:
        return Answer(sqlstate=SQLSTATES.get(type(error), type(error).__name__), message=str(error))
    columns = connection.description
    types = [psycopg.postgres.types[SENT_AS[str(column[1]).partition("(")[0]]].oid for column in columns]
    readers = [float if oid in FLOATS else str for oid in types]
    return Answer([column[0] for column in columns], types, [_read(readers, row) for row in rows])


def _read(readers, cells):
    return tuple(None if cell is None else read(cell) for read, cell in zip(readers, cells, strict=True))
