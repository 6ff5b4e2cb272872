"""While the audit log cannot be written, no statement runs."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.projects import eventually
from tests.server.raw import SYNC, bind, execute, parse, query, rows, sqlstates
from tests.server.shop import FIRST_EMAIL, MASKED, USERS, Shop, health


@pytest.fixture(scope="module")
def shop(postgres18, tmp_path_factory):
    with Shop(tmp_path_factory.mktemp("shop"), postgres18).serving(*USERS) as shop:
        yield shop


@contextmanager
def unwritable_log(shop):
    with closing(sqlite3.connect(shop.folder / ".govern" / "state.db", timeout=60, isolation_level=None)) as state:
        state.execute("CREATE TRIGGER stop BEFORE INSERT ON audit_records BEGIN SELECT RAISE(ABORT, 'stopped'); END")
        try:
            yield
        finally:
            state.execute("DROP TRIGGER stop")
    eventually(lambda: health(shop)[0] == 200)


def test_statements_are_refused_and_no_record_is_lost(shop, source, client):
    ways = query(FIRST_EMAIL), bind("s") + execute() + SYNC
    client.ask(parse(FIRST_EMAIL, "s"), SYNC)
    with shop.client("ana", source) as reader:
        reader.ask(query("BEGIN; DECLARE c CURSOR FOR SELECT id FROM customer; FETCH c"))
        with shop.audited():  # so that it is the next record that meets the outage
            logged = len(shop.log.read_text())
        with shop.audited() as records:
            with unwritable_log(shop):
                client.ask(query(FIRST_EMAIL))
                eventually(lambda: health(shop)[0] == 503)
                report = health(shop)[1]
                assert (report["status"], report["audit_log_writable"]) == ("failing", False)
                for answers in (*map(client.ask, ways), reader.ask(query("FETCH c"))):
                    assert (sqlstates(answers), rows(answers)) == (["58030"], [])
                assert reader.ask(query("ROLLBACK")) == [("C", "ROLLBACK"), ("Z", "I")]
            assert [rows(client.ask(way)) for way in ways] == [[[MASKED.encode()]]] * 2
    assert [record.sqlstate for record in records] == [None, "58030", "58030", "58030", None, None, None]
    assert "the audit log cannot be written" in shop.log.read_text()[logged:]
