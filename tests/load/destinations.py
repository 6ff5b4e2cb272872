"""A project with one source of each kind, loaded through the command line and read back without Govern."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from itertools import count

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from govern.cli import main

POLICY = """
tags: {open: Open, zone: Protected, mail: Address}
tables:
  "*.*.*": {tags: [open], columns: {"*": []}}
  "*.guarded.*": {tags: [zone], columns: {email: [mail]}}
users: {ana: {}}
grants: {open: [{allow: [select], for: {user: ana}}]}
protection: {zone: {mail: token}}
"""
_NUMBERS = count(1)


class Destination:
    """A table that does not exist yet, in a schema that does not either."""

    def __init__(self, project, source, url, schema=None):
        self.project, self.source, self._url = project, source, url
        self.schema, self.name = schema or f"s{next(_NUMBERS)}", f"t{next(_NUMBERS)}"
        self.table = f"{self.schema}.{self.name}"
        self.folder = project.folder / "files" / self.schema / self.name

    def arguments(self, content, *flags, name="in.csv"):
        path = self.project.folder / name
        if isinstance(content, pa.Table):
            pq.write_table(content, path := path.with_suffix(".parquet"))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return ["load", f"{self.source}.{self.table}", str(path), "--project", str(self.project.folder), *flags]

    def attempt(self, content, *flags, **options):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            code = main(self.arguments(content, *flags, **options))
        return code, out.getvalue(), errors.getvalue()

    def load(self, content, *flags, **options):
        code, out, errors = self.attempt(content, *flags, "--format", "json", **options)
        assert (code, errors) == (0, ""), errors
        return json.loads(out)

    def refusal(self, content, *flags, **options):
        """The message of a load that fails, changes nothing, and does not quote the word `secret`."""
        before = self.rows()
        code, out, errors = self.attempt(content, *flags, **options)
        assert code in (1, 2)
        assert (out, self.rows()) == ("", before)
        assert "secret" not in errors.lower()
        return errors.strip().removeprefix(f"{self.project.folder}/")

    def create(self, columns):
        definition = f"CREATE SCHEMA IF NOT EXISTS {self.schema}; CREATE TABLE {self.table} ({columns})"
        if self.source != "files":
            self.execute(definition)
            return
        self.folder.mkdir(parents=True)
        duckdb.connect().execute(f"{definition}; COPY {self.table} TO '{self.folder}/first.parquet'")

    def execute(self, sql):
        if self.source == "postgres":
            connection = psycopg.connect(self._url, autocommit=True)
        else:
            connection = duckdb.connect(self.project.folder / "db.duckdb" if self.source == "duckdb" else ":memory:")
        with connection:
            cursor = connection.execute(sql)
            names = [column[0] for column in cursor.description or ()]
            return names and [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def rows(self):
        """None if there is no such table."""
        if self.source == "files":
            files = f"read_parquet('{self.folder}/*', union_by_name = true)"
            return self.execute(f"FROM {files}") if self.folder.exists() else None
        try:
            return self.execute(f"SELECT * FROM {self.table}")
        except (duckdb.CatalogException, psycopg.errors.UndefinedTable):
            return None

    def column(self, name):
        return [row[name] for row in self.rows()]
