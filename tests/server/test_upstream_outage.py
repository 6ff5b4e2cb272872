"""PostgreSQL goes away and comes back; Govern and its clients stay."""

import psycopg
import pytest

from tests.projects import eventually
from tests.server.raw import query, rows, sqlstates
from tests.server.shop import ENDLESS, FIRST_EMAIL, MASKED, USERS, Shop, column, failure, health
from tests.servers import running_postgres


@pytest.fixture(scope="module")
def own_shop(tmp_path_factory):
    """Govern starts while the database is down."""
    folder = tmp_path_factory.mktemp("shop")
    with running_postgres(15, folder) as server:
        shop = Shop(folder, server)
        server.stop()
        with shop.serving(*USERS):
            eventually(lambda: "source postgres cannot be read yet" in shop.log.read_text())
            yield shop


@pytest.fixture
def shop(own_shop):
    own_shop.server.start()
    return own_shop


@pytest.fixture
def source():
    return "postgres"


def test_statements_fail_until_it_is_back(shop, ana):
    ana.execute("SET TimeZone = 'Asia/Tokyo'")
    assert column(ana, FIRST_EMAIL, prepare=True) == [MASKED]
    logged = len(shop.log.read_text())
    shop.server.stop()
    errors = [failure(ana, FIRST_EMAIL, prepare=True) for _ in range(2)]
    assert [error.sqlstate for error in errors] == ["08006", "08006"]
    assert str(shop.server.port) not in errors[1].message_primary
    assert f"cannot connect to PostgreSQL at 127.0.0.1:{shop.server.port}" in shop.log.read_text()[logged:]
    shop.server.start()
    assert column(ana, FIRST_EMAIL, prepare=True) == [MASKED]
    assert column(ana, "SELECT CAST(TIMESTAMPTZ '2030-01-01 00:00+00' AS text)") == ["2030-01-01 09:00:00+09"]


def test_other_sources_are_served_meanwhile(shop):
    shop.server.stop()
    with pytest.raises(psycopg.OperationalError, match="cannot connect to the database"):
        shop.connect("ana", "postgres")
    with shop.connect("ana", "duckdb") as ana:
        assert column(ana, FIRST_EMAIL) == [MASKED]
    assert health(shop)[0] == 200


def test_a_restart_between_statements_goes_unnoticed(shop, ana):
    through_a_view = "SELECT email FROM contact WHERE id = 1"
    assert column(ana, through_a_view, prepare=True) == [MASKED]
    shop.server.stop()
    shop.server.start()
    assert column(ana, through_a_view, prepare=True) == [MASKED]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_running_statement(shop, client, end):
    client.send(query(ENDLESS))
    eventually(shop.running)
    logged = len(shop.log.read_text())
    getattr(shop.server, end)()
    answers = client.until("Z")
    assert (sqlstates(answers), answers[-1]) == (["08006"], ("Z", "I"))
    assert "PostgreSQL" in shop.log.read_text()[logged:]
    shop.server.start()
    assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


@pytest.mark.parametrize("next_statement", [FIRST_EMAIL, "FETCH c"])
def test_a_transaction_does_not_go_on_silently(shop, ana, next_statement):
    ana.execute("BEGIN; DECLARE c CURSOR FOR SELECT id FROM customer; FETCH c")
    shop.server.stop()
    shop.server.start()
    assert failure(ana, next_statement).sqlstate == "08006"
    assert failure(ana, FIRST_EMAIL).sqlstate == "25P02"
    ana.execute("ROLLBACK")
    assert column(ana, FIRST_EMAIL) == [MASKED]
