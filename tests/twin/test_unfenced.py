"""What goes without a fence answers as the twin does over poisoned hidden rows, and its nearest kin get a fence."""

import asyncio
from datetime import date
from decimal import Decimal

import pytest

from govern.config import load_config
from govern.runtime import open_runtime
from proxy.session.session import Session
from tests.twin.masks import expression
from tests.twin.policy import COSTLY_IN_REGIONS, ON_ROSTER, SOURCE, Caller, Filter, Policy, Rule
from tests.twin.shop import ROSTER, Table

MOST = Decimal("9999999999999.99")
COLUMNS = {"id": "integer", "k": "integer", "n": "integer", "price": "numeric(15,2)", "ratio": "float8"}
COLUMNS |= {"day": "date", "seen": "timestamp", "note": "text", "code": "text", "digits": "text"}
SHOWN = [(n, n % 3, n, Decimal(n), n / 4, date(2024, 1, n), f"2024-02-0{n}", str(n), "ab", "7") for n in range(1, 7)]
POISON = [
    (11, 0, 2**31 - 1, MOST, 1.7e308, "5000000-01-01", "infinity", "canary1x", "🙂", "canary2x"),
    (12, 1, -(2**31), -MOST, "NaN", "-infinity", "-infinity", "", "", ""),
    (13, 2, 0, MOST, "-Infinity", None, None, None, None, None),
]


def _table(name, filtered, shown):
    rows = [dict(zip(COLUMNS, row, strict=True)) | {filtered: shown if row in SHOWN else "x"} for row in POISON + SHOWN]
    return Table(name, COLUMNS | {filtered: "text"}, rows)


KIND = Table("kind", {"k": "integer", "label": "text"}, [{"k": k, "label": "ab"[k % 2]} for k in range(3)])
TABLES = [_table("book", "region", "north"), _table("desk", "team", "field"), _table("till", "unit", "field")]
# Anybody may read these. Their sums overflow, but only for the id of a hidden row.
VAST = [
    Table("vast", {"id": "integer", "v": declared}, [{"id": 11, "v": most}] * 2, dialect=dialect)
    for dialect, declared, most in [("postgres", "numeric", "9e131071"), ("duckdb", "numeric(38,0)", "9" * 38)]
]
TABLES += [_table("shelf", "crew", "field"), KIND, ROSTER, *VAST]
# Dearer than a caller's own subquery, which PostgreSQL therefore runs first.
COSTLY_ON_ROSTER = "(SELECT count(*) FROM roster a, roster b WHERE a.squad = :column) > 0"
POLICY = Policy(
    callers=[Caller("ana", "analyst", {"regions": ["north"]})],
    masks={
        "code": Rule(expression("substring(:column, 1, 1) || CAST(k AS text)", lambda value, row: f"a{row['k']}")),
        "digits": Rule(expression("CAST(CAST(:column AS integer) AS text)", lambda value, row: value)),
    },
    filters={
        "region": Rule(COSTLY_IN_REGIONS),
        "team": Rule(ON_ROSTER),
        "crew": Rule(Filter(COSTLY_ON_ROSTER, lambda value, caller: value == "field")),
        "unit": Rule(Filter(":column = (SELECT max(squad) FROM roster)", lambda value, caller: value == "field")),
    },
)

# These fail on a hidden row, but are computed above every filter.
LATE = [
    "SELECT n + 1, abs(n) FROM {}",
    "SELECT id FROM {} ORDER BY n * 2 LIMIT 2",
    "SELECT n - 1 AS m, count(*) FROM {} GROUP BY m ORDER BY m",
    "SELECT label, sum(price * (1 - price)) FROM {} JOIN kind USING (k) GROUP BY label",
    "SELECT label, max(CASE WHEN k < 9 THEN n * n ELSE 0 END) FROM kind LEFT JOIN {} USING (k) GROUP BY label",
    "SELECT label, sum(m) / 2 FROM (SELECT label, n + 1 AS m FROM {} b, kind WHERE b.k = kind.k) s GROUP BY label",
    "SELECT k, sum(n * n) AS n FROM {} GROUP BY k ORDER BY n",
    "SELECT n + 1 FROM {} WHERE k IN (SELECT k FROM kind)",
]
# These cannot fail on any row.
PROVED = [
    "day >= '2024-01-03' AND day < DATE '2024-02-29'",
    "day BETWEEN CAST('0001-01-01' AS date) AND '9999-12-31'",
    "seen > '2024-02-02'",
    "note <> '2024-02-02'",
    "substring(note FROM 0 FOR 999999999) = '3' OR substr(note, 999999999) = 'a'",
    "CAST(n AS text) = '3'",
    "code = 'a1'",
    "id > (SELECT count(DISTINCT note) FROM book c WHERE c.k = b.k)",
    "k IN (SELECT k FROM book GROUP BY k HAVING sum(price) > 7)",
    "price < (SELECT 0.9 * avg(price) FROM book c WHERE c.k = b.k)",
    "n < (SELECT 0.5 * sum(price) FROM book c WHERE c.k = b.k)",
]
# Each differs a little from one of the above, and fails on a hidden row.
FALLIBLE = {
    "postgres18": ["substring(note, 1, n) = '3'", "ratio * 2 > 1", "digits = '7'"],
    "duckdb": [
        "CASE WHEN id = 11 THEN day > '2023-02-29' END",
        "CASE WHEN id = 11 THEN day > DATE '2024-13-01' END",
        "CASE WHEN id = 11 THEN day IN ('2024-01-01', 'x') END",
        "CASE WHEN id = 11 THEN n = '2024-01-01' END",
        "CASE WHEN id = 11 THEN note = DATE '2024-01-01' END",
        "substring(note, 1, CAST(n AS bigint) * 9) = '3'",
        "digits = '7'",
        "n * n > 3",
    ],
}
# Arithmetic that a join stands above, or whose type could overflow: on DuckDB nothing is known of these.
UNPROVED = [
    "SELECT m FROM (SELECT k, n + 1 AS m FROM book) s JOIN kind USING (k)",
    "SELECT m FROM (SELECT k, n + 1 AS m FROM book) s WHERE k IN (SELECT k FROM kind)",
    "SELECT m FROM (SELECT n + 1 AS m FROM book) s WHERE m > 3",
    "SELECT n + 1 AS m FROM book WHERE m > 3",
    "SELECT n + 1 FROM book GROUP BY n + 1 HAVING n + 1 > 3",
    "SELECT n + 1 FROM book INTERSECT SELECT k FROM kind",
    "SELECT (SELECT max(n + 1) FROM book b WHERE b.k = kind.k) FROM kind",
    "SELECT label, sum(n + 1) FROM till JOIN kind USING (k) GROUP BY label",
    "SELECT max(digits) FROM book",
    "SELECT sum(CAST(note AS integer) + 1) FROM book",
    "SELECT id FROM book WHERE n < (SELECT 99999 * sum(price) FROM book)",
]
WHERE = "SELECT id FROM book b WHERE {}"


def check(serve, engine, statements, *, fenced, poisoned):
    estate = serve(engine, TABLES, {}, POLICY)

    async def fences():
        async with open_runtime(load_config(estate.project.folder), [SOURCE]) as runtime:
            session = Session(runtime.gateway, runtime.gateway.sources[SOURCE], "ana", "test")
            await session.start({})
            plans = [await session.explain(*await session.read(sql)) for sql in statements]
            await session.close()
            return [plan.fenced for plan in plans]

    for sql in statements:
        twin, fault = estate.compare("ana", sql)
        assert (twin.error, fault) == (None, None), sql
        if poisoned is not None and "digits" not in sql:  # there it is the mask that fails
            assert bool(estate.original.ask(sql).error) == poisoned, sql
    assert [sql for sql, found in zip(statements, asyncio.run(fences()), strict=True) if found != fenced] == []


def test_duckdb_computes_arithmetic_above_every_filter(serve):
    check(serve, "duckdb", [sql.format(name) for sql in LATE for name in ("book", "desk")], fenced=False, poisoned=True)


@pytest.mark.parametrize("engine", FALLIBLE)
def test_a_condition_that_cannot_fail_needs_no_fence(serve, engine):
    conditions = PROVED + (["ratio * 999999999 > 1", "seen < DATE '2024-02-03'"] if engine == "duckdb" else [])
    check(serve, engine, [WHERE.format(each) for each in conditions], fenced=False, poisoned=False)


@pytest.mark.parametrize("engine", FALLIBLE)
def test_a_condition_that_can_fail_is_fenced(serve, engine):
    check(serve, engine, [WHERE.format(each) for each in FALLIBLE[engine]], fenced=True, poisoned=True)


@pytest.mark.parametrize("engine", FALLIBLE)
def test_a_sum_that_can_overflow_does_not_tell_of_a_hidden_row(serve, engine):
    probe = "SELECT id FROM shelf b WHERE (SELECT {}(v) FROM vast WHERE vast.id <= b.id) IS NULL"
    check(serve, engine, [probe.format("sum"), probe.format("avg")], fenced=True, poisoned=True)


def test_no_condition_is_copied_to_a_column_that_duckdb_renames(serve):
    twice = "(SELECT n + 1 AS k, n + 2 AS k, id AS k_1 FROM book)"  # its second column becomes k_1
    statements = [f"SELECT k FROM {twice} s WHERE k_1 > 3", f"SELECT m FROM (SELECT k_1 AS m FROM {twice}) WHERE m > 3"]
    check(serve, "duckdb", statements, fenced=True, poisoned=None)


def test_duckdb_fences_arithmetic_that_could_run_beneath_a_filter(serve):
    check(serve, "duckdb", UNPROVED, fenced=True, poisoned=None)


def test_a_plan_for_a_valid_date_serves_no_other_string(serve):
    estate = serve("duckdb", TABLES, {}, POLICY)
    for text in ("2024-02-29", "2023-02-29", "0000-00-00", "2024-02-28"):
        assert estate.compare("ana", WHERE.format(f"CASE WHEN id = 11 THEN day > '{text}' END"))[1] is None
