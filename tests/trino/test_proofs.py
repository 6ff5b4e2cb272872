"""What Trino is sent, and which statements get a fence. No server is needed to tell."""

import re
from types import SimpleNamespace

import pytest

from proxy.access import ColumnAccess, Mask, MaskKind, Snippet, TableAccess
from proxy.catalog import Catalog, Table, TableName
from proxy.engines.trino.template import Template
from proxy.engines.trino.types import column_of, from_text
from proxy.errors import Refusal
from proxy.sql.context import Context
from proxy.sql.dialects import DIALECTS
from proxy.sql.rewrite import rewrite
from proxy.sql.shape import split
from proxy.sql.statements import statements

TYPES = {"id": "integer", "note": "varchar", "shop": "varchar(3)", "day": "date", "price": "decimal(15,2)"}
COLUMNS = tuple(column_of(name, from_text(kind)) for name, kind in (TYPES | {"home": "row(city varchar)"}).items())
FILTERS = {"visit": "shop = 'a'", "ticket": "shop IN (SELECT 'a')"}
OPEN = [
    "note = '7' AND id BETWEEN 1 AND 1 + 10 OR shop NOT LIKE '\\%' OR home.city IN ('x', upper(note))",
    "day >= DATE '2020-01-01' - INTERVAL '90' DAY AND day < CAST('2021-01-01' AS date) AND year(day) = 2020",
    "id = ANY (ARRAY[1, 2]) AND note <> ALL (ARRAY['a'])",
    "day > date_add('day', -7, date_trunc('month', current_date))",
    "price * (1 - price) < 0.06 - 0.01 AND id % 2 = 0 AND TRY_CAST(note AS integer) = 7",
    "price > (SELECT 0.5 * sum(price) FROM visit) AND EXISTS (SELECT 1 / id FROM visit v WHERE v.id = visit.id)",
]
FENCED = [
    "id + 1 = 2",
    "id % 0 = 2",
    "substr(note, -1, 2147483647) = ''",
    "note || note = ''",
    "price = 0.000000000000000000000000000001",
    "day = CAST('2021-02-30' AS date)",
    "day = DATE '2020-01-01' + INTERVAL '1' HOUR",
    "day = DATE '2020-01-01' + INTERVAL '99999999' YEAR",
    "day + INTERVAL '1' DAY = day",
    "note LIKE '!' ESCAPE '!'",
    "ARRAY[note] < ARRAY[shop]",
    "any_match(ARRAY[note], id -> id = '')",
    "(SELECT 1 / id) = 1",
]


def rewritten(sql, declared=(), masks=()):
    def access(table):
        columns = tuple(ColumnAccess(it.name, dict(masks).get(it.name, Mask(MaskKind.CLEAR))) for it in table.columns)
        return TableAccess(True, columns, (Snippet(FILTERS[table.name.name]),))

    tables = {TableName("main", name): Table(TableName("main", name), COLUMNS) for name in FILTERS}
    clearance, dialect = SimpleNamespace(policy_version="", access=access), DIALECTS["trino"]
    context = Context("s", dialect, Catalog("c", tables, ("main",)), frozenset(), clearance, "ana", None, ("main",))
    shape, literals = split(sql)
    plan = rewrite(statements(shape, dialect)[0], literals, declared, context)
    plan.enforce()
    return plan.sql(literals)


def fences(sql, declared=()):
    return rewritten(sql, declared).count("LIMIT")


@pytest.mark.parametrize("condition", OPEN)
def test_condition_that_cannot_fail_needs_no_fence(condition):
    assert not fences(f"SELECT CAST(note AS integer) FROM visit WHERE {condition}")


@pytest.mark.parametrize("condition", FENCED)
def test_condition_that_may_fail_gets_one(condition):
    assert fences(f"SELECT 1 FROM visit WHERE {condition}")


def test_test_against_a_subquery_is_a_condition_wherever_it_stands():
    assert fences("SELECT 1 IN (SELECT 1 / id FROM visit v WHERE v.note = w.note) FROM visit w")


def test_name_that_using_took_from_its_table_may_be_a_field():
    rows = "SELECT id, CAST(ROW(1 / id) AS ROW(id integer)) AS t, note FROM visit"
    joined = f"SELECT 1 FROM ({rows}) t JOIN (VALUES 1) u(id) USING (id)"
    assert [fences(f"{joined} WHERE {test}") for test in ("t.id = 1", "id = 1 AND note = ''")] == [1, 0]


def test_decimal_parameter_may_leave_no_room_for_the_column():
    assert [fences("SELECT 1 FROM visit WHERE price > $1", [kind]) for kind in (23, 701, 1700, 0)] == [0, 0, 1, 1]


def test_filter_with_a_subquery_is_alone_fenced_for_a_value_that_may_fail():
    joined = "FROM visit v JOIN ticket t USING (id)"
    assert [fences(f"SELECT {item} {joined}") for item in ("count(*), sum(t.price)", "1 / id")] == [0, 1]


def test_star_counts_as_the_masks_that_it_stands_for():
    failing = {"id": Mask(MaskKind.SQL, snippet=Snippet("1 / id", column="id"))}
    assert ["LIMIT" in rewritten("SELECT * FROM ticket", masks=masks) for masks in ({}, failing)] == [False, True]


def test_safe_conditions_are_copied_into_the_fence():
    sql = rewritten("SELECT 1 FROM visit WHERE 1 / id = 1 AND id IN (7, 8) AND day > now() AND note IS NULL")
    inside = sql.partition("LIMIT")[0].partition("WHERE")[2]
    assert '"id" IN (7, 8)' in inside
    assert """"day" > CAST("now"() - INTERVAL '2' DAY AS date)""" in inside
    assert "note" not in inside


@pytest.mark.parametrize(
    "item", ["c.main.ticket", "c.main.ticket.note", "c.main.ticket.*", "1 IN c.main.ticket", "(home).c.main.ticket"]
)
def test_name_in_an_expression_never_passes_for_a_table(item):
    """After a write, the engine puts a query of the raw rows in place of the table's name."""
    assert Template(rewritten(f"SELECT {item} FROM visit"), "c").tables == [TableName("main", "visit")]


def test_name_never_passes_for_the_hash_key():
    assert not Template(rewritten("SELECT extract(a$0 FROM day) FROM visit"), "c").needs_key


@pytest.mark.parametrize("call", ["json_object('a': value)", "json_object('a' VALUE value)", "json_array(key || '')"])
def test_column_that_is_named_like_a_keyword_is_bound(call):
    assert re.search('"value"|"key"', rewritten(f"SELECT {call}"))


@pytest.mark.parametrize(
    "sources",
    [
        "{} JOIN (VALUES 1) v(x) ON t.id = 1 CROSS JOIN visit t",
        "visit t, {} CROSS JOIN LATERAL (SELECT 1 AS x WHERE t.id = 1)",
    ],
)
def test_name_may_be_a_field_where_its_table_is_out_of_sight(sources):
    rows = "(SELECT CAST(ROW(1 / id) AS ROW(id integer)) AS t FROM visit)"
    assert fences(f"SELECT 1 FROM {sources.format(rows)}")


def test_column_named_like_a_table_needs_no_fence():
    assert not fences("SELECT 1 FROM visit shop WHERE shop.id = 1")


@pytest.mark.parametrize("inner", ["1 FROM ({}) visit WHERE main.visit.id = 1", "main.visit.* FROM ({}) visit"])
def test_full_name_is_never_taken_for_a_nearer_alias(inner):
    with pytest.raises(Refusal, match="nearer"):
        rewritten(f"SELECT 1 FROM visit WHERE EXISTS (SELECT {inner.format('SELECT 1 / id AS id FROM visit')})")
