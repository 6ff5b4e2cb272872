"""What is recorded is what is stored, from any number of writers."""

import gc
import hmac
import json
import subprocess
import sys
import weakref
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import select

from govern.audit import AuditLog
from govern.audit.verify import verify
from govern.state.schema import audit_footprints, audit_head, audit_records
from tests.audit.events import EMAILS, event, eventually, records, write

WRITER = """
import sys
from pathlib import Path
from govern.audit import AuditLog
from govern.config import load_config
from govern.state import open_state
from proxy.evidence import Event, Footprint
footprint = Footprint("SELECT ?", "v1")
with open_state(load_config(Path(sys.argv[1]))) as state, AuditLog(state) as log:
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(300):
        log.record(Event(0.0, 0.0, sys.argv[2], None, "shop", "shell:x", "allowed", None, number, footprint))
        if number % 10 == 0:
            log.flush()
"""


def stored(state, table):
    with state.database.reading() as connection:
        return connection.execute(select(table)).all()


def test_every_field_comes_back(state):
    write(state, [event(purpose="fraud-review", outcome="failed", sqlstate="22012", rows=2**40)])
    [record] = records(state)
    assert vars(record.footprint) == vars(EMAILS)
    assert vars(record) == {
        "sequence": 1,
        "time": datetime(2030, 1, 1, 12, tzinfo=UTC),
        "seconds": 0.25,
        "user": "ana",
        "purpose": "fraud-review",
        "source": "shop",
        "client": "127.0.0.1",
        "outcome": "failed",
        "sqlstate": "22012",
        "rows": 2**40,
        "footprint": record.footprint,
    }


def test_the_bytes_are_as_the_manual_says(state):
    write(state, [event(), event(user='é"\n\x01')])
    key = state.key("audit")

    def sign(text):
        return hmac.digest(key, text.encode(), "sha256").hex()

    [(digest, body)] = stored(state, audit_footprints)
    assert digest == sign(f"footprint {body}")[:32]
    previous = "0" * 64
    for *fields, stored_hash in sorted(stored(state, audit_records)):
        previous = sign(previous + json.dumps(fields, separators=(",", ":"), ensure_ascii=False))
        assert (fields[-1], stored_hash) == (digest, previous)
    assert stored(state, audit_head) == [(1, 2, previous, sign(f"head 2:{previous}"))]
    assert (state.folder / "audit.head").read_text() == f"2:{previous}\n"


def test_opening_leaves_no_record(state):
    write(state, [])
    assert stored(state, audit_records) == stored(state, audit_footprints) == []


def test_records_are_written_unasked(state):
    with AuditLog(state) as log:
        log.record(event())
        assert eventually(lambda: records(state))
        assert not log.failing


def test_many_batches_keep_their_order(state):
    write(state, [event(rows=number) for number in range(12_000)])
    assert [record.rows for record in records(state)] == list(range(12_000))
    assert verify(state).sequence == 12_000


def test_odd_text_cannot_block_the_log(state):
    shape = "SELECT \0 \udcff 😀"
    write(state, [event(user="a\0b"), event(purpose="\\u0000", footprint=replace(EMAILS, shape=shape))])
    write(state, [event(user="a\udcffb"), event(user="007", source='["😀"]')])
    found = records(state)
    assert [record.user for record in found] == ["a\\x00b", "ana", "a\\udcffb", "007"]
    assert (found[1].purpose, found[1].footprint.shape, found[3].source) == ("\\u0000", shape, '["😀"]')
    assert verify(state).sequence == 4


def test_equal_footprints_are_stored_once_and_not_kept_alive(state):
    with AuditLog(state) as log:
        footprint = replace(EMAILS)
        reference = weakref.ref(footprint)
        log.record(event(footprint=footprint))
        log.record(event())
        del footprint
        log.flush()
        log.record(event(footprint=replace(EMAILS)))
        log.flush()
        gc.collect()
        assert reference() is None
    assert len(stored(state, audit_footprints)) == 1


def test_a_closed_log_lets_no_statement_through(sqlite):
    log = AuditLog(sqlite)
    log.close()
    log.close()
    assert log.failing


def test_processes_share_one_chain_that_verifies_meanwhile(config, state):
    users = ("ana", "fay", "ian")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, config.folder, user], **pipes) for user in users]
    assert [writer.stdout.readline() for writer in writers] == [b"ready\n"] * 3
    for writer in writers:
        writer.stdin.close()
    while any(writer.poll() is None for writer in writers):
        verify(state)
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert verify(state).sequence == 900
    for user in users:
        assert [record.rows for record in records(state, user=user)] == list(range(300))
