"""Fills a database on each engine with given tables, and asks it directly."""

from contextlib import suppress
from itertools import count

import duckdb
import psycopg

from tests.twin.answers import ask_duckdb, ask_wire
from tests.twin.policy import SOURCE
from tests.twin.shop import STATUS_TYPE

ENGINES = ("postgres18", "postgres15", "duckdb")
_numbers = count(1)


class Database:
    def fill(self, tables, views):
        """Replaces all contents. A view over a table or column that is missing is missing too."""
        self._empty()
        self.connection.execute(f"CREATE SCHEMA archive; {STATUS_TYPE}")
        for table in tables:
            self.connection.execute(self._create(table))
            if table.rows:
                rows = ", ".join(f"({', '.join(map(self._literal, row.values()))})" for row in table.rows)
                self.connection.execute(f"INSERT INTO {table.name} VALUES {rows}")
        for name, query in views.items():
            with suppress(*self.missing_name_errors):
                self.connection.execute(f"CREATE VIEW {name} AS {query.format(main=self.main_schema)}")

    def close(self):
        self.connection.close()

    def _create(self, table):
        if table.clause.startswith("PARTITION OF"):
            return f"CREATE TABLE {table.name} {table.clause}"
        parts = [f"{quoted(name)} {table.type_of(name, self.dialect)}" for name in table.columns]
        if table.key:
            parts.append(f"PRIMARY KEY ({', '.join(map(quoted, table.key))})")
        return f"CREATE TABLE {table.name} ({', '.join(parts)}) {table.clause}"

    def _literal(self, value):
        if isinstance(value, list):
            value = self.list_brackets[0] + ",".join(map(str, value)) + self.list_brackets[1]
        return literal(None if value is None else str(value))


class PostgresDatabase(Database):
    dialect, main_schema, list_brackets = "postgres", "public", "{}"
    missing_name_errors = (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn)

    def __init__(self, server):
        self._server, self._name = server, f"twin_{next(_numbers)}"
        server.create(self._name).close()
        with server.connect("postgres") as admin:
            admin.execute(f"ALTER DATABASE {self._name} SET TimeZone = 'UTC'")
        self.connection = server.connect(self._name)

    def ask(self, sql, parameters=None):
        return ask_wire(self.connection, sql, parameters, exact=True)

    def publish(self):
        """Its entry for govern.yaml. Indexes and statistics give the planner ways to meet hidden rows first."""
        text_columns = """SELECT table_schema, table_name, column_name FROM information_schema.columns
            JOIN information_schema.tables USING (table_schema, table_name)
            WHERE table_type = 'BASE TABLE' AND column_name IN ('person_id', 'note', 'email')"""
        for schema, table, column in self.connection.execute(text_columns).fetchall():
            self.connection.execute(f"CREATE INDEX ON {schema}.{table} ({column})")
        self.connection.execute("ANALYZE")
        return {"type": "postgres", "url": self._server.url(self._name)}

    def _empty(self):
        self.connection.execute("DROP SCHEMA IF EXISTS public, archive CASCADE; CREATE SCHEMA public")


class DuckDatabase(Database):
    dialect, main_schema, list_brackets = "duckdb", "main", "[]"
    missing_name_errors = (duckdb.CatalogException, duckdb.BinderException)

    def __init__(self, folder):
        self._folder = folder
        self.connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.connection.execute("SET TimeZone = 'UTC'")

    def ask(self, sql, parameters=None):
        return ask_duckdb(self.connection, sql, parameters)

    def publish(self):
        """Its entry for govern.yaml."""
        path = self._folder / f"{SOURCE}.duckdb"
        self.connection.execute(f"ATTACH {literal(str(path))} AS file; COPY FROM DATABASE {SOURCE} TO file")
        self.connection.execute("DETACH file")
        return {"type": "duckdb", "path": str(path)}

    def _empty(self):
        self.connection.execute(f"USE memory; DETACH DATABASE IF EXISTS {SOURCE}")
        self.connection.execute(f"ATTACH ':memory:' AS {SOURCE}; USE {SOURCE}")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"
