"""Opening a state, its versions, its files and its verifiers."""

import stat
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from govern.errors import GovernError
from govern.state import open_state
from govern.state.schema import metadata, schema_version
from tests.state.projects import execute, new_project

OPEN = """
import sys
from pathlib import Path
from govern.config import load_config
from govern.state import open_state
config = load_config(Path(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
with open_state(config) as state:
    print(state.key("hash").hex(), "alembic" in sys.modules)
"""


def open_in_processes(config, count):
    command = [sys.executable, "-c", OPEN, config.folder]
    processes = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(count)
    ]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * count
    for process in processes:
        process.stdin.close()
    answers = [process.stdout.read().split() for process in processes]
    assert [process.wait() for process in processes] == [0] * count
    return answers


def test_the_migrations_make_the_declared_tables(state):
    with state.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema_version.name})
        assert compare_metadata(context, metadata) == []


def test_processes_that_open_a_new_state_at_once_get_one_key(config):
    assert len({key for key, _ in open_in_processes(config, 4)}) == 1


def test_a_current_state_opens_without_alembic(tmp_path):
    config = new_project(tmp_path)
    open_state(config).close()
    assert open_in_processes(config, 1)[0][1] == "False"


def test_a_state_from_a_newer_release_is_refused(config, state):
    execute(state, "UPDATE govern_version SET version_num = '99'")
    with pytest.raises(GovernError, match=r"newer release \(schema 99"):
        open_state(config)


def test_only_the_owner_can_read_the_files(state):
    state.key("audit")
    state.set_verifier("ana", "one")
    for path in (state.folder, *state.folder.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    assert (state.folder / ".gitignore").read_text() == "*\n"


def test_a_verifier_is_kept_and_replaced(config, state):
    state.set_verifier("ana", "one")
    state.set_verifier("fay", "other")
    state.set_verifier("ana", "two")
    with open_state(config) as again:
        assert [again.verifier(user) for user in ("ana", "fay", "Ana")] == ["two", "other", None]


@pytest.mark.parametrize("user", ["ana\0", "ana\udcff"], ids=["nul", "surrogate"])
def test_a_name_that_cannot_be_stored_has_no_verifier(state, user):
    state.set_verifier("ana", "one")
    assert state.verifier(user) is None


def test_a_replaced_verifier_leaves_no_trace_in_the_file(tmp_path):
    with open_state(new_project(tmp_path)) as state:
        state.set_verifier("ana", "old-verifier" * 20)
        state.set_verifier("ana", "new")
    assert b"old-verifier" not in (tmp_path / ".govern" / "state.db").read_bytes()


def test_a_file_that_is_no_database_is_reported(tmp_path):
    (tmp_path / ".govern").mkdir()
    (tmp_path / ".govern" / "state.db").write_text("not a database" * 100)
    with pytest.raises(GovernError, match=r"state\.db: file is not a database"):
        open_state(new_project(tmp_path))


def test_a_folder_that_cannot_be_made_is_reported(tmp_path):
    with pytest.raises(GovernError, match="Not a directory"):
        open_state(new_project(tmp_path, "govern.yaml/state"))


def test_the_folder_may_have_any_name(tmp_path):
    with open_state(new_project(tmp_path, "a b?c#d%20é")) as state:
        state.set_verifier("ana", "one")
    assert (tmp_path / "a b?c#d%20é" / "state.db").stat().st_size > 0
