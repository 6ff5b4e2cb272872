"""`govern passwd`."""

import io
import sys

import pytest
from scramp import ScramMechanism
from scramp.utils import b64dec, b64enc

from govern.cli import main, passwd
from govern.state import open_state
from tests.state.projects import new_project


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return new_project(tmp_path)


@pytest.fixture
def run(config, monkeypatch):
    def run(*arguments, stdin=b"", typed=None):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        if typed:
            answers = iter(typed)
            monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
            monkeypatch.setattr(passwd, "getpass", lambda prompt: next(answers))
        return main(["passwd", *arguments])

    return run


def verifier(config):
    with open_state(config) as state:
        return state.verifier("ana")


def fits(verifier, password):
    iterations, salt = verifier.split("$")[1].split(":")
    _, stored_key, server_key, _ = ScramMechanism().make_auth_info(password, int(iterations), b64dec(salt))
    return verifier == f"SCRAM-SHA-256${iterations}:{salt}${b64enc(stored_key)}:{b64enc(server_key)}"


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n", b"\nsecond line\n"])
def test_reads_one_line(run, config, capsys, ending):
    assert run("ana", "--stdin", stdin=" sésame ".encode() + ending) == 0
    assert fits(verifier(config), " sésame ")
    assert capsys.readouterr().out == "The password of ana is set.\n"


def test_asks_twice(run, config, capsys):
    assert run("ana", "--format", "json", typed=["sesame", "sesame"]) == 0
    assert fits(verifier(config), "sesame")
    assert capsys.readouterr().out == '{"user": "ana"}\n'


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        ("ana --stdin", {"stdin": b"\n"}, "is empty"),
        ("ana --stdin", {"stdin": b"sesame\xff\n"}, "not UTF-8"),
        ("ana --stdin", {"stdin": b"sesame\0\n"}, "forbidden character"),
        ("ana", {"stdin": b"sesame\n"}, "pass --stdin"),
        ("ana", {"typed": ["sesame", "sesam"]}, "differ"),
        ("anna --stdin", {"stdin": b"sesame\n"}, "did you mean 'ana'?"),
        ("zoe --stdin", {"stdin": b"sesame\n"}, "add them under `users`"),
    ],
)
def test_refusals_change_nothing(run, config, capsys, arguments, given, message):
    assert run(*arguments.split(), **given) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "sesam" not in error
    assert verifier(config) is None


def test_invalid_policies_exit_3(run, config, capsys):
    (config.policies / "typo.yaml").write_text("userz: {}\n")
    assert run("ana", "--stdin", stdin=b"sesame\n") == 3
    assert "typo.yaml:1:1" in capsys.readouterr().err
