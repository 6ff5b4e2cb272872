"""A key is made once, and is never silently replaced."""

import pytest

from govern.errors import GovernError
from govern.state import open_state
from tests.state.projects import execute, new_project


def test_each_key_is_its_own_and_lasts(config, state):
    keys = [state.key(name) for name in ("hash", "audit", "login")]
    assert {len(key) for key in keys} == {32}
    assert len(set(keys)) == 3
    with open_state(config) as again:
        assert again.key("hash") == keys[0]


def test_a_missing_key_is_not_made_again(state):
    state.key("hash")
    path = state.folder / "keys" / "hash.key"
    path.unlink()
    execute(state, "DELETE FROM wrapped_keys")
    with pytest.raises(GovernError, match=r"hash\.key is missing"):
        state.key("hash")
    assert not path.exists()


def test_another_key_is_refused_and_not_shown(state):
    keys = state.key("hash"), state.key("login")
    (state.folder / "keys" / "login.key").replace(state.folder / "keys" / "hash.key")
    with pytest.raises(GovernError, match="is not the hash key") as raised:
        state.key("hash")
    assert not any(key.hex() in str(raised.value) for key in keys)


@pytest.mark.parametrize("content", ["", "govern-key-1:abcd\n", f"govern-key-2:{'ab' * 32}\n"])
def test_an_unreadable_key_file_is_left_as_it_is(tmp_path, content):
    path = tmp_path / ".govern" / "keys" / "hash.key"
    path.parent.mkdir(parents=True)
    path.write_text(content)
    with open_state(new_project(tmp_path)) as state, pytest.raises(GovernError, match="damaged, or from a newer"):
        state.key("hash")
    assert path.read_text() == content


def test_a_key_file_that_was_put_there_first_is_adopted(state):
    (state.folder / "keys").mkdir()
    (state.folder / "keys" / "hash.key").write_text(f"govern-key-1:{'ab' * 32}\n")
    assert state.key("hash") == b"\xab" * 32
