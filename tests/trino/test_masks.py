"""On Trino too, each mask gives the value of its plain-Python version, to which the other engines are held."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.twin import test_masks as everywhere
from tests.twin.masks import HASH
from tests.twin.shop import Table

# As Trino spells an instant.
SAMPLE = replace(
    everywhere.SAMPLE,
    rows=[
        row | {"instant": row["instant"] and f"{row['instant']:%Y-%m-%d %X.%f} UTC".zfill(30)}
        for row in everywhere.SAMPLE.rows
    ],
)
# Under names that the policy masks.
OWN = Table(
    "own",
    {"id": "text", "words": "char(6)", "small": "tinyint", "measure": "real", "instant": "timestamp(9) with time zone"},
    [{"id": "", "words": "é@b.c", "small": -127, "measure": 7.5, "instant": "2025-01-01 00:30:00 Europe/Rome"}],
)


@pytest.fixture(scope="module")
def estate(serve):
    return serve([SAMPLE, OWN], {}, everywhere.POLICY)


@pytest.mark.parametrize("name", everywhere.MASKS)
def test_mask_gives_the_value_of_its_python_version(estate, name):
    mask, key = everywhere.MASKS[name], estate.project.key("hash")
    got = {row[0]: row[1:] for row in estate.connections[name].execute("SELECT * FROM sample").fetchall()}
    for raw in everywhere.SAMPLE.rows:
        for column, value in zip(everywhere.COLUMNS, got[raw["id"]], strict=True):
            expected = everywhere._in_range(mask(raw[column], raw, key), column)
            assert value == expected or repr(value) == repr(expected), (column, raw[column])  # NaN equals nothing


def test_padded_text_is_masked_without_its_padding_and_never_cut(estate):
    hashed = HASH("é@b.c", {}, estate.project.key("hash"))
    for user, expected, kind in [("hash", hashed, 64), ("email", "é***@b.c", 10), ("last4", "***@b.c", 7)]:
        sql = f"SELECT typeof(words) FROM own WHERE words = '{expected}'"
        assert estate.connections[user].execute(sql).fetchall() == [(f"char({kind})",)]


def test_trinos_own_types_are_kept(estate):
    sql = "SELECT small, typeof(small), measure, typeof(measure) FROM own"
    assert estate.connections["bucket_7"].execute(sql).fetchall() == [(None, "tinyint", 7.0, "real")]


def test_year_shows_no_zone_and_does_not_depend_on_the_sessions(estate):
    with estate.project.connect("year", "shop") as connection:
        connection.execute("SET TimeZone = 'Pacific/Auckland'")
        got = connection.execute("SELECT instant, timezone_hour(instant), typeof(instant) FROM own").fetchall()
    assert got == [(datetime(2024, 1, 1, tzinfo=UTC), 0, "timestamp(9) with time zone")]
