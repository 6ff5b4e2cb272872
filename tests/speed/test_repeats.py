"""DuckDB keeps a repeated statement bound, and must still answer it afresh."""

import pytest

from tests.server.shop import column


@pytest.fixture
def ana(served_shop):
    with served_shop.connect("ana", "duckdb", prepare_threshold=None) as connection:
        yield connection


@pytest.mark.parametrize("value", ["random()", "now()"])
def test_each_run_computes_its_own_values(ana, value):
    assert len({column(ana, f"SELECT {value} FROM customer WHERE id = 1")[0] for _ in range(3)}) == 3


def test_each_run_of_a_long_result_is_whole_and_in_its_own_format(ana):
    for binary in (False, False, True, True, False):
        rows = ana.execute("SELECT n FROM range(40000) AS each(n)", binary=binary).fetchall()
        assert rows == [(n,) for n in range(40000)]


def test_a_run_does_not_go_on_where_an_abandoned_one_stopped(ana):
    for _ in range(3):
        with ana.transaction(), ana.cursor("each") as cursor:
            assert cursor.execute("SELECT n FROM range(400000) AS each(n)").fetchone() == (0,)


def test_a_run_follows_the_time_zone(ana):
    hours = []
    for zone in ("UTC", "UTC", "Asia/Tokyo"):
        ana.execute(f"SET TimeZone = '{zone}'")
        hours += column(ana, "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00+00')")
    assert hours == [0, 0, 9]
