"""An Iceberg catalog of the tests' own, with Trino's default minimum age of orphans, and room for few partitions."""

import asyncio
import io
import json
from contextlib import ExitStack, closing, redirect_stderr, redirect_stdout

import pytest

from govern.cli import main
from govern.config import load_config
from govern.erasure.stores import open_store
from govern.sources import read_catalog
from proxy.engines.trino.client import Statement
from tests.erasure.stores.residue import places_of
from tests.lake.lakes import Iceberg
from tests.projects import Done, Project
from tests.trino_server import unique


class Warehouse(ExitStack):
    """The catalog's one schema, `main`, in a folder of its own."""

    def __init__(self, trino, catalog, folder):
        super().__init__()
        self.trino, self.catalog, self.folder = trino, catalog, folder / "warehouse"
        self.settings = trino.lake(catalog) | {"warehouse": f"file://{self.folder}"}
        self.lake = Iceberg(catalog, **{key: value for key, value in self.settings.items() if key != "name"})
        self.callback(self._clear)
        self.lake.catalog.create_namespace("main", {"location": f"{self.settings['warehouse']}/main"})
        self.bare = trino.source(self.catalog)
        self.embedded = {"type": "iceberg", "catalog": self.settings}
        self.engined = self.embedded | {"engine": self.bare}

    def sql(self, *statements):
        """The last one's rows."""
        return [self.trino.sql(each, self.catalog, "main") for each in statements][-1]

    def project(self, source, policy=""):
        return Project(self.folder.with_name(unique("project")), {"lake": source}, policy)

    def open(self, source):
        """A store, and its tables by their bare names."""
        config = load_config(self.project(source).folder)
        tables = asyncio.run(read_catalog(config, "lake")).tables
        store = self.enter_context(closing(open_store(config, "lake")))
        return store, {name.name: table for name, table in tables.items()}

    def residue(self, mark):
        return places_of(mark, self.folder)

    def _clear(self):
        with closing(self.lake.catalog) as catalog:
            for name in catalog.list_tables("main"):
                catalog.drop_table(name)
            catalog.drop_namespace("main")


@pytest.fixture(scope="session")
def guarded_catalog(trino):
    name = unique("erasure")
    properties = {key: value for key, value in trino._iceberg(name).items() if "orphan" not in key}
    return new_catalog(trino, name, properties | {"iceberg.max-partitions-per-writer": 3})


@pytest.fixture
def metastore_catalog(trino, tmp_path):
    """Unlike a JDBC catalog it can have materialized views. Its minimum retention is Trino's default."""
    properties = {"iceberg.catalog.type": "TESTING_FILE_METASTORE", "hive.metastore.catalog.dir": tmp_path.as_uri()}
    return new_catalog(trino, unique("metastore"), properties)


def new_catalog(trino, name, properties):
    listed = ", ".join(f"\"{key}\" = '{value}'" for key, value in properties.items())
    trino.sql(f"CREATE CATALOG {name} USING iceberg WITH ({listed})")
    return name


@pytest.fixture
def warehouse(trino, guarded_catalog, tmp_path):
    with Warehouse(trino, guarded_catalog, tmp_path) as made:
        yield made


@pytest.fixture
def govern():
    def run(project, *arguments):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = main(["--project", str(project.folder), *map(str, arguments)])
            out.flush()
        return Done(code, out.buffer.getvalue().decode(), err.getvalue())

    return run


class Traffic:
    """What passes between Govern and Trino."""

    def __init__(self):
        self.statements, self.rows = [], []

    def __contains__(self, text):
        return text in json.dumps(self.statements).lower()


@pytest.fixture
def traffic(monkeypatch):
    seen, begin, turn = Traffic(), Statement.__init__, Statement.next_page

    def begun(statement, request, sql, *rest):
        seen.statements.append(sql)
        begin(statement, request, sql, *rest)

    def turned(statement):
        seen.rows += (page := turn(statement))
        return page

    monkeypatch.setattr(Statement, "__init__", begun)
    monkeypatch.setattr(Statement, "next_page", turned)
    return seen
