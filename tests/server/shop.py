"""A small shop, held alike by a PostgreSQL source and a DuckDB source, under one policy."""

import json
import secrets
import shutil
from contextlib import closing, contextmanager
from copy import deepcopy
from datetime import UTC, datetime
from http.client import HTTPConnection

import duckdb
import psycopg
import pytest

from govern.audit.search import Filters, search
from govern.config import load_config
from govern.state import open_state
from tests.projects import PASSWORD, Project, eventually
from tests.server.raw import Client

SOURCES = ("postgres", "duckdb")
TABLES = """
CREATE TABLE customer (id int PRIMARY KEY, name text, email text, country text);
INSERT INTO customer VALUES
    (1, 'Ada', 'ada@example.de', 'Germany'), (2, 'Bo', 'bo@example.no', 'Norway'),
    (3, 'Céline', 'celine@example.fr', 'France'), (4, 'Dirk', NULL, 'Germany'),
    (5, 'Eva', 'eva@example.br', 'Brazil'), (6, 'Finn', 'finn@example.de', 'Germany');
CREATE TABLE payroll (id int, salary int);
INSERT INTO payroll VALUES (1, 5000);
CREATE VIEW contact AS SELECT id, email FROM customer;
"""
POLICY = {
    "tags": {"sales": "", "hr": "", "pii": "", "pii.email": "", "country": ""},
    "tables": {
        "*.*.customer*": {"tags": ["sales"], "columns": {"id": [], "name": [], "email": ["pii.email"]}},
        "*.*.customer": {"columns": {"country": ["country"]}},
        "*.*.payroll": {"tags": ["hr"]},
    },
    "users": {
        "ana": {"groups": ["staff"], "countries": ["Germany", "France"]},
        "fay": {"groups": ["staff"], "countries": ["Germany"], "purposes": ["fraud-review", "year end"]},
        "mark": {"groups": ["staff"], "countries": ["Norway"]},
    },
    "grants": {"sales": [{"allow": ["select"], "for": {"groups": "staff"}}]},
    "masks": {
        "unclassified": {"mask": "nullify"},
        "pii.email": {"mask": "email", "except": [{"for": {"purpose": "fraud-review"}, "mask": "clear"}]},
    },
    "filters": {"country": {"where": ":column IN (:countries)"}},
}
USERS = tuple(POLICY["users"])

FIRST_EMAIL = "SELECT email FROM customer WHERE id = 1"
MASKED, CLEAR = "a***@example.de", "ada@example.de"
VISIBLE_TO_ANA = [1, 3, 4, 6]
FAILING = "SELECT CAST(name AS int) FROM customer"
ENDLESS = (
    "SELECT count(*) FROM generate_series(1, 100000) a(x), generate_series(1, 100000) b(y),"
    " generate_series(1, 100000) c(z) WHERE x + y + z < 0"
)


def policy():
    return deepcopy(POLICY)


class Shop(Project):
    def __init__(self, folder, server, tables=TABLES):
        self.server, self.database, self.file = server, f"shop_{secrets.token_hex(6)}", folder / "shop.duckdb"
        sources = {
            "postgres": {"type": "postgres", "url": server.url(self.database)},
            "duckdb": {"type": "duckdb", "path": self.file.name},
        }
        super().__init__(folder, sources, POLICY)
        with server.create(self.database) as owner, duckdb.connect(self.file) as file:
            owner.execute(tables)
            file.execute(tables)

    def owner(self):
        return self.server.connect(self.database)

    def alter(self, source, sql):
        """Goes around Govern. The DuckDB file is replaced, as the server may hold it."""
        if source == "postgres":
            with self.owner() as owner:
                owner.execute(sql)
            return
        draft = self.folder / "draft.duckdb"
        shutil.copy(self.file, draft)
        with duckdb.connect(draft) as file:
            file.execute(sql)
        draft.replace(self.file)

    def client(self, user, source, **parameters):
        return Client(self.port).logged_in(PASSWORD, user=user, database=source, **parameters)

    def running(self):
        """The statements that PostgreSQL is working on for Govern."""
        active = (
            "SELECT pid FROM pg_stat_activity WHERE datname = %s AND state = 'active' AND query ~ 'generate_series'"
        )
        with self.server.connect("postgres") as admin:
            return column(admin, active, [self.database])

    def records(self, **filters):
        with open_state(load_config(self.folder)) as state:
            return list(search(state, Filters(**filters), 100_000))

    @contextmanager
    def audited(self, at_least=0):
        """Gives a list that, after the block, holds the records of the statements that began in it."""
        since, found = datetime.now(UTC), []
        yield found
        eventually(lambda: not at_least or len(self.records(since=since)) >= at_least)
        # Records are written in order, so once this one is there, none is outstanding.
        with self.connect("mark", "postgres") as connection:
            connection.execute("SELECT 1")
        eventually(lambda: self.records(user="mark", since=since))
        found += [record for record in self.records(since=since) if record.user != "mark"]


def column(connection, sql, parameters=None, **options):
    return [row[0] for row in connection.execute(sql, parameters, **options)]


def failure(connection, sql, parameters=None, **options):
    with pytest.raises(psycopg.Error) as raised:
        connection.execute(sql, parameters, **options)
    return raised.value.diag


def health(project):
    """The HTTP status, and the report."""
    with closing(HTTPConnection("127.0.0.1", project.http_port)) as http:
        http.request("GET", "/healthz")
        response = http.getresponse()
        return response.status, json.load(response)
