"""The worker's patience, on a clock that the tests move."""

import threading
from datetime import timedelta

import pytest

from govern.config.requests import Timetable
from govern.erasure import worker
from govern.erasure.requests.records import now
from govern.erasure.schedule import Schedule
from tests.api.shop import make_project, open_shop
from tests.projects import eventually


class Clock:
    def __init__(self):
        self.seconds = 1.0

    def __call__(self):
        return self.seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(worker, "monotonic", clock := Clock())
    return clock


def watch(shop, monkeypatch):
    """What each call of `work` was given."""
    calls, work = [], shop.desk.work
    monkeypatch.setattr(shop.desk, "work", lambda who, ids, stop: calls.append(ids) or work(who, ids, stop=stop))
    return calls


def test_a_hindered_request_waits_ever_longer_but_new_and_retried_ones_do_not(tmp_path, clock, monkeypatch):
    with open_shop(make_project(tmp_path)) as shop:
        calls, first, file = watch(shop, monkeypatch), shop.submit(), tmp_path / "shop.duckdb"
        file.rename(tmp_path / "away")
        attempts = []
        for clock.seconds in 1, 2, 3, 6, 7:
            shop.work()
            attempts.append(len(calls))
        assert attempts == [1, 1, 2, 2, 3]
        assert "shop cannot be read" in shop.get(f"requests/{first}")["obstacles"][0]

        (tmp_path / "away").rename(file)
        second, third = shop.submit(), shop.submit()
        shop.work()
        assert calls[3:] == [{second, third}]
        assert [shop.status(each) for each in (first, second, third)] == ["pending", "deleted", "deleted"]
        shop.post(f"requests/{first}/retry")
        shop.work()
        assert shop.status(first) == "deleted"


def test_a_fault_neither_ends_the_worker_nor_makes_it_spin(shop, clock, monkeypatch, caplog):
    def fail(*_, **__):
        raise ValueError(" ".join(["Eva", "Example"]))

    request = shop.submit()
    with monkeypatch.context() as patch:
        patch.setattr(shop.desk, "work", fail)
        for _ in range(3):
            shop.work()
    assert caplog.text.count("internal error: ValueError") == 1 and "Eva Example" not in caplog.text
    clock.seconds += worker.FIRST_PAUSE
    shop.work()
    assert shop.status(request) == "deleted"


def test_scheduled_jobs_are_run(shop):
    request, timetable = shop.submit(), Timetable(**dict.fromkeys(Timetable.model_fields, "* * * * *"))
    schedule = Schedule(timetable, shop.runtime.state.database, now() - timedelta(minutes=2))
    worker.Worker(shop.desk, schedule, threading.Event()).tick()
    assert shop.status(request) == "completed"
    acts = [act for user, act, _ in shop.audited() if user == "(schedule)"]
    assert acts[0].startswith("SUBMIT RETENTION") and "RECHECK" in acts


def test_a_purge_that_one_server_began_is_finished_by_another_once_the_first_is_gone(shop):
    request, timetable = shop.submit(), Timetable(purge=f"{now():%M %H} * * *")
    first, second = (Schedule(timetable, shop.runtime.state.database, now() - timedelta(minutes=2)) for _ in range(2))
    other = worker.Worker(shop.desk, second, threading.Event())
    with first.turn() as take:
        assert take() and first.take(now()) == "purge"
        other.tick()
        assert shop.status(request) == "deleted"
    other.tick()
    assert shop.status(request) == "completed" and not second.may_have_work(now())


def test_it_stops_while_another_process_has_the_turn(tmp_path, monkeypatch):
    with open_shop(make_project(tmp_path)) as shop, shop.runtime.state.database.exclusive("requests") as take:
        calls, request = watch(shop, monkeypatch), shop.submit()
        assert take()
        shop.service.start()
        eventually(lambda: calls)
        shop.service.ask_to_stop()
        shop.service.wait()
        assert shop.status(request) == "pending"
