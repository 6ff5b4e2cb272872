"""Hidden rows in Iceberg's dictionaries and partitions have no effect on a statement."""

import pytest
from trino.exceptions import TrinoUserError

from tests.projects import Project
from tests.trino_server import unique
from tests.twin.answers import ask_wire

POLICY = """
tags: {open: Anything, region: Region}
tables:
  "lake.*.*": {tags: [open], columns: {"*": []}}
  "lake.*.visit": {columns: {region: [region]}}
users: {ana: {regions: [north]}}
grants: {open: [{allow: [select], for: {user: ana}}]}
filters:
  region: {where: "lower(:column) IN (:regions)"}
"""
# Few distinct values, so that Parquet keeps a dictionary, in which the hidden ones stand beside the others.
VISITS = """CREATE TABLE visit WITH (partitioning = ARRAY['shop']) AS
SELECT n AS id, region, IF(region = 'north', '7', 'secret') AS note,
    IF(region = 'north' OR n % 2 = 0, '1', 'secret') AS shop,
    IF(region = 'north', DATE '2020-01-01', DATE '5000000-01-01') AS day
FROM (SELECT n, ARRAY['north', 'west', NULL][n % 3 + 1] AS region FROM UNNEST(sequence(1, 3000)) t(n))"""
# Each keeps all of ana's 1,000 rows, and fails on the others.
POISONED = [
    "CAST(note AS integer) = 7",
    "CAST(shop AS integer) = 1",
    "IF(note = 'secret', fail(note), true)",
    "day < now()",
    "day < localtimestamp",
    "id IN (SELECT id + CAST(note AS integer) - 7 FROM visit)",
]


@pytest.fixture(scope="module")
def schema(trino):
    schema = unique("fence")
    trino.sql(f"CREATE SCHEMA iceberg.{schema}")
    trino.sql(VISITS, "iceberg", schema)
    return schema


@pytest.fixture(scope="module")
def ana(trino, schema, tmp_path_factory):
    sources = {"lake": trino.source("iceberg", schemas=[schema], schema=schema)}
    project = Project(tmp_path_factory.mktemp("fence") / "project", sources, POLICY)
    with project.serving("ana"), project.connect("ana", "lake") as connection:
        yield connection


@pytest.mark.parametrize("condition", POISONED)
def test_condition_never_meets_a_hidden_row(ana, condition):
    answer = ask_wire(ana, f"SELECT count(*) FROM visit WHERE {condition}", None, exact=True)
    assert (answer.error, answer.rows) == (None, [["1000"]])


@pytest.mark.parametrize("condition", POISONED[:2])
def test_plain_subquery_would_not_hold(trino, schema, condition):
    with pytest.raises(TrinoUserError, match="secret"):
        plain = "SELECT * FROM visit WHERE lower(region) IN ('north')"
        trino.sql(f"SELECT count(*) FROM ({plain}) WHERE {condition}", "iceberg", schema)


def test_value_that_fails_on_hidden_entries_of_a_dictionary_needs_no_fence(ana):
    assert ana.execute("SELECT sum(CAST(note AS integer) * CAST(shop AS integer)) FROM visit").fetchall() == [(7000,)]
