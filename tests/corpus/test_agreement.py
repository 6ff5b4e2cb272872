"""The comparison forgives what SQL leaves open, and nothing else."""

from dataclasses import replace

import duckdb
import pytest

from tests.corpus.agreement import assert_agrees
from tests.corpus.answers import Answer, ask

TOP_THREE = "SELECT name FROM player ORDER BY score DESC LIMIT 3"


@pytest.fixture
def twin():
    with duckdb.connect() as database:
        database.execute(
            "CREATE TABLE player AS FROM (VALUES ('e', 9), ('b', 5), ('c', 5), ('d', 5), ('a', 1)) AS v (name, score)"
        )
        yield database


def giving(twin, sql, cells):
    return replace(ask(twin, sql), rows=[(cell,) for cell in cells])


@pytest.mark.parametrize("names", ["ebc", "ecb", "edb"])
def test_ties_may_fall_either_way(twin, names):
    assert len(assert_agrees(giving(twin, TOP_THREE, names), twin, TOP_THREE).rows) == 3


@pytest.mark.parametrize("names", ["bec", "eba", "ebb", "ebx", "eb", "ebcd"])
def test_other_rows_or_another_order_do_not_agree(twin, names):
    with pytest.raises(AssertionError):
        assert_agrees(giving(twin, TOP_THREE, names), twin, TOP_THREE)


@pytest.mark.parametrize("change", [{"names": ["Name"]}, {"types": [23]}, {"sqlstate": "42501"}], ids=str)
def test_names_types_and_failures_count(twin, change):
    with pytest.raises(AssertionError):
        assert_agrees(replace(ask(twin, TOP_THREE), **change), twin, TOP_THREE)


def test_floats_may_differ_only_by_rounding(twin):
    sql = "SELECT avg(score) FROM player"
    assert_agrees(giving(twin, sql, [5 + 1e-14]), twin, sql)
    with pytest.raises(AssertionError):
        assert_agrees(giving(twin, sql, [5 + 1e-7]), twin, sql)


def test_an_aggregate_over_nothing_has_no_content():
    assert not Answer(rows=[("0", None)]).has_content
    assert Answer(rows=[("0", "1")]).has_content
