"""What every key provider promises."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from vault.errors import RootKeyError

KEY = bytes(range(32))


def version(wrapped):
    return int(wrapped.split(":")[1].removeprefix("v"))


@pytest.mark.parametrize("count", [0, 1, 1000, 2001])
def test_keys_come_back_in_order(provider, open_root_key, count):
    keys = [os.urandom(32) for _ in range(count)]
    wrapped = provider.wrap(keys)
    assert all(item.isascii() for item in wrapped)
    assert open_root_key().unwrap(wrapped) == keys


def test_keys_of_any_length_come_back(provider):
    keys = [b"", b"\0", os.urandom(64), os.urandom(1000)]
    assert provider.unwrap(provider.wrap(keys)) == keys


def test_one_key_never_wraps_the_same_way_twice(provider):
    assert len({*provider.wrap([KEY, KEY]), *provider.wrap([KEY])}) == 3


def test_a_second_process_that_prepares_keeps_the_key(provider, open_root_key):
    wrapped = provider.wrap([KEY])
    open_root_key().prepare()
    assert provider.unwrap(wrapped) == [KEY]


def test_older_versions_unwrap_after_a_rotation(provider):
    wrapped = provider.wrap([b"first"])
    assert [provider.rotate(), provider.rotate()] == [2, 3]
    wrapped += provider.wrap([b"third"])
    assert [version(item) for item in wrapped] == [1, 3]
    assert provider.unwrap(wrapped) == [b"first", b"third"]


def test_the_rotation_and_retirement_of_another_process_are_seen_at_once(provider, open_root_key):
    other, old = open_root_key(), provider.wrap([KEY])
    assert provider.unwrap(old) == [KEY]
    newest = other.rotate()
    assert version(provider.wrap([KEY])[0]) == newest
    other.retire(newest)
    with pytest.raises(RootKeyError, match="retired"):
        provider.unwrap(old)


def test_retiring_destroys_the_earlier_versions_alone_and_for_good(provider):
    wrapped = []
    for _ in range(3):
        wrapped += provider.wrap([KEY])
        provider.rotate()
    for below in (3, 3, 2, 1, 0):
        provider.retire(below)
        assert provider.unwrap(wrapped[2:]) == [KEY]
        with pytest.raises(RootKeyError, match=r"version 2 .* retired"):
            provider.unwrap([wrapped[2], wrapped[1]])
    assert provider.rotate() == 5


def test_the_newest_version_cannot_be_retired(provider):
    wrapped = provider.wrap([KEY])
    provider.retire(1)
    with pytest.raises(RootKeyError, match="it is the newest"):
        provider.retire(2)
    assert provider.unwrap(wrapped) == [KEY]


@pytest.mark.parametrize("rotations", [0, 1])
def test_another_root_key_is_told_from_a_retired_version(provider, new_root_key, rotations):
    stranger = new_root_key()()
    stranger.prepare()
    for _ in range(rotations):
        stranger.rotate()
    with pytest.raises(RootKeyError, match="another root key") as refusal:
        provider.unwrap(provider.wrap([KEY]) + stranger.wrap([KEY]))
    assert "retired" not in str(refusal.value)


@pytest.mark.parametrize(
    "damage",
    [
        lambda item: "",
        lambda item: "other:v1:AAAA",
        lambda item: item[:-8],
        lambda item: item[:13],
        lambda item: item + "é",
        lambda item: item[:30] + ("B" if item[30] == "A" else "A") + item[31:],
        lambda item: item.replace(":v1:", ":v2:"),
    ],
    ids=["empty", "foreign", "cut", "stub", "not-ascii", "changed", "relabelled"],
)
def test_a_damaged_item_is_refused(provider, damage):
    [item] = provider.wrap([KEY])
    provider.rotate()
    with pytest.raises(RootKeyError, match="damaged"):
        provider.unwrap([item, damage(item)])


def test_threads_wrap_and_rotate_together(provider):
    def work(number):
        keys = [bytes([number, each]) for each in range(20)]
        wrapped = provider.wrap(keys)
        newest = provider.rotate()
        assert provider.unwrap(wrapped) == keys
        return newest

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(16))) == list(range(2, 18))
