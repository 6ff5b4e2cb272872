import pytest
from sqlalchemy import update

from govern.config import load_config
from govern.errors import GovernError, InvalidPolicies
from govern.policy import live
from govern.policy.live import LivePolicies
from govern.state import open_state
from govern.state.last_good import LastGoodPolicies
from govern.state.schema import last_good_policies
from tests.projects import Project

GOOD, BAD = "tags: {sales: Verk\u00e4ufe}\ntables: {shop.main.a: {tags: [sales]}}\r\n", "tags: ["
GRANTED, WITHDRAWN = GOOD + "grants: {sales: [{allow: [select], for: {team: sales}}]}", GOOD + "grants: {}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"shop": {"type": "duckdb", "path": "shop.duckdb"}}, GOOD)


@pytest.fixture
def state(project):
    with open_state(load_config(project.folder)) as state:
        yield state


@pytest.fixture
def start(project, state):
    return lambda sources=("shop",): LivePolicies(
        project.folder / "policies", project.folder, sources, LastGoodPolicies(state)
    )


def test_a_start_on_bad_files_runs_the_kept_version_until_they_are_mended(project, start):
    version = start().current.version
    project.write_policy(BAD)
    policies = start()
    assert (policies.current.version, policies.status) == (version, "rejected")
    project.write_policy("tags: {other: Other}")
    policies.reload()
    project.write_policy(BAD)
    assert start().current.version == policies.current.version != version


@pytest.mark.parametrize("lagging", ["starts", "runs"])
def test_a_replica_that_lags_does_not_bring_a_replaced_version_back(project, start, lagging):
    ahead, behind = start(), start()
    for policy in [GRANTED, WITHDRAWN] if lagging == "starts" else [WITHDRAWN]:
        project.write_policy(policy)
        ahead.reload()
    project.write_policy(GRANTED)
    behind = start() if lagging == "starts" else behind
    behind.reload()
    project.write_policy(BAD)
    with pytest.raises(GovernError, match="in doubt"):
        start()
    project.write_policy(WITHDRAWN)
    behind.reload()
    project.write_policy(BAD)
    assert start().current.version == ahead.current.version


def test_a_revert_that_a_server_sees_is_kept(project, start):
    version = start().current.version
    project.write_policy(GRANTED)
    policies = start()
    project.write_policy(GOOD)
    policies.reload()
    project.write_policy(BAD)
    assert start().current.version == version


def test_with_nothing_kept_bad_files_stop_a_start(project, start):
    project.write_policy(BAD)
    with pytest.raises(InvalidPolicies):
        start()


def test_a_kept_version_that_no_longer_fits_is_not_blamed(project, start):
    start()
    project.write_policy("masks: {typo: {mask: hash}}")
    with pytest.raises(InvalidPolicies, match="typo"):
        start(sources=["crm"])


def test_an_altered_version_is_refused(project, state, start):
    start()
    with state.database.writing(last_good_policies) as connection:
        connection.execute(update(last_good_policies).values(body=last_good_policies.c.body.concat(" ")))
    project.write_policy(BAD)
    with pytest.raises(GovernError, match="have been altered"):
        start()


def test_an_edit_applies_while_the_state_is_down_and_is_kept_later(project, start, monkeypatch):
    def fail(*_):
        raise GovernError("the state is down")

    policies = start()
    monkeypatch.setattr(live, "RETRY", 0)
    with monkeypatch.context() as outage:
        outage.setattr(LastGoodPolicies, "keep", fail)
        project.write_policy("tags: {other: Other}")
        policies.reload()
    assert "other" in policies.current.tags and policies.stale()
    policies.reload()
    assert not policies.stale()
    project.write_policy(BAD)
    assert start().current.version == policies.current.version
