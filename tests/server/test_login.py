"""Who gets in, to which source, and for which purpose."""

import psycopg
import pytest

from tests.projects import PASSWORD
from tests.server.raw import GSS, TLS, VERSION_3, Client, kinds, opening, query, rows, sqlstates, startup
from tests.server.shop import CLEAR, FIRST_EMAIL, MASKED, column, failure


def turned_away(shop, password=PASSWORD, **parameters):
    with Client(shop.port) as client:
        client.send(startup(**parameters))
        kind, error = client.authenticate(password)[-1]
    assert (kind, error["S"]) == ("E", "FATAL")
    return error


def test_a_session_knows_its_caller_and_source(ana, source):
    identity = "SELECT current_user, session_user, current_database()"
    assert ana.execute(identity).fetchone() == ("ana", "ana", source)


def test_the_settings_that_drivers_rely_on_are_announced(client):
    relied_on = {"client_encoding": "UTF8", "integer_datetimes": "on", "standard_conforming_strings": "on"}
    assert client.settings.items() >= relied_on.items()
    assert client.settings["DateStyle"].startswith("ISO")
    assert client.settings["server_version"][0].isdigit()


def test_a_wrong_password_and_an_unknown_user_look_alike(shop):
    wrong = turned_away(shop, "wrong", user="ana", database="postgres")
    unknown = turned_away(shop, user="zoe", database="postgres")
    assert wrong["C"] == "28P01"
    assert unknown == wrong | {"M": wrong["M"].replace("ana", "zoe")}


def test_libpq_reports_a_wrong_password(shop):
    with pytest.raises(psycopg.OperationalError, match='password authentication failed for user "ana"'):
        shop.connect("ana", "postgres", password="wrong")


def test_sources_are_named_only_after_the_password(shop):
    error = turned_away(shop, user="ana", database="nowhere")
    assert error["C"] == "3D000"
    assert "postgres, duckdb" in error["H"]
    assert turned_away(shop, "wrong", user="ana", database="nowhere")["C"] == "28P01"


def test_no_user(shop):
    with Client(shop.port) as client:
        assert sqlstates(client.ask(startup(database="postgres"))) == ["28000"]


def test_a_query_in_place_of_the_password(shop):
    with Client(shop.port) as client:
        answers = client.ask(startup(user="ana", database="postgres"), query(FIRST_EMAIL))
    assert (kinds(answers), sqlstates(answers)) == ("RE", ["08P01"])


def test_encryption_is_declined_and_the_login_goes_on(shop):
    with Client(shop.port) as client:
        for request in (GSS, TLS):
            client.send(opening(request))
            assert client.take(1) == b"N"
        client.logged_in(PASSWORD, user="ana", database="postgres")
        assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


def test_a_newer_protocol_is_negotiated_down(shop):
    with Client(shop.port) as client:
        client.send(startup(VERSION_3 + 2, user="ana", database="postgres", **{"_pq_.new": "on"}))
        assert client.receive() == ("v", VERSION_3.to_bytes(4) + (1).to_bytes(4) + b"_pq_.new\0")
        assert client.authenticate(PASSWORD)[-1] == ("Z", "I")


def test_an_older_protocol_is_refused(shop):
    with Client(shop.port) as client:
        assert sqlstates(client.ask(startup(2 << 16, user="ana"))) == ["0A000"]


@pytest.mark.parametrize(
    ("parameters", "sqlstate"),
    [
        ({"options": "-c govern.purpose=fraud-review"}, "42501"),
        ({"govern.purpose": "fraud-review"}, "42501"),
        ({"options": "-c role=owner"}, "42501"),
        ({"replication": "database"}, "42501"),
        ({"options": "nonsense"}, "42601"),
        ({"client_encoding": "LATIN1"}, "22023"),
        ({"TimeZone": "Nowhere/Land"}, "22023"),
    ],
    ids=str,
)
def test_a_bad_setting_ends_the_login(shop, source, parameters, sqlstate):
    assert turned_away(shop, user="ana", database=source, **parameters)["C"] == sqlstate


@pytest.mark.parametrize(
    ("options", "purpose", "email"),
    [
        ("-c govern.purpose=fraud-review", "fraud-review", CLEAR),
        ("-cgovern.purpose=fraud-review", "fraud-review", CLEAR),
        ("--govern.purpose=fraud-review -c statement_timeout=0", "fraud-review", CLEAR),
        (r"-c govern.purpose=year\ end", "year end", MASKED),
    ],
)
def test_a_purpose_in_the_options(shop, source, options, purpose, email):
    with shop.connect("fay", source, options=options) as fay:
        assert column(fay, "SHOW govern.purpose") == [purpose]
        assert column(fay, FIRST_EMAIL) == [email]


def test_a_purpose_holds_for_one_session_until_it_is_reset(shop, source, fay):
    assert column(fay, FIRST_EMAIL, prepare=True) == [MASKED]
    fay.execute("SET govern.purpose = 'fraud-review'")
    assert column(fay, FIRST_EMAIL, prepare=True) == [CLEAR]
    with shop.connect("fay", source) as other:
        assert column(other, FIRST_EMAIL, prepare=True) == [MASKED]
    fay.execute("RESET govern.purpose")
    assert column(fay, FIRST_EMAIL, prepare=True) == [MASKED]


@pytest.mark.parametrize(("verb", "end"), [("SET LOCAL", "COMMIT"), ("SET", "ROLLBACK"), ("SET", "END; DISCARD ALL")])
def test_a_purpose_that_ends_with_a_transaction(fay, verb, end):
    fay.execute(f"BEGIN; {verb} govern.purpose = 'fraud-review'")
    assert column(fay, FIRST_EMAIL) == [CLEAR]
    for statement in end.split(";"):
        fay.execute(statement)
    assert column(fay, FIRST_EMAIL) == [MASKED]


def test_a_purpose_that_the_caller_does_not_hold(ana):
    error = failure(ana, "SET govern.purpose = 'fraud-review'")
    assert error.sqlstate == "42501"
    assert error.message_hint
    assert column(ana, FIRST_EMAIL) == [MASKED]
