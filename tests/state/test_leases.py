"""Turns among machines."""

import threading
import time
from contextlib import closing

import psycopg
import pytest

from govern.state import leases, open_state
from govern.state.leases import LeaseLost, confirm_lease
from tests.projects import eventually
from tests.state.projects import new_database, new_project

HOLDERS = """SELECT pg_terminate_backend(pid, 10000) FROM pg_locks
    WHERE locktype = 'advisory' AND objid = %s AND database = (SELECT oid FROM pg_database WHERE datname = %s)"""


@pytest.fixture
def url(postgres15):
    """tests/replicas has leases on the newest version."""
    return new_database(postgres15)


@pytest.fixture
def state(url, tmp_path):
    with open_state(new_project(tmp_path, url)) as state:
        yield state


def cut(url):
    with psycopg.connect(url) as admin:
        assert admin.execute(HOLDERS, [leases._lock_of("work"), admin.info.dbname]).fetchall() == [(True,)]


def test_it_outlasts_its_span_while_it_is_renewed_and_ends_when_it_is_not(state, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    with closing(state.database.lease("work")) as first, closing(state.database.lease("work")) as second:
        assert first.take()
        time.sleep(0.7)
        assert not second.take()
        with first._using:  # as if its process stood still
            eventually(second.take)
        with pytest.raises(LeaseLost):
            first.confirm()


def test_a_former_holder_who_has_not_noticed_cannot_write(state, url, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 600)
    with state.database.exclusive("work") as take, closing(state.database.lease("work")) as successor:
        assert take()
        state.set_verifier("ana", "in turn")
        cut(url)
        assert successor.take()
        with pytest.raises(LeaseLost):
            state.set_verifier("ana", "too late")
        for _ in range(2):
            with pytest.raises(LeaseLost):
                confirm_lease()
        other = threading.Thread(target=state.set_verifier, args=("fay", "not in that turn"))
        other.start()
        other.join()
    assert state.verifiers(["ana", "fay"]) == {"ana": "in turn", "fay": "not in that turn"}
    state.set_verifier("ana", "afterwards")


def test_the_next_term_waits_for_a_commit_of_the_last(state, url):
    with state.database.exclusive("work") as take, closing(state.database.lease("work")) as successor:
        assert take()
        with state.database.writing(leases.leases):
            cut(url)
            assert not successor.take()
        assert successor.take()
