"""An edit, or a new day, applies at the next statement of connections that are already open."""

from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from tests.projects import eventually, new_interpreter
from tests.server.raw import SYNC, bind, describe_statement, execute, parse, query, rows, sqlstates
from tests.server.shop import CLEAR, FIRST_EMAIL, MASKED, POLICY, USERS, Shop, column, failure, health, policy

# Python imports this as it starts, so the server needs no switch for tests.
CLOCK = """
import pathlib, time
real, days = time.time, pathlib.Path(__file__).with_name("days")
time.time = lambda: real() + 86400 * int(days.read_text())
"""


def move_clock(shop, days):
    draft = shop.folder / "days.draft"
    draft.write_text(str(days))
    draft.replace(shop.folder / "days")


@pytest.fixture(scope="module")
def own_shop(postgres18, tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"), postgres18)
    (shop.folder / "sitecustomize.py").write_text(CLOCK)
    move_clock(shop, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shop, "launch", new_interpreter)
        patch.setenv("PYTHONPATH", str(shop.folder), prepend=":")
        with shop.serving(*USERS):
            patch.undo()
            yield shop


@pytest.fixture
def shop(own_shop):
    yield own_shop
    own_shop.write_policy(POLICY)
    move_clock(own_shop, 0)


@pytest.fixture
def ask_every_way(client):
    """Gives the one answer of the simple protocol, of a named statement and of EXECUTE, all planned beforehand."""
    client.ask(query(f"PREPARE by_sql AS {FIRST_EMAIL}"))
    client.ask(parse(FIRST_EMAIL, "named"), describe_statement("named"), SYNC)

    def ask():
        ways = bind("named") + execute() + SYNC, query("EXECUTE by_sql"), query(FIRST_EMAIL)
        answers = [client.ask(way) for way in ways]
        first, *others = [sqlstates(each) or [cell and cell.decode() for (cell,) in rows(each)] for each in answers]
        assert others == [first, first]
        return first

    assert ask() == [MASKED]
    return ask


def with_email_mask(mask, **more):
    edited = policy()
    edited["masks"]["pii.email"] = {"mask": mask, **more}
    return edited


def with_ana(**attributes):
    edited = policy()
    edited["users"]["ana"] |= attributes
    return edited


EDITS = {
    "a wider mask": (with_email_mask("clear"), [CLEAR]),
    "a narrower mask": (with_email_mask("nullify"), [None]),
    "a denied column": (with_email_mask("deny"), ["42703"]),
    "an attribute": (with_ana(countries=["France"]), []),
    "a group": (with_ana(groups=[]), ["42P01"]),
}


@pytest.mark.parametrize(("edited", "expected"), EDITS.values(), ids=EDITS)
def test_an_edit_and_its_undoing(shop, ask_every_way, edited, expected):
    shop.write_policy(edited)
    assert ask_every_way() == expected
    shop.write_policy(POLICY)
    assert ask_every_way() == [MASKED]


def test_an_edit_inside_a_transaction(shop, client, ask_every_way):
    client.ask(query("BEGIN ISOLATION LEVEL REPEATABLE READ"))
    assert ask_every_way() == [MASKED]
    shop.write_policy(with_email_mask("redact"))
    assert ask_every_way() == ["***"]


def test_an_edit_between_bind_and_execute(shop, client):
    client.ask(query("BEGIN"))
    client.ask(parse(FIRST_EMAIL), bind(portal="p"), SYNC)
    shop.write_policy(with_email_mask("redact"))
    assert rows(client.ask(execute("p"), SYNC)) == [[b"***"]]


def test_an_exception_expires(shop, ask_every_way):
    until = datetime.now(UTC).date() + timedelta(days=2)
    exception = {"for": {"user": "ana"}, "mask": "clear", "until": str(until)}
    shop.write_policy(with_email_mask("email", **{"except": [exception]}))
    assert ask_every_way() == [CLEAR]
    move_clock(shop, 1)
    assert ask_every_way() == [CLEAR]
    move_clock(shop, 3)
    assert ask_every_way() == [MASKED]


def test_a_withdrawn_purpose(shop, fay):
    fay.execute("SET govern.purpose = 'fraud-review'")
    assert column(fay, FIRST_EMAIL, prepare=True) == [CLEAR]
    edited = policy()
    edited["users"]["fay"]["purposes"] = ["year end"]
    shop.write_policy(edited)
    assert failure(fay, FIRST_EMAIL, prepare=True).sqlstate == "42501"
    fay.execute("RESET govern.purpose")
    assert column(fay, FIRST_EMAIL) == [MASKED]


def test_a_removed_user_cannot_log_in(shop):
    shop.write_policy(POLICY | {"users": {"fay": POLICY["users"]["fay"]}})
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        shop.connect("ana", "postgres")


def test_a_prepared_statement_that_loses_a_column_must_be_prepared_again(shop, client):
    everything = "SELECT * FROM customer WHERE id = 1"
    client.ask(parse(everything, "s"), describe_statement("s"), SYNC)
    shop.write_policy(with_email_mask("deny"))
    error = dict(client.ask(bind("s"), execute(), SYNC))["E"]
    assert (error["C"], error["R"]) == ("0A000", "RevalidateCachedQuery")
    assert rows(client.ask(query(everything))) == [[b"1", b"Ada", b"Germany"]]


@pytest.mark.parametrize(
    ("opening", "more"),
    [
        (query("DECLARE c CURSOR FOR SELECT email FROM customer; FETCH c"), query("FETCH c")),
        (parse("SELECT email FROM customer") + bind(portal="p") + execute("p", 1) + SYNC, execute("p", 1) + SYNC),
    ],
    ids=["a cursor", "a suspended portal"],
)
def test_open_rows_stop_only_if_their_masks_change(shop, client, opening, more):
    client.ask(query("BEGIN"))
    assert len(rows(client.ask(opening))) == 1
    shop.write_policy(with_ana(unrelated="yes"))
    assert len(rows(client.ask(more))) == 1
    shop.write_policy(with_email_mask("redact"))
    answers = client.ask(more)
    assert (rows(answers), sqlstates(answers)) == ([], ["42501"])


def test_the_catalog_follows(shop, ana):
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'customer' ORDER BY 1"
    attributes = "SELECT count(*) FROM pg_attribute WHERE attname = 'email'"
    assert (column(ana, listed), column(ana, attributes)) == (["country", "email", "id", "name"], [2])
    shop.write_policy(with_email_mask("deny"))
    assert (column(ana, listed), column(ana, attributes)) == (["country", "id", "name"], [0])
    shop.write_policy(with_ana(groups=[]))
    assert column(ana, listed) == []


@pytest.mark.parametrize("broken", ["masks: [", "maskz: {}", ""], ids=["not YAML", "an unknown key", "empty"])
def test_a_broken_edit_leaves_the_last_good_policy(shop, ask_every_way, broken):
    _, healthy = health(shop)
    logged = len(shop.log.read_text())
    shop.write_policy(broken)
    assert ask_every_way() == [MASKED]
    degraded = {"status": "degraded", "policy_status": "rejected", "policy_edit_rejected": True}
    assert health(shop) == (200, healthy | degraded)
    report = shop.log.read_text()[logged:]
    assert report.count("ERROR") == 1
    assert healthy["policy_version"] in report
    assert "policies/policy.yaml:" in report

    shop.write_policy(with_email_mask("redact"))
    assert ask_every_way() == ["***"]
    _, mended = health(shop)
    assert (mended["status"], mended["policy_edit_rejected"]) == ("ok", False)
    assert mended["policy_version"] != healthy["policy_version"]


def test_a_broken_edit_is_reported_while_nobody_asks(shop):
    shop.write_policy("unheard_of: {}")
    assert eventually(lambda: "unheard_of" in shop.log.read_text())
