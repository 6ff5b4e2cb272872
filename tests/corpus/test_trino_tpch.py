"""Every TPC-H query, under masks and filters, gives on Trino what it gives on hand-written views."""

from contextlib import closing

import pytest

from tests.corpus.trino_warehouse import build, in_trino
from tests.corpus.warehouses import TPCH
from tests.projects import Project
from tests.trino.database import TrinoDatabase
from tests.trino.overlap import outcomes
from tests.twin.answers import ask_wire, difference

QUERIES = TPCH.queries()


@pytest.fixture(scope="module")
def answers(trino, tmp_path_factory):
    with closing(TrinoDatabase(trino)) as twin:
        source = trino.source(twin.catalog, schemas=["raw"], schema="raw")
        project = Project(tmp_path_factory.mktemp("tpch") / "project", {"tpch": source}, TPCH.file(".yaml"))
        build(trino, 0.02, f"{twin.catalog}.raw", f"{twin.catalog}.{twin.main_schema}", project.key("hash"))

        def ask(query):
            sql = in_trino(QUERIES[query])
            with project.connect("ana", "tpch") as ana:
                return ask_wire(ana, sql, None, exact=False), twin.ask(sql)

        with project.serving("ana"):
            return outcomes(ask, QUERIES)


@pytest.mark.parametrize("query", QUERIES)
def test_query_gives_the_twins_answer(answers, query):
    got, expected = answers[query].result()
    assert any(cell not in (None, "0") for row in expected.rows for cell in row), expected.error
    assert not difference(got, expected, ordered=False)
