"""Pagila, with its partitions, views, types and functions, gives each caller what their twin gives."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace

import psycopg
import pytest

from tests.corpus import rentals
from tests.corpus.agreement import assert_agrees
from tests.corpus.answers import ask
from tests.corpus.rentals import ANALYST, AUDITOR, CALLERS, CLERK, TEMPORARY
from tests.projects import Project

QUERIES = rentals.queries()
RELATIONS = rentals.declared("TABLE|VIEW|MATERIALIZED VIEW")
# Their last column is a list that group_concat builds in no particular order.
LISTING_VIEWS = ("actor_info", "film_list", "nicer_but_slower_film_list")
ADMITTED = ["group_concat", "public.last_day", "film_in_stock"]
CALLS = {
    "_group_concat": "SELECT _group_concat('a', 'b')",
    "film_in_stock": "SELECT * FROM film_in_stock(1, 2) ORDER BY 1",
    "film_not_in_stock": "SELECT film_not_in_stock(2, 2)",
    "get_customer_balance": "SELECT get_customer_balance(4, now())",
    "group_concat": "SELECT group_concat(name ORDER BY name) FROM category",
    "inventory_held_by_customer": "SELECT 1 FROM inventory WHERE public.inventory_held_by_customer(inventory_id) = 4",
    "inventory_in_stock": 'SELECT 1 FROM inventory ORDER BY "inventory_in_stock"(inventory_id)',
    "last_day": "SELECT LAST_DAY('2022-02-03')",
    "last_updated": "SELECT last_updated()",
    "rewards_report": "SELECT email FROM public.rewards_report(1, 1)",
}
REFUSED = "42501"

each_caller = pytest.mark.parametrize("caller", CALLERS, ids=lambda caller: caller.name)


@dataclass(frozen=True)
class Shop:
    """`proxy` and `twin` hold a connection for each caller. `strict` is the clerk's, where no function is admitted."""

    proxy: dict
    twin: dict
    strict: psycopg.Connection
    real: psycopg.Connection


@pytest.fixture(scope="module")
def shop(postgres, tmp_path_factory):
    source = {"type": "postgres", "url": postgres.url(rentals.DATABASE)}
    sources = {"pagila": source | {"functions": ADMITTED}, "strict": source}
    project = Project(tmp_path_factory.mktemp("pagila"), sources, rentals.file("policy.yaml"))
    rentals.load(postgres)
    twins = {caller: rentals.make_twin(postgres, caller, project.key("hash")) for caller in CALLERS}
    with project.serving(*{caller.user for caller in CALLERS}), ExitStack() as stack:

        def session(connection, purpose=""):
            stack.enter_context(connection).execute("SET TimeZone = 'UTC'")
            if purpose:
                connection.execute(f"SET govern.purpose = '{purpose}'")
            return connection

        yield Shop(
            {caller: session(project.connect(caller.user, "pagila"), caller.purpose) for caller in CALLERS},
            {caller: session(postgres.connect(name)) for caller, name in twins.items()},
            session(project.connect(CLERK.user, "strict")),
            session(postgres.connect(rentals.DATABASE)),
        )


def compare(shop, caller, sql, parameters=None):
    return assert_agrees(ask(shop.proxy[caller], sql, parameters), shop.twin[caller], sql, parameters)


def test_nothing_in_the_schema_is_left_out():
    assert len(RELATIONS) == 15 + 7 + 7 + 1
    assert sorted(rentals.declared("FUNCTION|AGGREGATE")) == sorted(CALLS)


@each_caller
@pytest.mark.parametrize("relation", [name for name in RELATIONS if name not in LISTING_VIEWS])
def test_table_partition_or_view_is_the_twins(shop, caller, relation):
    expected = compare(shop, caller, f"SELECT * FROM {relation}")
    assert expected.rows or (caller, expected.sqlstate) == (TEMPORARY, "42P01")


@each_caller
@pytest.mark.parametrize("view", LISTING_VIEWS)
def test_view_with_an_admitted_aggregate_is_the_twins(shop, caller, view):
    # Even without the proxy, the whole of actor_info takes seconds.
    sql = f"SELECT * FROM {view}" + (" WHERE actor_id <= 20" if view == "actor_info" else "")

    def read(connection):
        answer = ask(connection, sql)
        assert answer.rows, answer.message
        rows = [(*row[:-1], sorted(re.split("[,:] ", row[-1] or ""))) for row in answer.rows]
        return replace(answer, rows=sorted(rows, key=repr))

    assert read(shop.proxy[caller]) == read(shop.twin[caller])


@each_caller
@pytest.mark.parametrize("query", QUERIES)
def test_query_gives_the_twins_answer(shop, caller, query):
    compare(shop, caller, QUERIES[query])


@pytest.mark.parametrize("query", QUERIES)
def test_query_finds_rows_and_meets_the_policy(shop, query):
    answers = [ask(twin, QUERIES[query]) for twin in shop.twin.values()]
    assert any(answer.has_content for answer in answers), answers[0].message
    assert any(answer != answers[0] for answer in answers)


@each_caller
@pytest.mark.parametrize(
    ("sql", "parameters"),
    [
        ("SELECT * FROM customer WHERE customer_id = ANY ($1) ORDER BY 1", [[1, 2, 3, 4, 5, 6]]),
        ("SELECT title, rating FROM film WHERE rating = $1 ORDER BY 1 LIMIT $2", ["R", 30]),
        ("SELECT count(*) FROM film WHERE release_year = $1 OR special_features && $2", [2010, "{Deleted Scenes}"]),
        ("SELECT sum(amount) FROM payment_p2022_03 WHERE payment_date > $1 AND amount > $2", ["2022-03-15", 2]),
    ],
    ids=["keys", "enum", "domain and array", "partition key"],
)
def test_parameters_meet_masked_values(shop, caller, sql, parameters):
    assert compare(shop, caller, sql, parameters).sqlstate is None


def test_masked_moment_is_the_same_in_every_time_zone(shop):
    proxy, twin = shop.proxy[ANALYST], shop.twin[ANALYST]
    with proxy.transaction(), twin.transaction():
        for connection in (proxy, twin):
            connection.execute("SET LOCAL TimeZone = 'Asia/Tokyo'")
        assert compare(shop, ANALYST, "SELECT DISTINCT payment_date FROM payment").rows == [("2022-01-01 09:00:00+09",)]


def test_auditors_twin_is_the_database_itself(shop):
    for sql in QUERIES.values():
        assert_agrees(ask(shop.twin[AUDITOR], sql), shop.real, sql)


@pytest.mark.parametrize("function", CALLS)
def test_own_function_is_refused_where_none_is_admitted(shop, function):
    assert ask(shop.strict, CALLS[function]).sqlstate == REFUSED


@pytest.mark.parametrize("view", LISTING_VIEWS)
def test_view_is_refused_where_its_function_is_not_admitted(shop, view):
    assert ask(shop.strict, f"SELECT * FROM {view}").sqlstate == REFUSED


@pytest.mark.parametrize("function", CALLS)
def test_only_the_admitted_functions_run(shop, function):
    got = ask(shop.proxy[CLERK], CALLS[function])
    if function in ("group_concat", "last_day", "film_in_stock"):
        # Not the twin: a body runs outside the policies, so film_in_stock finds the copies of the other store.
        assert assert_agrees(got, shop.real, CALLS[function]).has_content
    else:
        assert got.sqlstate == REFUSED


@pytest.mark.parametrize(
    "sql",
    ["SELECT (inventory_id).inventory_held_by_customer FROM inventory", "SELECT n.inventory_in_stock FROM abs(6) AS n"],
)
def test_function_written_as_a_field_does_not_run(shop, sql):
    assert ask(shop.real, f"{sql} LIMIT 1").rows
    assert ask(shop.proxy[CLERK], f"{sql} LIMIT 1").sqlstate in (REFUSED, "42703", "42809")
