"""When scheduled jobs are due."""

from datetime import UTC, datetime

import pytest

from govern.config import load_config
from govern.config.requests import Timetable
from govern.erasure.schedule import Schedule
from govern.errors import InvalidPolicies
from govern.state import open_state

NIGHTLY = Timetable(purge="0 3 * * *", retain="0 3 * * *")


def at(day, hour, minute=0):
    return datetime(2031, 1, day, hour, minute, tzinfo=UTC)


def taken(schedule, moment):
    return list(iter(lambda: schedule.take(moment), None))


@pytest.fixture
def database(tmp_path):
    (tmp_path / "govern.yaml").write_text("sources: {}")
    with open_state(load_config(tmp_path)) as state:
        yield state.database


def test_nothing_runs_unless_it_is_scheduled(database):
    assert taken(Schedule(Timetable(), database, at(1, 0)), at(30, 3)) == []


@pytest.fixture
def shared_database(tmp_path, postgres18):
    postgres18.create("schedule_state").close()
    (tmp_path / "govern.yaml").write_text(f"sources: {{}}\nstate: {postgres18.url('schedule_state')}")
    with open_state(load_config(tmp_path)) as state:
        yield state.database


@pytest.mark.parametrize("kind", ["database", "shared_database"])
def test_each_time_is_taken_once_among_servers_and_restarts(request, kind):
    database = request.getfixturevalue(kind)
    first, second = (Schedule(NIGHTLY, database, at(1, 12)) for _ in range(2))
    assert taken(first, at(1, 12)) == taken(second, at(2, 2, 59)) == []
    assert taken(first, at(2, 3)) == ["retain", "purge"]
    assert taken(first, at(2, 3)) == taken(second, at(2, 3)) == []
    assert taken(Schedule(NIGHTLY, database, at(2, 3)), at(2, 3)) == []
    assert (taken(second, at(3, 3, 1)), taken(first, at(3, 3, 1))) == (["retain", "purge"], [])


def test_an_abandoned_job_is_resumed_but_not_for_ever_and_a_purge_only_within_its_hour(database):
    first, second = (Schedule(NIGHTLY, database, at(1, 12)) for _ in range(2))
    assert taken(second, at(1, 12)) == [] and not second.may_have_work(at(1, 13))
    assert taken(first, at(2, 3)) == ["retain", "purge"] and taken(second, at(2, 3)) == []
    assert second.may_have_work(at(2, 5))
    assert [second.resume(at(2, 5)) for _ in range(3)] == ["retain", "retain", None]
    assert second.resume(at(2, 3, 59)) == "purge"
    second.finish("purge")
    assert not second.may_have_work(at(2, 3, 59))


def test_after_downtime_retention_is_made_up_once_and_a_purge_waits(database):
    assert taken(Schedule(NIGHTLY, database, at(1, 12)), at(1, 12)) == []
    restarted = Schedule(NIGHTLY, database, at(5, 3, 1))
    assert taken(restarted, at(5, 3, 1)) == ["retain"]
    assert taken(restarted, at(6, 3)) == ["retain", "purge"]


def test_a_busy_server_starts_a_purge_at_most_an_hour_late(database):
    schedule = Schedule(NIGHTLY, database, at(1, 12))
    assert taken(schedule, at(2, 3, 59)) == ["retain", "purge"]
    assert taken(schedule, at(3, 4, 1)) == ["retain"]


def test_a_changed_schedule_has_missed_nothing(database):
    assert taken(Schedule(NIGHTLY, database, at(1, 12)), at(1, 12)) == []
    assert taken(Schedule(Timetable(retain="0 13 * * *"), database, at(1, 14)), at(1, 14)) == []


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ('schedule: {purge: "61 * * * *"}', "3:21: malformed cron expression: bad minute"),
        ('schedule: {purge: "0 0 30 2 *"}', "bad day-of-month"),
        ('schedule: {purge: "* * */20 * 1L"}', "never comes"),
        ("schedule: {purge: daily}", "expected a cron expression"),
        ('schedule: {prge: "0 3 * * *"}', "did you mean 'purge'"),
        ("opendsr: {callback_hosts: ['*.example.com']}", "with no path, user or wildcard"),
        ("opendsr: {callback_hosts: ['https://example.com/hook']}", "with no path, user or wildcard"),
        ("opendsr: {identities: {e-mail: pii.email}}", "did you mean 'email'"),
        ("opendsr: {certificate: '${'}", "3:26: malformed reference"),
    ],
)
def test_mistakes_in_the_settings_are_placed(tmp_path, section, cause):
    (tmp_path / "govern.yaml").write_text(f"sources: {{}}\nrequests:\n  {section}")
    with pytest.raises(InvalidPolicies, match=cause):
        load_config(tmp_path)
