"""While the log cannot be written it says so, and afterwards it holds each record once."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest
from sqlalchemy import Connection, Engine
from sqlalchemy import event as hooks

from govern.audit import AuditLog, backlog
from govern.audit.verify import verify
from govern.errors import GovernError
from govern.state import open_state
from govern.state.schema import audit_records
from tests.audit.events import EMAILS, event, eventually, records, write
from tests.servers import running_postgres
from tests.state.projects import execute, new_database, new_project


@contextmanager
def trigger(state, *, silent=False):
    """Rejects every new record, or discards it without a word."""
    create = "CREATE TRIGGER stop BEFORE INSERT ON audit_records"
    if (state.folder / "state.db").exists():
        action = "IGNORE" if silent else "ABORT, 'stopped'"
        start, end = [f"{create} BEGIN SELECT RAISE({action}); END"], "DROP TRIGGER stop"
    else:
        action = "RETURN NULL" if silent else "RAISE 'not %', NEW.user_name USING ERRCODE = '42501'"
        function = f"CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {action}; END$$"
        start, end = [function, f"{create} FOR EACH ROW EXECUTE FUNCTION stop()"], "DROP FUNCTION stop CASCADE"
    execute(state, *start)
    yield
    execute(state, end)


@contextmanager
def moved_away(path, *, leaving_a_copy=False):
    aside = path.rename(path.with_name("aside"))
    if leaving_a_copy:
        shutil.copy(aside, path)
    yield
    aside.replace(path)


@contextmanager
def full_disk(state):
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    pages = 1  # SQLite raises this to the file's present size
    hooks.listen(Engine, "checkout", limit)
    try:
        yield
        pages = 2**30
        assert eventually(lambda: records(state, user="secret-user"))
    finally:
        hooks.remove(Engine, "checkout", limit)


def assert_survives(state, outage, caplog):
    with AuditLog(state) as log:
        log.record(event(rows=0))
        log.flush()
        with outage:
            for number in range(1, 200):
                log.record(event(user="secret-user", rows=number))
            assert eventually(lambda: log.failing)
            log.record(event(rows=200))
        assert eventually(lambda: not log.failing)
    assert [record.rows for record in records(state)] == list(range(201))
    assert verify(state).sequence == 201
    assert "statements are refused" in caplog.text
    assert "being written again" in caplog.text
    assert "secret-user" not in caplog.text


@pytest.mark.parametrize("silent", [False, True], ids=["raising", "silent"])
def test_a_trigger(state, caplog, silent):
    assert_survives(state, trigger(state, silent=silent), caplog)


def test_a_lock_that_makes_the_writer_hang(state, caplog):
    assert_survives(state, state.database.writing(audit_records), caplog)


def test_a_full_disk(sqlite, caplog):
    assert_survives(sqlite, full_disk(sqlite), caplog)
    assert "disk is full" in caplog.text


@pytest.mark.parametrize("name", ["state.db", "state.db-wal"])
@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_a_file_that_goes(sqlite, caplog, name, replaced):
    assert_survives(sqlite, moved_away(sqlite.folder / name, leaving_a_copy=replaced), caplog)
    assert "deleted or replaced" in caplog.text


def test_a_server_that_crashes(tmp_path, caplog):
    @contextmanager
    def down(server):
        server.kill()
        yield
        server.start()

    with running_postgres(18, tmp_path) as server, open_state(new_project(tmp_path, new_database(server))) as state:
        assert_survives(state, down(server), caplog)


def test_an_idle_log_notices_too(sqlite):
    with AuditLog(sqlite) as log:
        with moved_away(sqlite.folder / "state.db"):
            assert eventually(lambda: log.failing)
        assert eventually(lambda: not log.failing)


@pytest.mark.parametrize("took_effect", [True, False])
def test_a_commit_whose_outcome_is_unknown(state, monkeypatch, took_effect):
    commit = Connection.commit

    def lose_the_answer(connection):
        monkeypatch.undo()
        (commit if took_effect else Connection.rollback)(connection)
        write(state, [event(user="fay")])
        raise ConnectionResetError

    with AuditLog(state) as log:
        monkeypatch.setattr(Connection, "commit", lose_the_answer)
        log.record(event())
    assert sorted(record.user for record in records(state)) == ["ana", "fay"]
    assert verify(state).sequence == 2


def test_flush_and_close_raise_rather_than_lose_a_record_quietly(state):
    log = AuditLog(state)
    with trigger(state):
        log.record(event())
        for finish in (log.flush, log.close):
            with pytest.raises(GovernError, match=r"cannot be written \(records waiting: 1\)"):
                finish()


def test_a_log_that_rejects_records_does_not_open(state):
    with trigger(state), pytest.raises(GovernError, match="cannot use the state"):
        AuditLog(state)


def test_a_read_only_state_verifies_but_does_not_open(postgres18, tmp_path):
    url = new_database(postgres18)
    config = new_project(tmp_path, url)
    with open_state(config) as state:
        write(state, [event()])
        execute(state, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on")
    with open_state(config) as state:
        assert verify(state).sequence == 1
        with pytest.raises(GovernError, match="read-only transaction"):
            AuditLog(state)


def test_a_long_outage_drops_refusals_first_and_counts_them(sqlite, monkeypatch, caplog):
    monkeypatch.setattr(backlog, "FULL_EVENTS", 10)
    with AuditLog(sqlite) as log:
        with sqlite.database.writing(audit_records):
            for _ in range(10):
                log.record(event())
            assert log.failing
            for outcome in ["refused"] * 100 + ["allowed"] * 15:
                log.record(event(outcome=outcome))
        assert eventually(lambda: records(sqlite, outcome="dropped"))
    found = records(sqlite)
    assert [record.outcome for record in found] == ["allowed"] * 10 + ["refused"] * 10 + ["allowed"] * 10 + ["dropped"]
    assert found[-1].rows == 95
    assert "95 audit records were dropped" in caplog.text
    assert verify(sqlite).sequence == 31


def test_long_shapes_count_by_their_size_and_once_each():
    waiting = backlog.Backlog()
    shape = "x" * (backlog.FULL_CHARACTERS // 4)
    repeated = event(footprint=replace(EMAILS, shape=shape))
    for _ in range(100):
        waiting.add(repeated)
    assert not waiting.full
    for _ in range(100):
        waiting.add(event(outcome="refused", footprint=replace(EMAILS, shape=shape)))
    assert waiting.full
    assert (len(waiting), waiting.add_loss()) == (107, 93)
