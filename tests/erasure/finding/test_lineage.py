"""Copies of a subject's rows, in whatever form, and the tables that cannot be matched."""

import hmac

import pytest

from govern.cli import main
from govern.erasure.finding.expressions import forms_in
from govern.erasure.finding.forms import Loss
from govern.erasure.trail import Trail
from govern.lineage.facts import Derivation, FullName, Input, Removed
from proxy.changes import Flow
from tests.erasure.finding.world import CUSTOMERS, counts, gaps, item_of, trail

SOURCE = f"""{CUSTOMERS}
INSERT INTO customer VALUES (5, 'straße@example.org', NULL, 'Eve');
CREATE TABLE ticket (ticket_id INT PRIMARY KEY, raised_by INT REFERENCES customer, body TEXT);
INSERT INTO ticket VALUES (2, 1, 'a'), (3, 1, 'b'), (1, 2, 'c');
CREATE TABLE employee (id INT PRIMARY KEY, name TEXT);
CREATE VIEW hashing AS SELECT md5(upper(email)) AS h FROM customer;
CREATE MATERIALIZED VIEW frozen AS SELECT id, name FROM customer;
CREATE TABLE renamed (id INT, mail TEXT);
"""
# By table: its query, and how many of Ann's rows it has.
MATCHED = {
    "shouted": ("SELECT upper(trim(email)) AS contact FROM customer", 1),
    "twice": ("SELECT md5(contact) AS digest FROM shouted", 1),
    "as_text": ("SELECT id::text AS k, name FROM customer", 1),
    "key_digest": ("SELECT md5(CAST(id AS text)) AS k FROM customer", 1),
    "nested": ("WITH c AS (SELECT lower(email) AS e FROM customer) SELECT md5(e) AS h FROM c", 1),
    "encoded": ("SELECT encode(sha512(convert_to(email, 'UTF8')), 'hex') AS h FROM customer", 1),
    "stacked": ("SELECT email AS v FROM customer UNION ALL SELECT phone FROM customer", 2),
    "viewed": ("SELECT h FROM hashing", 1),
    "by_ticket": ("SELECT ticket_id AS t, body FROM ticket", 2),
    "by_raiser": ("SELECT raised_by, count(*) AS n FROM ticket GROUP BY 1", 1),
}
UNMATCHED = {
    "shifted": ("SELECT id + 1 AS k FROM customer", "masked or changed"),
    "cut": ("SELECT left(email, 3) AS e FROM customer", "masked or changed"),
    "salted": ("SELECT md5('salt' || email) AS h FROM customer", "masked or changed"),
    "gathered": ("SELECT string_agg(email, ',') AS everyone FROM customer", "aggregated"),
    "surnames": ("SELECT name FROM customer", "nothing in it says whose"),
    "bodies": ("SELECT body FROM ticket", "nothing in it says whose"),
    "mixed": ("SELECT id AS k FROM customer UNION ALL SELECT id FROM employee", ""),
}
HARMLESS = {
    "counted": "SELECT count(email) AS n FROM customer",
    "topics": "SELECT body, count(*) AS n FROM ticket GROUP BY 1",
    "nullified": "SELECT NULL::text AS email FROM customer",
}
REBUILT = {"b_names": "SELECT name FROM customer", "a_initials": "SELECT left(name, 1) AS i FROM b_names"}
# Lineage says only that these are computed: their expression, from which column, and whether the data shows how.
UNTOLD = {
    "told_lower": ("lower(email)", "email", True),
    "told_md5": ("md5(lower(email))", "email", True),
    "told_capitals": ("upper(md5(email))", "email", True),
    "told_cast": ("id::text", "id", True),
    "told_plus": ("id + 1", "id", False),
    "told_within": ("(id + 1) / 2", "id", False),
    "told_salted": ("md5(email || '!')", "email", False),
    "told_cut": ("left(email, 5)", "email", False),
}
QUERIES = {name: each[0] for name, each in (MATCHED | UNMATCHED).items()} | HARMLESS | REBUILT


def named(table, source="db"):
    return FullName(source, "public" if source == "db" else "main", table)


def fill(table, **columns):
    inputs = {column: frozenset([Input(*each)]) for column, each in columns.items()}
    return Derivation(table, inputs, frozenset(each[0] for each in columns.values()), "dbt", replaces=True)


@pytest.fixture(scope="module")
def shop(world):
    queries = QUERIES | {name: f"SELECT {each[0]} AS v FROM customer" for name, each in UNTOLD.items()}
    queries |= {
        "told_some": "SELECT id::text AS v, name FROM customer WHERE id < 4",
        "masked": "SELECT '' AS v LIMIT 0",
    }
    tables = {f"db.public.{name}": {"derived": sql} for name, sql in QUERIES.items()}
    for name in REBUILT:
        tables[f"db.public.{name}"]["tags"] = ["summary"]
    tables["db.public.employee"] = {"columns": {"name": ["pii.name"]}}
    tables["db.public.renamed"] = {"columns": {"email": ["pii.email"]}}
    shop = world(
        SOURCE + ";".join(f"CREATE TABLE {name} AS {sql}" for name, sql in queries.items()),
        {"tables": tables, "erasure": {"summary": {"action": "rebuild"}}},
        mart="CREATE TABLE far AS SELECT unnest(['STRASSE@EXAMPLE.ORG', 'ANN@EXAMPLE.ORG', 'BOB@EXAMPLE.ORG']) AS e",
    )
    for email in ("Ann@example.org", "bob@example.org"):
        shop.run(f"INSERT INTO masked VALUES ('{hmac.digest(shop.state.key('hash'), email.encode(), 'sha256').hex()}')")
    customer, computed = named("customer"), Flow.TRANSFORMED
    shop.tell(
        *(fill(named(name), v=(customer, each[1], computed)) for name, each in UNTOLD.items()),
        fill(named("told_some"), v=(customer, "id", computed), name=(customer, "name", Flow.COPY)),
        fill(named("masked"), v=(customer, "email", computed)),
        fill(named("staging"), m=(named("shouted"), "contact", Flow.COPY)),
        fill(named("far", "mart"), e=(named("staging"), "m", Flow.COPY)),
        Removed(named("staging")),
        fill(FullName("s3://exports", "", "people"), mail=(named("far", "mart"), "e", Flow.COPY)),
        fill(FullName("s3://exports", "", "totals"), n=(customer, "email", Flow.COUNTED)),
    )
    return shop


@pytest.fixture(scope="module")
def plans(shop):
    return shop.erase(trail(email="ann@example.org"), trail(key=5))


@pytest.fixture(scope="module")
def plan(plans):
    return plans[0][0]


@pytest.mark.parametrize("table", MATCHED)
def test_a_copy_in_a_form_that_its_query_tells_is_matched(plan, table):
    assert (counts(plan).get((table, "delete")), gaps(plan).get(table)) == (MATCHED[table][1], None)


@pytest.mark.parametrize("table", UNMATCHED)
def test_a_copy_that_cannot_be_matched_is_told_of_and_loses_no_row(plan, table):
    assert UNMATCHED[table][1] in gaps(plan)[table]
    assert table not in {item.table.table for item in plan.items}


@pytest.mark.parametrize("table", [*HARMLESS, "hashing"])
def test_what_holds_no_personal_data_is_not_listed(plan, table):
    assert table not in {*gaps(plan), *(item.table.table for item in plan.items)}


@pytest.mark.parametrize("table", [*UNTOLD, "told_some", "masked"])
def test_the_data_shows_a_form_or_else_the_table_is_told_of(plan, table):
    is_shown = UNTOLD[table][2] if table in UNTOLD else True
    assert (counts(plan).get((table, "delete")), table in gaps(plan)) == ((1, False) if is_shown else (None, True))


def test_a_copy_is_followed_into_another_source_through_a_dropped_table(plans):
    assert [counts(each)["far", "delete"] for each in plans[0]] == [1, 1]


def test_the_plan_says_how_a_copy_was_reached(plan):
    item = item_of(plan, "shouted", "delete")
    assert (item.via, item.parent) == ("contact is a copy of db.public.customer.email (trim, upper)", named("customer"))
    assert item_of(plan, "by_ticket", "delete").parent == named("ticket")


def test_rebuilds_come_last_and_after_what_they_read(plan):
    assert [(item.table.table, item.action) for item in plan.items[-2:]] == [(name, "rebuild") for name in REBUILT]
    assert not gaps(plan).keys() & REBUILT.keys()


@pytest.mark.parametrize(
    ("place", "reason"),
    [
        ("frozen", "1 row cannot be changed"),
        ("employee", "declare its own subject"),
        ("renamed", "no longer has the tagged column email"),
        ("s3://exports/people", "not among the sources"),
    ],
)
def test_other_places_out_of_reach(plan, place, reason):
    assert reason in gaps(plan)[place]


def test_nothing_else_is_listed_and_nothing_is_left(plans):
    untold = {name for name, each in UNTOLD.items() if not each[2]}
    assert set(gaps(plans[0][0])) == {*UNMATCHED, *untold, "frozen", "employee", "renamed", "s3://exports/people"}
    assert [(counts(each), each.unreached) for each in plans[1]] == [({}, each.unreached) for each in plans[0]]


def test_a_digest_can_stand_in_for_a_name(shop, plans):
    ((digest,),) = shop.rows("SELECT md5('2')")
    found = shop.plan(Trail(subject="customer", given=(), stand_ins={"id.customer": frozenset([digest])}))
    assert counts(found) == {("key_digest", "delete"): 1}


@pytest.mark.parametrize(
    ("query", "forms"),
    [
        ("SELECT sha256(lower(e)) AS c FROM t", {("lower", "sha256")}),
        ("SELECT lower(to_hex(sha512(to_utf8(lower(e))))) AS c FROM t", {("lower", "sha512")}),
        ("SELECT to_hex(md5(to_utf8(e))) AS c FROM t", {("md5", "upper")}),
        ("SELECT to_hex(md5(e)) AS c FROM t", {Loss.UNTOLD}),
        ("SELECT sha1(t.e) AS C FROM t JOIN u USING (id)", {("sha1",)}),
        ("SELECT * REPLACE (md5(c) AS c) FROM (SELECT upper(e) AS c FROM t)", {("upper", "md5")}),
        ("SELECT * FROM (SELECT md5(e) FROM t) AS s(c)", {("md5",)}),
        ("SELECT x AS c FROM u UNION SELECT md5(e) FROM t UNION SELECT e FROM t", {("md5",), ()}),
        ("SELECT coalesce(lower(e), x) AS c FROM t", {("lower",)}),
        ("SELECT CASE WHEN e <> '' THEN e END AS c FROM t", {(), Loss.BLENDED}),
        ("SELECT trim(e, 'a') AS c FROM t", {Loss.ALTERED}),
        ("SELECT e.inner AS c FROM t", {Loss.ALTERED}),
        ("SELECT e::varchar(5) AS c FROM t", {Loss.UNTOLD}),
        ("WITH RECURSIVE r AS (SELECT e AS c FROM t UNION SELECT c || 'x' FROM r) SELECT c FROM r", {(), Loss.ALTERED}),
        ("CREATE VIEW v (c, d) AS SELECT e AS d, md5(e) AS c FROM t", {Loss.UNTOLD}),
        ("no query", {Loss.UNTOLD}),
    ],
)
def test_the_form_in_a_query(query, forms):
    assert forms_in(query, "c", "e") == forms


def test_copies_made_through_the_proxy_are_found_under_their_masks(world):
    policy = """
    users: {ana: {groups: []}}
    grants: {data: [{allow: [select, insert, create], for: {user: ana}}]}
    masks: {pii.email: {mask: hash}, pii.phone: {mask: last4}, pii.name: {mask: nullify}}
    """
    shop = world(CUSTOMERS, policy, sources={"events": {"type": "delta", "path": "events"}})
    (log := shop.folder / "events" / "web" / "broken" / "_delta_log").mkdir(parents=True)
    (log / f"{0:020}.json").write_text("no commit")
    statements = [f"CREATE TABLE by_{column} AS SELECT {column} FROM customer" for column in ("email", "phone", "name")]
    for statement in (*statements, "ALTER TABLE by_email RENAME TO hashed"):
        assert main(["query", "--as", "ana", "--source", "db", statement, "--project", str(shop.folder)]) == 0
    found = shop.plan(key=1)
    assert counts(found) == {("customer", "delete"): 1, ("hashed", "delete"): 1}
    assert set(gaps(found)) == {"by_phone", "broken"}
