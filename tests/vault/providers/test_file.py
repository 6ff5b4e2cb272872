"""The key file: its format, its modes, and what other processes and kills do to it."""

import hashlib
import itertools
import re
import signal
import subprocess
import sys
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vault.errors import RootKeyError
from vault.providers.file import KeyFile

OPEN = """
import os, pathlib, signal, sys
from vault.providers.file import KeyFile
file = KeyFile(pathlib.Path(sys.argv[1]))
"""
DIE_AT_STEP = """
steps = iter(range(int(sys.argv[2])))
def step(frame, event, function):
    if event == "c_call" and function.__name__ in ("unlink", "open", "write", "fsync", "replace"):
        if next(steps, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
sys.setprofile(step)
"""


@pytest.fixture
def file(tmp_path):
    file = KeyFile(tmp_path / "state" / "keys" / "root.key")
    file.prepare()
    return file


def start(script, *arguments):
    command = [sys.executable, "-c", OPEN + script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def together(script, path):
    processes = [start("print(flush=True); input()\n" + script, path) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    return [word for process in processes for word in process.communicate()[0].split()]


def test_the_formats_are_as_documented(file):
    file.rotate()
    text = file.path.read_text()
    found = re.fullmatch(r"(govern-root-key-1\nv1:[0-9a-f]{64}\nv2:([0-9a-f]{64})\n)sha256:(.*)\n", text)
    assert hashlib.sha256(found[1].encode()).hexdigest() == found[3]
    sealed = b64decode(file.wrap([b"key"])[0].removeprefix("file:v2:"))
    assert AESGCM(bytes.fromhex(found[2])).decrypt(sealed[:12], sealed[12:], b"file:v2") == b"key"


def test_only_the_owner_can_read_it(file):
    file.rotate()
    assert [path.stat().st_mode & 0o777 for path in (file.path, *file.path.parents[:2])] == [0o600, 0o700, 0o700]


@pytest.mark.parametrize("name", ["root.key", "keys/root.key"])
def test_only_prepare_makes_the_file(tmp_path, name):
    file = KeyFile(tmp_path / name)
    for call in (lambda: file.wrap([b"key"]), lambda: file.unwrap(["file:v1:"]), file.rotate, lambda: file.retire(1)):
        with pytest.raises(RootKeyError, match="is missing; restore it from your backup"):
            call()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: b"",
        lambda text: b"\xff" + text,
        lambda text: text[:100],
        lambda text: re.sub(rb"v2:.*\n", b"", text),
        lambda text: re.sub(rb"v2:.{16}", b"v2:" + b"0" * 16, text),
    ],
    ids=["empty", "binary", "cut", "lost-line", "changed"],
)
def test_a_damaged_file_is_refused_and_kept(file, damage):
    file.rotate()
    damaged = damage(file.path.read_bytes())
    file.path.write_bytes(damaged)
    for call in (file.prepare, lambda: file.wrap([b"key"]), file.rotate, lambda: file.retire(2)):
        with pytest.raises(RootKeyError, match="is damaged; restore it from your backup"):
            call()
    assert file.path.read_bytes() == damaged


def test_a_copy_from_before_a_rotation_is_named_as_a_cause(file):
    copy = file.path.read_bytes()
    file.rotate()
    wrapped = file.wrap([b"key"])
    file.path.write_bytes(copy)
    with pytest.raises(RootKeyError, match="an old copy"):
        file.unwrap(wrapped)


def test_a_folder_in_its_place_is_reported(tmp_path):
    with pytest.raises(RootKeyError, match=r"cannot use the root key file .*: Is a directory"):
        KeyFile(tmp_path).prepare()


def test_retiring_through_a_link_changes_its_target(file, tmp_path):
    linked = KeyFile(tmp_path / "link")
    linked.path.symlink_to(file.path)
    linked.retire(linked.rotate())
    assert linked.path.is_symlink()
    assert "v1:" not in file.path.read_text()


def test_processes_that_prepare_together_share_one_key(tmp_path):
    path = tmp_path / "state" / "keys" / "root.key"
    wrapped = together("file.prepare(); print(*file.wrap([b'key']))", path)
    assert KeyFile(path).unwrap(wrapped) == [b"key"] * 4


def test_processes_that_rotate_together_lose_no_version(file):
    wrapped = together("for _ in range(5): file.rotate(); print(*file.wrap([b'key']))", file.path)
    assert file.unwrap(wrapped) == [b"key"] * 20
    assert file.rotate() == 22


@pytest.mark.parametrize("call", ["file.rotate()", "file.retire(2)"])
def test_a_kill_at_any_step_loses_no_key_and_leaves_no_retired_one(tmp_path, call):
    drafts = 0
    for step in itertools.count():
        file = KeyFile(tmp_path / str(step) / "root.key")
        file.prepare()
        first = file.path.read_text().splitlines()[1]
        file.rotate()
        wrapped = file.wrap([b"key"])
        with start(DIE_AT_STEP + call, file.path, step) as process:
            assert process.wait() in (0, -signal.SIGKILL)
        drafts += len(list(file.path.parent.iterdir())) - 1
        assert file.unwrap(wrapped) == [b"key"]
        file.retire(2)
        assert list(file.path.parent.iterdir()) == [file.path]
        assert first not in file.path.read_text()
        if process.returncode == 0:
            break
    assert drafts
