"""`govern explain`."""

import json

import pytest

from govern.cli import main
from tests.server.shop import ENDLESS, FIRST_EMAIL, MASKED, SOURCES, Shop

POLICY = """\
tags: {sales: '', hr: '', pii: '', country: ''}
tables:
  "*.*.customer": {tags: [sales], columns: {"*": [], email: [pii], country: [country]}}
  "*.*.payroll": {tags: [hr]}
users:
  ana: {countries: [Germany], purposes: [complaint]}
grants:
  sales: [{allow: [select], for: {user: ana}}]
filters:
  country: {where: ":column IN (:countries)"}
masks:
  country: {mask: hash}
  pii:
    mask: email
    except:
      - {for: {purpose: complaint}, mask: clear}
"""


@pytest.fixture(scope="module")
def shop(postgres18, tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"), postgres18)
    shop.write_policy(POLICY)
    return shop


@pytest.fixture(params=SOURCES)
def source(request):
    return request.param


@pytest.fixture
def explain(shop, source, capsys):
    def explain(sql, *options):
        code = main(["explain", "--project", str(shop.folder), "--source", source, "--as", "ana", *options, sql])
        return code, "".join(capsys.readouterr())

    return explain


@pytest.fixture
def report(explain):
    return lambda *arguments: json.loads(explain(*arguments, "--format", "json")[1])


def place(text):
    return f"policies/policy.yaml:{POLICY[: POLICY.index(text)].count(chr(10)) + 1}"


def places(decision):
    return {reason["place"] for reason in decision["reasons"]}


def test_each_decision_names_its_rule(report):
    (table,) = report(FIRST_EMAIL)["tables"]
    email = table["columns"][2]
    assert table["table"].endswith(".customer")
    assert (table["allowed"], table["filters"]) == (True, [{"where": ":column IN (:countries)", "column": "country"}])
    assert places(table) >= {place("allow:"), place("where:")}
    assert (email["column"], email["tags"], email["mask"]) == ("email", ["pii"], "email")
    assert places(email) & {place("  pii:\n"), place("mask: email")}


def test_a_purpose_picks_the_exception(report):
    email = report(FIRST_EMAIL, "--purpose", "complaint")["tables"][0]["columns"][2]
    assert email["mask"] == "clear"
    assert place("purpose: complaint") in places(email)


def test_text_shows_the_same(explain, report):
    (code, text), reported = explain(FIRST_EMAIL), report(FIRST_EMAIL)
    assert code == 0
    assert text.startswith(reported["sql"] + "\n")
    assert "  email [pii]: email\n" in text
    assert f"({place('allow:')})" in text
    assert text.endswith(f"Policy version {reported['policy_version']}\n")


@pytest.mark.parametrize("source", ["postgres"])
def test_the_sql_is_what_the_engine_runs(shop, report):
    with shop.owner() as owner:
        assert owner.execute(report("SELECT email FROM customer WHERE id <= 2")["sql"]).fetchall() == [(MASKED,)]


def test_the_hash_key_is_not_shown(shop, explain):
    code, text = explain("SELECT country FROM customer")
    key = shop.key("hash")
    assert (code, "country [country]: hash" in text) == (0, True)
    assert not [pad for pad in (0, 0x36, 0x5C) if bytes(byte ^ pad for byte in key).hex() in text.lower()]


def test_a_fence_only_where_something_can_fail(report):
    assert not report(FIRST_EMAIL)["fenced"]
    assert report("SELECT id FROM customer WHERE CAST(name AS int) = 1")["fenced"]


def test_a_refusal_tells_the_operator_why(explain, report):
    code, text = explain("SELECT * FROM payroll")
    assert (code, text.startswith("Refused: "), "payroll: not allowed" in text) == (5, True, True)
    refused = report("SELECT * FROM payroll")
    assert (refused["sql"], refused["tables"][0]["allowed"]) == (None, False)
    assert refused["tables"][0]["reasons"]


def test_nothing_is_run_or_recorded(shop, explain):
    before = shop.records()
    assert explain(ENDLESS)[0] == 0
    assert shop.records() == before


@pytest.mark.parametrize("sql", ["", "SELECT 1; SELECT 2", "BEGIN"])
def test_it_takes_exactly_one_query(explain, sql):
    assert explain(sql) == (2, "give exactly one query\n")
