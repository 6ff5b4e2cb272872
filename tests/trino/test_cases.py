"""Runs each case in cases/ through the proxy and on the caller's twin. `tests.twin.casefiles` describes them."""

import re
from pathlib import Path

import pytest

from tests.trino.overlap import outcomes
from tests.twin import shop
from tests.twin.answers import ask_wire, difference, is_ordered
from tests.twin.casefiles import read_cases
from tests.twin.test_cases import POLICY

DEVICE = shop.Table(
    "device",
    {"id": "integer", "region": "text", "spec": "row(make varchar, size row(w integer, h integer))"}
    | {"custodian": "row(email varchar)", "counts": "map(varchar, integer)", "readings": "array(integer)"},
    [
        {
            "id": n,
            "region": region,
            "spec": {"make": f"m{n % 3}", "size": {"w": n, "h": 0 if is_trap else 2}},
            "custodian": {"email": f"canary{n}x"},
            "counts": {} if is_trap else {"ok": n, "bad": n % 2},
            "readings": [0] if is_trap else [n, n + 1, 7],
        }
        for n, region in enumerate(shop.REGIONS * 2)
        for is_trap in [region in ("west", None)]
    ],
)
TABLES = [shop.PERSON, shop.ORDERS, shop.TICKET, shop.FORMER, shop.PAYROLL, shop.ROSTER, DEVICE]
VIEWS = {
    "active_person": "SELECT id, name, email, region, born, note FROM person WHERE active",
    "region_sales": """SELECT p.region, count(*) orders, sum(o.total * 1.5) AS revenue, min(p.email) || 'é' AS contact,
        transform(array_agg(o.id ORDER BY o.id), x -> IF(x > 9, x, -x)) AS ids, max(o.placed + INTERVAL '1' DAY) AS due
        FROM active_person p JOIN orders o ON o.person_id = p.id CROSS JOIN (VALUES 1) v(one) GROUP BY p.region""",
    "numbered_note": "SELECT id, CAST(note AS integer) AS number FROM person",
    "payslip": "SELECT id, iban FROM payroll",
}
CASES = list(read_cases(Path(__file__).parent / "cases"))


def cases(*expectations):
    return pytest.mark.parametrize("case", [pytest.param(it, id=it.name) for it in CASES if it.expect in expectations])


@pytest.fixture(scope="module")
def estate(serve):
    return serve(TABLES, VIEWS, POLICY)


@pytest.fixture(scope="module")
def answers(estate):
    """The proxy's and the twin's, to each statement of each case."""
    twin, statements = estate.twin("ana"), {it.name: it.statements for it in CASES if it.expect != "refused"}

    def ask(name):
        with estate.project.connect("ana", "shop") as ana:
            return [
                (ask_wire(ana, it.sql, it.parameters, exact=False), twin.ask(it.twin_sql or it.sql, it.parameters))
                for it in statements[name]
            ]

    return outcomes(ask, statements)


@cases("same", "fails", "guard")
def test_answers_as_the_twin_does(estate, answers, case):
    for statement, (got, twin) in zip(case.statements, answers[case.name].result(), strict=True):
        assert not estate.leak("ana", statement.sql, got), statement.sql
        assert not difference(got, twin, ordered=is_ordered(statement.sql)), statement.sql
        assert bool(twin.error) == (case.expect == "fails"), twin.error
        assert twin.error or twin.rows, statement.sql
        if case.says:
            assert re.search(case.says, got.error)


@cases("refused")
def test_is_refused_with_a_reason(estate, case):
    for statement in case.statements:
        answer = estate.ask("ana", statement.sql)
        assert re.search(case.says, answer.error or ""), statement.sql
        assert not estate.leak("ana", statement.sql, answer)


def test_mask_of_another_engine_may_call_left(estate):
    visible = estate.visible["bo"][0].rows
    got = estate.connections["bo"].execute("SELECT id, phone, email FROM person ORDER BY id").fetchall()
    assert got == [(row["id"], row["phone"], row["email"]) for row in visible]


def test_caller_without_the_attribute_gets_no_rows(estate):
    assert estate.ask("nemo", "SELECT count(*) FROM person WHERE 1 / (id - id) = 0").rows == [["0"]]


def test_session_functions_describe_the_caller(estate):
    with estate.project.connect("ana", "shop") as connection:
        connection.execute("USE archive")
        sql = "SELECT current_user, current_catalog, current_schema, max(gone) IS NULL FROM person"
        assert connection.execute(sql).fetchall() == [("ana", "shop", "archive", False)]
        assert connection.execute("SHOW CATALOGS").fetchall() == [("shop",)]
