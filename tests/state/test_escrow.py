"""Replicas get their keys from the state, given its root key and no other."""

import json
import shutil
from typing import get_args

import pytest

from govern.cli import main
from govern.config import load_config
from govern.errors import GovernError
from govern.project_vault import ProjectVault
from govern.state import open_state
from govern.state.keys import KeyName
from tests.state.projects import execute, new_database, new_project
from vault.providers.file import KeyFile

NAMES = get_args(KeyName)


@pytest.fixture
def replica(postgres18, tmp_path):
    url = new_database(postgres18)

    def make(name, root_key="shared.key"):
        config = new_project(tmp_path / name, url)
        file = config.folder / "govern.yaml"
        root = {"root_key": {"type": "file", "path": str(tmp_path / root_key)}}
        file.write_text(json.dumps(json.loads(file.read_text()) | root))
        return load_config(config.folder)

    return make


def keys(config):
    with open_state(config) as state:
        return [state.key(name) for name in NAMES]


def test_a_key_that_either_makes_reaches_the_other_and_is_stored_only_wrapped(replica):
    with open_state(replica("a")) as a, open_state(replica("b")) as b:
        assert (a.key("hash"), b.key("signing")) == (b.key("hash"), a.key("signing"))
        with a.database.reading() as connection:
            stored = connection.exec_driver_sql("SELECT wrapped FROM wrapped_keys").scalars().all()
        assert len(stored) == 2 and all(each.startswith("file:v1:") for each in stored)


@pytest.mark.parametrize(
    ("exists", "cause", "has_key_files"), [(True, "another root key", True), (False, "is missing", False)]
)
def test_with_another_root_key_or_none_nothing_is_served_or_made(
    replica, tmp_path, capsys, monkeypatch, exists, cause, has_key_files
):
    monkeypatch.setattr("govern.cli.serve.log_to_stderr", lambda *_: None)  # it would outlast the test
    first, stranger = replica("a"), replica("b", "other.key")
    known = keys(first)
    if exists:
        KeyFile(tmp_path / "other.key").prepare()
    if has_key_files:
        shutil.copytree(first.folder / ".govern", stranger.folder / ".govern")
    assert main(["serve", "--port", "0", "--http-port", "0", "--project", str(stranger.folder)]) == 1
    assert cause in capsys.readouterr().err
    with open_state(stranger) as state, ProjectVault(stranger, state) as vault:
        with pytest.raises(GovernError, match=cause):
            vault.open()
        assert state.vault_id() is None
    assert (tmp_path / "other.key").exists() == exists and keys(replica("c")) == known


def test_a_refused_replica_keeps_no_key_of_its_own(replica):
    with open_state(replica("a")) as a, open_state(replica("b", "absent.key")) as b:
        a.key("hash")
        with pytest.raises(GovernError, match="root key"):
            b.key("login")
        assert a.key("login") == keys(replica("b"))[NAMES.index("login")]


def test_an_altered_copy_is_refused_and_never_reaches_a_file(replica):
    keys(first := replica("a"))
    with open_state(first) as state:
        execute(state, "UPDATE wrapped_keys SET wrapped = (SELECT wrapped FROM wrapped_keys WHERE name = 'audit')")
    with pytest.raises(GovernError, match="copy of the hash key has been altered"):
        keys(second := replica("b"))
    assert not list(second.folder.glob(".govern/keys/*.key"))


def test_a_rotation_rewraps_them_and_shuts_out_an_old_copy_of_the_root_key(replica, tmp_path):
    known = keys(first := replica("a"))
    shutil.copy(tmp_path / "shared.key", tmp_path / "old.key")
    assert main(["vault", "rotate", "--project", str(first.folder)]) == 0
    assert keys(replica("b")) == known
    with pytest.raises(GovernError, match="old copy"):
        keys(replica("c", "old.key"))


def test_keys_from_before_there_were_copies_are_shared_by_the_first_server(replica):
    with open_state(first := replica("a")) as state, open_state(replica("b", "other.key")) as stranger:
        known = state.key("hash")
        execute(state, "DELETE FROM wrapped_keys")
        for name in ("hash", "signing"):  # making the second would tie the state to the stranger's root key
            with pytest.raises(GovernError, match=r"hash\.key is missing"):
                stranger.key(name)
        state.share_keys()
    assert keys(replica("c")) == keys(first) and known in keys(first)
