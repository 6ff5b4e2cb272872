"""The command line's arguments, help, exits and output."""

import io
import os
import re
import shlex
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from govern.cli import audit, main
from govern.cli.arguments import parse
from govern.cli.output import print_json, table

COMMANDS = ["", "demo", "serve", "passwd", "query", "explain", "check", "audit", "audit verify", "load"]
COMMANDS += ["init", "scan", "test"]
COMMANDS += [f"vault {action}".strip() for action in ("", "status", "shred", "rotate", "backup", "restore", "shreds")]
COMMANDS += [f"apikey {action}".strip() for action in ("", "issue", "list", "revoke")]
COMMANDS += ["lineage", "lineage import", "lineage show", "catalog", "state", "state migrate"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_gives_examples_that_parse(command, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    examples = capsys.readouterr().out.partition("example:\n")[2].partition("\n\n")[0].splitlines()
    chosen = {parse(shlex.split(re.split(" [<>] ", example)[0])[1:]).command for example in examples}
    assert chosen == {command.partition(" ")[0] or "demo"}


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "govern", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"proxy", "pydantic", "sqlalchemy", "sqlglot", "duckdb", "casbin", "asyncio"}


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out.startswith("govern 0.")


@pytest.mark.parametrize("line", ["--project x audit verify", "audit --project x verify", "audit verify --project x"])
def test_the_project_may_stand_anywhere(line):
    assert parse(line.split()).project == Path("x")


def test_defaults():
    assert vars(parse(["serve"])) == {
        "project": Path(),
        "command": "serve",
        "host": "127.0.0.1",
        "port": 6543,
        "allow_plaintext": False,
        "log_format": "text",
        "workers": 1,
        "http_port": 8543,
    }
    assert parse(["audit", "--format", "json", "verify"]).format == "json"


def test_a_dash_reads_the_statement(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\ufeffSELECT 'é'".encode())))
    assert parse(["query", "--as", "ana", "-"]).sql == "SELECT 'é'"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "nonsense",
        "query SELECT",
        "query --as ana \udcff",
        "serve --port 65536",
        "audit --limit 0",
        "audit --since yesterday",
        "audit --since 99999999999d",
        "audit --user ana verify",
        "audit verify --head 12",
        f"audit verify --head 0:{'f' * 64}",
    ],
    ids=ascii,
)
def test_bad_arguments_exit_2(line):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())


def test_an_error_is_one_line(tmp_path, capsys):
    assert main(["audit", "--project", str(tmp_path)]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "no govern.yaml" in line


def test_ctrl_c_is_quiet(monkeypatch, capsys):
    def interrupted(options):
        raise KeyboardInterrupt

    monkeypatch.setattr(audit, "run", interrupted)
    assert main(["audit"]) == 130
    assert capsys.readouterr() == ("", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "govern", "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_table_is_aligned_and_cannot_drive_the_terminal():
    assert table(["name", "n"], [["日本", None], ["\x1b[2J\n\u202e", 1]]).splitlines() == [
        "name             n",
        "---------------  ----",
        "日本             NULL",
        r"\x1b[2J\n\u202e  1",
    ]


def test_json_holds_any_value_and_no_control_character(capsys):
    print_json([Decimal("1.10"), date(2030, 1, 31), "é\x1b\x9b", None])
    assert capsys.readouterr().out == '["1.10", "2030-01-31", "é\\u001b\\u009b", null]\n'
