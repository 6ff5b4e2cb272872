"""Each mask gives the value of its plain-Python version, and so the same value, on every engine.

One table holds awkward and generated values of each type. Each mask has a caller, who gets it on every column.
"""

import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import psycopg
import pytest

from tests.twin.engines import ENGINES
from tests.twin.masks import CLEAR, EMAIL, HASH, LAST4, NULLIFY, REDACT, YEAR, bucket
from tests.twin.policy import SOURCE, Caller, Policy, Rule
from tests.twin.rounds import seeds
from tests.twin.shop import Table

SEEDS = seeds(5)
ROWS_PER_SEED = 40
MASKS = {mask.spelling: mask for mask in (CLEAR, NULLIFY, REDACT, EMAIL, LAST4, HASH, YEAR)}
MASKS |= {f"bucket_{size}".replace(".", "_"): bucket(size) for size in (1, 7, 1000, 10**10, 0.1, 0.25, 2.5)}

_ALPHABET = "@@.aZ0 '\"\\%_\n\té\u0301ß李🙂\u200d\u202e\U0010ffff"
_TEXTS = [
    *["", " ", "@", "@@", "a@", "@b", "a@b@c", "1234", "12345", "NULL", "***", "abcd  ", "\\x41", "x" * 3000],
    *["é@é.fr", "e\u0301@x", "🙂🙂🙂🙂", "🙂🙂🙂🙂🙂", "👩\u200d👩\u200d👧@home", "a\uff20b", "abce\u0301"],
]
_FLOATS = [0.0, -0.0, -0.5, 0.3, 0.7, -7.0, 1e-300, -1e-300, 5e-324, 1e15, -1e308, math.inf, -math.inf, math.nan]
_MOMENTS = [datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(1970, 1, 1)]
_MOMENTS += [datetime(1582, 10, 10), datetime(2000, 2, 29), datetime(2024, 12, 31, 23, 30), datetime(2025, 1, 1, 0, 30)]


def _text(random):
    return "".join(random.choices(_ALPHABET, k=random.randrange(12)))


def _moment(random):
    return datetime.min + timedelta(seconds=random.randrange(9998 * 365 * 86400), microseconds=random.randrange(10**6))


def _integers(bits):
    most = 2 ** (bits - 1)
    awkward = [0, 1, -1, 7, -7, -8, 999, -1000, -1001, most - 1, -most, 1 - most]
    return awkward, lambda random: random.randrange(-most, most) >> random.randrange(bits)


def _decimals(digits, scale):
    def scaled(number):
        return Decimal(f"{number}e-{scale}")

    most = 10**digits - 1
    awkward = [*map(Decimal, ["0", "0.3", "-0.3", "-0.01", "0.7", "-2.5", "7"]), scaled(most), scaled(-most)]
    return awkward, lambda random: scaled(random.randint(-most, most) // 10 ** random.randrange(digits))


# For each column: its type, its awkward values, and a maker of more.
COLUMNS = {
    "words": ("text", _TEXTS, _text),
    "short": ("varchar(12)", ["", "a@b", "twelve chars"], _text),
    "small": ("smallint", *_integers(16)),
    "whole": ("integer", *_integers(32)),
    "big": ("bigint", *_integers(64)),
    "money": ("numeric(6,2)", *_decimals(6, 2)),
    "wide": ("numeric(38,10)", *_decimals(38, 10)),
    "measure": ("float8", _FLOATS, lambda r: r.uniform(-1e6, 1e6)),
    "day": ("date", [moment.date() for moment in _MOMENTS], lambda r: _moment(r).date()),
    "moment": ("timestamp", _MOMENTS, _moment),
    "instant": ("timestamptz", [m.replace(tzinfo=UTC) for m in _MOMENTS], lambda r: _moment(r).replace(tzinfo=UTC)),
    "flag": ("boolean", [True, False], lambda r: r.random() < 0.5),
}


def _rows():
    """A row's id names where it came from."""
    for at in range(len(_TEXTS) + 1):
        cells = {name: awkward[at] if at < len(awkward) else None for name, (_, awkward, _) in COLUMNS.items()}
        yield {"id": f"awkward {at}"} | cells
    for seed in SEEDS:
        random = Random(seed)
        for at in range(ROWS_PER_SEED):
            yield {"id": f"TWIN_SEED={seed} row {at}"} | {name: make(random) for name, (_, _, make) in COLUMNS.items()}


SAMPLE = Table("sample", {"id": "text"} | {name: column[0] for name, column in COLUMNS.items()}, list(_rows()))
FAR_YEARS = {
    "infinity": "infinity",
    "-infinity": "-infinity",
    "0044-03-15 (BC)": "0044-01-01 (BC)",
    "12345-06-07": "12345-01-01",
    "5000000-06-07": "5000000-01-01",  # past the last timestamp
}
TABLES = [SAMPLE, Table("far", {"id": "text", "day": "date"}, [{"id": day, "day": day} for day in FAR_YEARS])]
PADDED = {"a@b": "a***@b  ", "é@ü": "é***@ü  ", "ab@cd.ef": "a***@cd.ef", "": "***     ", None: None}
TABLES += [Table("fixed", {"words": "char(8)"}, [{"words": text} for text in PADDED])]
POLICY = Policy(
    callers=[Caller(name, "reader") for name in MASKS],
    masks=dict.fromkeys(COLUMNS, Rule(NULLIFY, [({"user": name}, mask) for name, mask in MASKS.items()])),
)


@pytest.mark.parametrize("name", MASKS)
@pytest.mark.parametrize("engine", ENGINES)
def test_mask_gives_the_value_of_its_python_version(serve, engine, name):
    estate = serve(engine, TABLES, {}, POLICY)
    faults = [fault for column in COLUMNS if (fault := _first_fault(estate, name, column))]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize("engine", ENGINES)
def test_year_does_not_depend_on_the_time_zone(serve, engine):
    estate = serve(engine, TABLES, {}, POLICY)
    sql = "SELECT id, extract(epoch FROM instant) FROM sample ORDER BY id"
    with estate.project.connect("year", SOURCE) as connection:
        in_utc = connection.execute(sql).fetchall()
        for zone in ("Pacific/Auckland", "America/Anchorage"):
            connection.execute(f"SET TimeZone = '{zone}'")
            assert connection.execute(sql).fetchall() == in_utc


@pytest.mark.parametrize(("day", "start"), FAR_YEARS.items())
@pytest.mark.parametrize("engine", ENGINES)
def test_year_takes_dates_that_python_lacks(serve, engine, day, start):
    estate = serve(engine, TABLES, {}, POLICY)
    sql = f"SELECT day = DATE '{start}' FROM far WHERE id = '{day}'"
    assert estate.connections["year"].execute(sql).fetchall() == [(True,)]


def test_a_mask_is_padded_to_its_columns_width_but_never_cut(serve):
    connections = serve("postgres18", TABLES, {}, POLICY).connections
    assert {text for (text,) in connections["email"].execute("SELECT words FROM fixed")} == set(PADDED.values())
    assert {text and len(text) for (text,) in connections["hash"].execute("SELECT words FROM fixed")} == {64, None}


def _first_fault(estate, user, column):
    try:
        masked = dict(estate.connections[user].execute(f"SELECT id, {column} FROM sample").fetchall())
    except psycopg.Error as error:
        return f"{column}: {error}"
    twin = estate.visible[user][0]
    for raw, row in zip(SAMPLE.rows, twin.rows, strict=True):
        got, expected = masked[row["id"]], _in_range(row[column], column)
        if got != expected and repr(got) != repr(expected):  # NaN equals nothing
            return f"{column}, {row['id']}: {raw[column]!r} gave {got!r}, not {expected!r}"
    return None


def _in_range(value, column):
    """A bucket that starts below the least value of an exact type is NULL."""
    awkward = COLUMNS[column][1]
    is_exact = type(value) in (int, Decimal)
    return None if is_exact and value < min(awkward) else value
