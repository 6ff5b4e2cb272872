"""Two `govern serve` processes with no folder in common."""

import os
import select
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg
import pytest

from govern.config import load_config
from govern.state import open_state
from proxy.wire.scram import make_verifier
from tests.projects import PASSWORD, eventually
from tests.replicas.replica import CRM, Replica, email
from tests.state.projects import new_database
from vault.providers.file import KeyFile

BLOCKED = (
    "SELECT application_name FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)
ROWS = {"crm.public.customer": 1, "crm.public.orders": 2}  # of one person


class Pair(NamedTuple):
    a: Replica
    b: Replica
    crm: psycopg.Connection
    state: psycopg.Connection
    key: str

    def post(self, replica, path, **body):
        response = replica.http(path, body, self.key)
        assert response.ok, response.text
        return response.json()

    def request(self, replica, request_id):
        return replica.http(f"/api/v1/requests/{request_id}", key=self.key).json()


@pytest.fixture(scope="module")
def started(tmp_path_factory, postgres18):
    """Both make their first start at the same moment, on an empty database."""
    folder, source, state = tmp_path_factory.mktemp("replicas"), new_database(postgres18), new_database(postgres18)
    KeyFile(folder / "root.key").prepare()
    a, b = (Replica(folder / name, source, state=state, root_key={"type": "file", "path": "root.key"}) for name in "ab")
    for replica in (a, b):
        (replica.folder / "root.key").write_bytes((folder / "root.key").read_bytes())
    with psycopg.connect(source, autocommit=True) as crm, psycopg.connect(state, autocommit=True) as admin:
        crm.execute(CRM)
        with a.running, b.running:
            with ThreadPoolExecutor() as threads:
                list(threads.map(Replica.start, (a, b)))
            with open_state(load_config(a.folder)) as opened:
                for user in ("ana", "fay"):
                    opened.set_verifier(user, make_verifier(PASSWORD))
            yield Pair(a, b, crm, admin, a.do("apikey", "issue", "fay")["key"])


@pytest.fixture
def pair(started):
    for replica in (started.a, started.b):
        replica.start()
        eventually(lambda: replica.http("/readyz").ok)  # noqa: B023
    return started


def test_they_share_users_keys_and_one_audit_log(pair):
    def masked(replica):
        with replica.connect("ana", "crm") as ana:
            return [ana.execute("SELECT email FROM customer WHERE id = 1").fetchone() for _ in range(25)]

    def recorded():
        return pair.b.do("audit", "--user", "ana", "--table", "customer", "--limit", 1000)["records"]

    before = len(recorded())
    with ThreadPoolExecutor() as threads:
        [(hashed,)] = set().union(*threads.map(masked, (pair.a, pair.b)))
    assert len(hashed) == 64 and pair.a.do("key") == pair.b.do("key")
    eventually(lambda: len(recorded()) == before + 50)
    assert pair.a.do("audit", "verify")["intact"] and pair.b.do("audit", "verify")["intact"]


def test_a_shred_on_one_empties_the_others_cache_and_the_states_files(pair, postgres18):
    batch = {"tag": "pii.email", "values": ["eva@example.org"], "subjects": {"id.customer": [900]}}
    tokens = pair.post(pair.a, "/v1/vault/tokenize", **batch)["tokens"]
    assert pair.post(pair.b, "/v1/vault/tokenize", **batch)["tokens"] == tokens
    assert pair.post(pair.b, "/v1/vault/detokenize", tag="pii.email", tokens=tokens)["values"] == batch["values"]
    held = "SELECT wrapped, sealed FROM vault_holdings JOIN vault_keys ON id = key_id WHERE token = %s"
    secrets = [text.encode() for text in pair.state.execute(held, tokens).fetchone()]
    [(oid,)] = pair.state.execute("SELECT oid FROM pg_database WHERE datname = current_database()")

    def in_files():
        pair.state.execute("CHECKPOINT")
        stored = b"".join(path.read_bytes() for path in (postgres18.data / "base" / str(oid)).iterdir())
        return [secret in stored for secret in secrets]

    assert in_files() == [True, True]
    pair.a.do("vault", "shred", "id.customer=900")
    answer = pair.post(pair.b, "/v1/vault/detokenize", tag="pii.email", tokens=tokens)
    assert answer == {"values": [None], "statuses": ["shredded"]}
    assert in_files() == [False, False]


def test_a_revocation_on_one_holds_on_the_other(pair):
    issued, batch = pair.a.do("apikey", "issue", "fay"), {"tag": "pii.email", "tokens": []}
    assert pair.b.http("/v1/vault/detokenize", batch, issued["key"]).ok
    pair.a.do("apikey", "revoke", issued["id"])
    assert pair.b.http("/v1/vault/detokenize", batch, issued["key"]).status_code == 401

    with pair.b.connect("ana", "crm") as ana, open_state(load_config(pair.a.folder)) as state:
        state.set_verifier("ana", make_verifier(PASSWORD))
        assert select.select([ana], [], [], 60)[0]  # the driver drops a farewell that comes between two statements
        assert b"password has been changed" in os.read(ana.fileno(), 4096)
        with pytest.raises(psycopg.OperationalError):
            ana.execute("SELECT 1")


def test_a_copy_written_on_one_never_shows_on_the_other_under_its_old_tags(pair):
    writes = (
        "INSERT INTO {} SELECT email FROM customer",
        "BEGIN; DROP TABLE {0}; CREATE TABLE {0} AS SELECT email AS note FROM customer; COMMIT",
    )
    with pair.a.connect("fay", "crm") as fay, pair.b.connect("ana", "crm") as ana, ThreadPoolExecutor() as threads:
        for write in writes:
            table, warm = f"notes_{uuid.uuid4().hex}", threading.Event()
            fay.execute(f"CREATE TABLE {table} (note text)")

            def first_rows(table=table, warm=warm):
                rows = []
                while not rows:
                    with suppress(psycopg.errors.SerializationFailure):
                        rows = ana.execute(f"SELECT note FROM {table}").fetchall()
                    warm.set()
                return rows

            reading = threads.submit(first_rows)
            warm.wait(10)
            fay.execute(write.format(table))
            assert {len(note) for (note,) in reading.result(60)} == {64}
            fay.execute(f"DROP TABLE {table}")


def test_a_write_on_one_waits_for_the_definition_that_the_other_is_committing(pair):
    with open_state(load_config(pair.a.folder)) as state, pair.b.connect("fay", "crm") as fay:
        for write in ("INSERT INTO orders VALUES (20, 'late')", "CREATE TABLE late (note text)"):
            with ThreadPoolExecutor() as threads, state.database.exclusive("defining crm") as take:
                eventually(take)
                writing = threads.submit(fay.execute, write)
                with pytest.raises(TimeoutError):
                    writing.result(0.5)
            assert writing.result().statusmessage.split()[0] == write.split()[0]


def test_without_the_state_they_refuse_and_then_recover(pair, postgres18):
    database, query = pair.state.info.dbname, "SELECT count(*) FROM customer WHERE id = 1"

    def is_answered(connection):
        with suppress(psycopg.errors.IoError):
            return connection.execute(query).fetchall() == [(1,)]

    with postgres18.connect("postgres") as admin, pair.b.connect("fay", "crm") as fay:
        assert is_answered(fay)
        admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        try:
            cut_off(pair.state, "application_name IN ('a', 'b')")
            eventually(lambda: pair.b.http("/readyz").status_code == 503)
            assert not is_answered(fay)
            assert pair.b.http("/v1/vault/detokenize", {"tag": "pii.email", "tokens": []}, pair.key).status_code == 503
            assert [pair.b.http(path).status_code for path in ("/livez", "/healthz")] == [200, 503]
        finally:
            admin.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
        eventually(lambda: is_answered(fay))
    assert pair.a.do("audit", "verify")["intact"] and "Traceback" not in pair.b.log.read_text()


def cut_off(connection, which):
    sessions = f"FROM pg_stat_activity WHERE datname = current_database() AND {which}"
    assert connection.execute(f"SELECT pg_terminate_backend(pid) {sessions}").fetchall()


@contextmanager
def half_erased(pair, number):
    """The orders are gone, and the customer's row waits. Gives the request, who is at it, and the other."""
    with psycopg.connect(pair.a.source) as obstacle:
        obstacle.execute("SELECT FROM customer WHERE id = %s FOR UPDATE", [number])
        names = [{"tag": "pii.email", "value": email(number)}]
        request = pair.post(pair.a, "/api/v1/requests", kind="erasure", subject="customer", identifiers=names)
        [(name,)] = eventually(lambda: pair.crm.execute(BLOCKED).fetchall())
        assert not pair.crm.execute("SELECT FROM orders WHERE customer_id = %s", [number]).fetchall()
        yield request["id"], *((pair.a, pair.b) if name == "a" else (pair.b, pair.a))


def finished_once(pair, replica, request_id, number):
    eventually(lambda: not pair.crm.execute("SELECT FROM customer WHERE id = %s", [number]).fetchall())
    eventually(lambda: pair.request(replica, request_id)["status"] == "deleted")
    assert receipted(replica, request_id) == ("deleted", ROWS)
    assert eventually(lambda: times_recorded(replica, f"DELETED {request_id}")) == 1


def receipted(replica, request_id):
    statement = replica.do("request", "receipt", request_id)["statement"]
    return statement["status"], {each["table"]: each["rows"] for each in statement["tables"] if each["rows"]}


def times_recorded(replica, act):
    return [each["shape"] for each in replica.do("audit", "--source", "(requests)", "--limit", 1000)["records"]].count(
        act
    )


def turns_lost(replica):
    return replica.log.read_text().count("its turn is over")


def test_one_that_loses_its_lease_in_mid_erasure_commits_nothing_more(pair):
    with half_erased(pair, 2) as (request_id, holder, other):
        before = turns_lost(holder)
        cut_off(pair.state, f"application_name = '{holder.name}'")
        eventually(lambda: (other.name,) in pair.crm.execute(BLOCKED).fetchall())
        other.process.send_signal(signal.SIGSTOP)  # so that only the former holder could delete the row
    try:
        eventually(lambda: turns_lost(holder) > before)
        assert pair.crm.execute("SELECT FROM customer WHERE id = 2").fetchall()
    finally:
        other.process.send_signal(signal.SIGCONT)
    finished_once(pair, other, request_id, 2)
    with holder.connect("fay", "crm") as fay, pytest.raises(psycopg.Error, match="somebody who was erased"):
        fay.execute("INSERT INTO customer VALUES (99, %s)", [email(2)])


def test_one_that_stalls_in_mid_erasure_is_replaced_and_changes_nothing_when_it_wakes(pair):
    with half_erased(pair, 3) as (request_id, holder, other):
        before = turns_lost(holder)
        holder.process.send_signal(signal.SIGSTOP)
        cut_off(pair.crm, f"application_name = '{holder.name}'")  # as PostgreSQL would itself, half a minute later
    try:
        finished_once(pair, other, request_id, 3)
        finished = pair.request(other, request_id)
    finally:
        holder.process.send_signal(signal.SIGCONT)
    eventually(lambda: turns_lost(holder) > before and holder.http("/readyz").ok)
    assert (pair.request(holder, request_id), times_recorded(holder, f"DELETED {request_id}")) == (finished, 1)
    assert holder.do("audit", "verify")["intact"]


def test_one_is_killed_in_mid_erasure_and_the_other_finishes_it_once(pair):
    with half_erased(pair, 4) as (request_id, holder, other):
        holder.process.kill()
        holder.process.wait()
    finished_once(pair, other, request_id, 4)
    other.do("purge")
    assert receipted(other, request_id) == ("completed", ROWS)
    assert [times_recorded(other, f"{verb} {request_id}") for verb in ("DELETED", "COMPLETE")] == [1, 1]
    assert other.do("audit", "verify")["intact"]
