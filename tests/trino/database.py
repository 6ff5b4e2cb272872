"""A catalog of its own on the test server, filled with given tables and asked directly, as `tests.twin` needs it."""

import json
import re
from contextlib import suppress

import trino.dbapi
from psycopg.postgres import types
from trino.exceptions import TrinoQueryError, TrinoUserError
from trino.types import NamedRowTuple

from tests.trino.overlap import each_at_once
from tests.trino_server import unique
from tests.twin.answers import Answer, _plain
from tests.twin.engines import literal, quoted

_TYPES = {"text": "varchar", "float8": "double", "timestamptz": "timestamp(6) with time zone", "stage": "varchar"}
_TYPES |= {"timestamp": "timestamp(6)", "text[]": "array(varchar)"}
# The table of docs/trino.md.
_SENT_AS = {"boolean": "bool", "tinyint": "int2", "smallint": "int2", "integer": "int4", "bigint": "int8"}
_SENT_AS |= {"real": "float4", "double": "float8", "decimal": "numeric", "varbinary": "bytea", "row": "json"}
_SENT_AS |= {"map": "json", "timestamp with time zone": "timestamptz", "time with time zone": "timetz"}
_SENT_AS |= {name: name for name in ("json", "uuid", "date", "time", "timestamp")}


class TrinoDatabase:
    dialect, main_schema = "trino", "main"

    def __init__(self, server):
        self._server, self.catalog = server, unique("twin")
        server.sql(f"CREATE CATALOG {self.catalog} USING memory")

    def run(self, sql):
        return self._server.sql(sql, self.catalog, self.main_schema)

    def fill(self, tables, views):
        """A view over a table or column that is missing is missing too."""
        for schema in {self.main_schema, *(table.name.split(".")[0] for table in tables if "." in table.name)}:
            self.run(f"CREATE SCHEMA {schema}")
        each_at_once(self.run, [f"CREATE TABLE {it.name} AS {rows_sql(it.columns, it.rows)}" for it in tables])
        for name, query in views.items():
            with suppress(TrinoUserError):
                self.run(f"CREATE VIEW {name} AS {query}")

    def connect(self, schema=main_schema):
        where = {"catalog": self.catalog, "schema": schema, "timezone": "UTC"}
        return trino.dbapi.connect("127.0.0.1", self._server.port, "tests", legacy_prepared_statements=False, **where)

    def ask(self, sql, parameters=None, schema=main_schema):
        """On a connection of its own, so that several threads may ask."""
        if parameters:
            sql, parameters = re.sub(r"\$\d", "?", sql), [parameters[int(n) - 1] for n in re.findall(r"\$(\d)", sql)]
        try:
            with self.connect(schema) as connection:
                cursor = connection.cursor()
                rows = cursor.execute(sql, parameters).fetchall()
        except TrinoQueryError as error:
            return Answer(error=error.message)
        columns = cursor.description or ()
        return Answer([it.name for it in columns], [_wire_type(it.type_code) for it in columns], _plain(_named(rows)))

    def publish(self):
        return self._server.source(self.catalog, schema=self.main_schema)

    def close(self):
        self._server.sql(f"DROP CATALOG {self.catalog}")


def rows_sql(columns, rows):
    """A query with these rows. They travel as one JSON text, which Trino takes far faster than VALUES."""
    kinds = [_TYPES.get(kind, kind.replace("numeric", "decimal")) for kind in columns.values()]
    cells = [[_text(row[name]) for name in columns] for row in rows]
    items = (
        f"{_read(f'r[{at}]', kind)} AS {quoted(name)}"
        for at, (name, kind) in enumerate(zip(columns, kinds, strict=True), 1)
    )
    listed = f"CAST(json_parse({literal(json.dumps(cells))}) AS array(array(varchar)))"
    return f"SELECT {', '.join(items)} FROM UNNEST({listed}) AS t(r)"


def _text(value):
    if isinstance(value, list | dict | float):
        return json.dumps(value, default=str)
    return None if value is None else str(value)


def _read(cell, kind):
    return (
        f"CAST(json_parse({cell}) AS {kind})"
        if kind.startswith(("json", "array", "row", "map"))
        else f"CAST({cell} AS {kind})"
    )


def _wire_type(kind):
    if inner := re.fullmatch(r"array\((.*)\)", kind):
        is_nested = inner[1].startswith(("array", "row", "map"))
        return types["json"].oid if is_nested else types[_wire_type(inner[1])].array_oid
    name = kind.partition("(")[0] if kind.startswith(("row", "map")) else re.sub(r"\(.*\)", "", kind)
    return types["interval" if name.lower().startswith("interval") else _SENT_AS.get(name, "text")].oid


def _named(value):
    """A row is sent as a JSON object."""
    if isinstance(value, NamedRowTuple):
        return {
            name or f"field{at}": _named(item) for at, (name, item) in enumerate(zip(value._names, value, strict=True))
        }
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    return [*map(_named, value)] if isinstance(value, list) else value
