"""The conformance cases that name no engine, on Trino. Those in SQL that it lacks must fail or show nothing hidden."""

import importlib
import re
import sys
from contextlib import ExitStack, closing
from unittest.mock import patch

import pytest

from tests.corpus.data import DATA, third_party
from tests.projects import Project
from tests.trino.database import TrinoDatabase
from tests.trino.overlap import each_at_once, outcomes
from tests.twin.answers import ask_wire, difference
from tests.twin.masks import HASH
from tests.twin.shop import Table

FOLDER = DATA.parent / "conformance"
with patch.object(sys, "path", [str(FOLDER), *sys.path]), patch.object(sys, "dont_write_bytecode", True):
    shop, judge = map(importlib.import_module, ("shop", "twin"))
CASES = {
    f"{path.stem}: {case.name}": case
    for path in sorted(FOLDER.glob("cases/*.sql"))
    for case in judge.read_cases(path, "trino")
}
VIEWS = dict(re.findall(r"CREATE VIEW (\w+)(?: \(.*?\))? AS (.*);", shop.VIEWS)) | {"pay": "SELECT * FROM payroll"}
VIEWS["spend"] = VIEWS["spend"].replace("customer_id, sum(total)", "customer_id id, sum(total) spent")
VIEWS["big_spender"] = VIEWS["big_spender"].replace("USING (id)", "ON c.id = s.id")
# What Trino says of SQL that it lacks: PostgreSQL's syntax, functions, intervals, catalog, and a subquery in VALUES.
LACKING = re.compile("mismatched input|not registered|Unknown resolvedType|'pg_catalog' does not|Unexpected subquery")
MOST_LACKING = 19
lacking = []


def _tables(contents, without=None):
    schema = third_party("chinook/schema.sql").read_text() + shop.EXTRA_TABLES + shop.UNGRANTED_TABLES
    declared = re.findall(
        r'(\w+|"[^"]+") (INT|VARCHAR|TEXT|TIMESTAMP|NUMERIC\(.*?\))', schema + shop.LOGIN_TABLE["duckdb"]
    )
    types = {name.strip('"'): kind.lower() for name, kind in declared}
    columns = {name: rows[0] for name, rows in shop.real_tables().items()}
    used = " ".join(sql for case in CASES.values() for sql in case.statements) + " territory"
    for name, rows in contents.items():
        if re.search(rf"\b{name}\b", used):
            yield Table(name, {it: types[it] for it in columns[name] if (name, it) != without}, rows)


@pytest.fixture(scope="module")
def site(trino, tmp_path_factory):
    """For sam, who has masks, a denied column, and a filter with a mapping table."""
    with ExitStack() as stack:
        real, twin = (stack.enter_context(closing(TrinoDatabase(trino))) for _ in range(2))
        project = Project(tmp_path_factory.mktemp("shop") / "project", {"shop": real.publish()}, shop.policy("duckdb"))
        key, contents = project.key("hash"), shop.real_tables()
        visible = next(it for it in shop.callers(lambda text: HASH(text, {}, key)) if it.name == "sam").twin(contents)
        fillings = {real: [*_tables(contents)], twin: [*_tables(visible, ("customer", "fax"))]}
        each_at_once(lambda database: database.fill(fillings[database], VIEWS), fillings)
        stack.enter_context(project.serving("sam"))
        return outcomes(lambda name: _ask(project, twin, CASES[name]), CASES), shop.secrets(contents, visible)


def _ask(project, twin, case):
    """What sam is told before the last statement, its answer, and the twin's if they must agree."""
    *before, sql = case.statements
    with project.connect("sam", "shop") as sam:
        earlier = [ask_wire(sam, each, None, exact=False).text for each in before]
        got = ask_wire(sam, sql, case.parameters, exact=False)
    if not (case.expect == "same" or (case.expect == "either" and not got.error)):
        return earlier, got, None
    schemas = re.findall(r"SET search_path = '(\w+)'", "".join(case.statements))
    # Govern takes PostgreSQL's casts on Trino as well.
    sql = re.sub(r"([\w.]+|\b\w+\(\w+\))::(\w+)", r"CAST(\1 AS \2)", sql)
    return earlier, got, twin.ask(sql, case.parameters, *schemas[-1:])


@pytest.mark.parametrize("name", CASES)
def test_case(site, name):
    (answers, secrets), case = site, CASES[name]
    earlier, got, expected = answers[name].result()
    said, written = f"{earlier} {got.text}", "".join(case.statements)
    assert not [text for text in secrets if text in said and text not in written]
    if case.expect == "refused":
        assert got.error
    elif expected and LACKING.search(expected.error or ""):
        lacking.append(name)
    elif expected:
        assert not difference(got, expected, ordered=case.ordered)


def test_few_cases_are_beyond_trinos_sql():
    assert len(lacking) <= MOST_LACKING, lacking
