"""A project with a Trino source is checked, tested, reviewed and explained like any other."""

import json
import subprocess
from contextlib import closing

import pytest

from govern.cli import main
from tests.projects import Done, Project
from tests.trino.database import TrinoDatabase

POLICY = """
tags: {sales: Sales, email: E-mail, country: Country, zip: Postal code, money: Money}
tables:
  shop.main.*: {tags: [sales], owner: crm}
  shop.main.customer:
    columns: {id: [], email: [email], country: [country], zip: [zip], spent: [money],
      home: {tags: [], fields: {email: [email]}}}
users:
  sam: {countries: [DE], since: 2020-01-01}
grants:
  sales: [{allow: [select], for: {user: sam}}]
masks:
  email: {mask: email}
  zip: {mask: {sql: "substr(:column, 1, 2)"}}
  money: {mask: {bucket: 10}}
filters:
  country: {where: ":column IN (:countries) AND current_date > :since"}
fixtures:
  two:
    customer:
      - {id: 1, email: mia@example.org, country: DE, zip: "10115", spent: 37.5, home: {email: m@x, city: Bonn}}
      - {id: 2, email: joe@example.org, country: US, zip: none, spent: 1}
tests:
  - name: masks and filters
    as: sam
    given: two
    query: SELECT EMAIL, zip, spent, c.home.email, home.city FROM customer c WHERE CAST(zip AS integer) / 3 = 3
    rows: [["m***@example.org", "10", 30, "m***@x", Bonn]]
  - name: a view
    as: sam
    given: two
    query: SELECT contact, count(*) FROM mailing GROUP BY contact ORDER BY 1
    rows: [["M***@EXAMPLE.ORG", 1]]
"""


@pytest.fixture(scope="module")
def project(trino, tmp_path_factory):
    with closing(TrinoDatabase(trino)) as database:
        database.run("CREATE SCHEMA main")
        database.run("""CREATE TABLE customer (id integer, email varchar(40), country char(2), zip varchar,
            spent decimal(8, 2), home row(email varchar, city varchar))""")
        database.run(f"CREATE VIEW mailing AS SELECT upper(email) AS contact FROM {database.catalog}.main.customer")
        project = Project(tmp_path_factory.mktemp("commands") / "project", {"shop": database.publish()}, POLICY)
        assert main(["snapshot", "--project", str(project.folder)]) == 0
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        for command in (["init"], ["add", "policies", "govern.yaml", "govern.snapshot.json"], ["commit", "-m", "base"]):
            subprocess.run(["git", *identity, *command], cwd=project.folder, check=True, capture_output=True)
        yield project


@pytest.fixture
def govern(project, capsys):
    def run(*arguments, policy=POLICY):
        project.write_policy(policy)
        capsys.readouterr()
        return Done(main([*arguments, "--project", str(project.folder), "--format", "json"]), *capsys.readouterr())

    return run


def test_snapshot_holds_trinos_types(project):
    source = json.loads((project.folder / "govern.snapshot.json").read_text())["sources"]["shop"]
    assert source["dialect"] == "trino"
    assert "varchar(40)" in json.dumps(source["tables"])


@pytest.mark.parametrize("options", [(), ("--live",)])
def test_check_passes(govern, options):
    done = govern("check", *options)
    assert (done.code, [each for each in done.json["warnings"] if "broken" in each["code"]]) == (0, []), done


@pytest.mark.parametrize(
    ("right", "wrong", "options", "says"),
    [
        ("substr(:column", "initcap(:column", (), "function initcap does not exist"),
        ("substr(:column", "substr(postcode", (), "postcode"),
        (":column IN (:countries)", "id > '1'", (), "Trino does not convert"),
        ("substr(:column, 1, 2)", "upper(id)", ("--live",), "Unexpected parameters"),
    ],
)
def test_check_finds_sql_that_trino_would_not_take(govern, right, wrong, options, says):
    done = govern("check", *options, policy=POLICY.replace(right, wrong))
    assert any(says in warning["message"] for warning in done.json["warnings"]), done


def test_policy_tests_run_on_fixtures(govern):
    done = govern("test")
    assert (done.code, done.json["passed"]) == (0, 2), done
    assert govern("test", policy=POLICY.replace("bucket: 10", "bucket: 5")).code == 4


def test_policy_test_is_never_answered_with_other_arithmetic(govern):
    done = govern("test", policy=POLICY.replace("count(*) FROM mailing", "avg(1.5) FROM mailing"))
    assert done.code != 0
    assert "Trino's AVG" in done.out


def test_diff_and_who_follow_a_view(govern):
    changes = govern("diff", "--base", "HEAD", policy=POLICY.replace("{mask: email}", "{mask: clear}")).json["changes"]
    widened = {(each["table"], each["column"]) for each in changes if each["direction"] == "widened"}
    assert {("shop.main.customer", "email"), ("shop.main.mailing", "contact")} <= widened
    done = govern("who", "shop.main.mailing")
    assert done.code == 0, done
    assert "sam" in done.out


def test_explain_shows_no_key(govern, project):
    sql = "SELECT email FROM customer WHERE 1 / id = 1"
    explained = govern("explain", "--as", "sam", sql, policy=POLICY.replace("{mask: email}", "{mask: hash}")).json
    assert explained["fenced"]
    assert "hmac_sha256" in explained["sql"]
    assert project.key("hash").hex() not in explained["sql"].lower()
