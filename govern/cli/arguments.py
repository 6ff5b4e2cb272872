"""Declares the commands, their arguments and their help. Imports nothing heavy, so that `--help` is quick."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from govern.cli.declaring import Commands, DiscreetParser, add_command, add_format, add_project, count, moment
from govern.cli.erasure_arguments import add_erasure_commands
from govern.cli.lineage_arguments import add_lineage_commands
from govern.cli.project_arguments import add_project_commands
from govern.cli.readmit_arguments import add_readmit
from govern.cli.review_arguments import add_review_commands
from govern.cli.state_arguments import add_state
from govern.cli.vault_arguments import add_apikey, add_vault

_EPILOG = """\
example:
  govern demo

exit codes:
  0 done            2 bad arguments      4 a test or verification failed
  1 could not run   3 invalid policies   5 refused by policy
"""
_AUDIT_FILTERS = ("user", "purpose", "source", "table", "column", "tag", "outcome", "since", "until", "limit")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command == "audit" and options.action:
        for name in _AUDIT_FILTERS:
            if getattr(options, name) is not None:
                parser.error(f"audit {options.action} checks the whole log, and takes no --{name}")
    return options


def _parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = DiscreetParser(
        prog="govern",
        description="Tag a column once; every query gets the masks and row filters that its\ncaller is due.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, dest=argparse.SUPPRESS, help="show the version")
    add_project(parser, Path())
    commands: Commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for add in (_add_demo, _add_serve, _add_passwd, _add_query, _add_explain, _add_audit):
        add(commands)
    for add in (
        add_project_commands,
        add_review_commands,
        add_lineage_commands,
        _add_load,
        add_erasure_commands,
        add_readmit,
        add_vault,
        add_apikey,
        add_state,
    ):
        add(commands)
    return parser


def _add_demo(commands: Commands) -> None:
    demo = add_command(
        commands, "demo", "build a sample shop, show it at work, and serve it", "demo", "demo --no-serve"
    )
    demo.add_argument("--no-serve", action="store_true", help="stop after the tour")
    demo.add_argument("--port", type=_port, metavar="N", help="the SQL port (default: 6543 if it is free)")
    demo.add_argument("--http-port", type=_port, metavar="N", help="the HTTP port (default: 8543 if it is free)")
    add_format(demo)


def _add_serve(commands: Commands) -> None:
    serve = add_command(commands, "serve", "run the SQL proxy and the HTTP API", "serve --port 6543")
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    serve.add_argument("--port", type=_port, default=6543, metavar="N", help="the SQL port (default: %(default)s)")
    serve.add_argument("--http-port", type=_port, default=8543, metavar="N", help="the HTTP port (default: 8543)")
    serve.add_argument("--workers", type=_workers, default=1, metavar="N", help="processes that serve SQL (default: 1)")
    serve.add_argument("--allow-plaintext", action="store_true", help="listen beyond loopback without TLS")
    serve.add_argument("--log-format", choices=("text", "json"), default="text", help="of the log (default: text)")


def _add_passwd(commands: Commands) -> None:
    examples = "passwd ana", "passwd ana --stdin < password.txt"
    passwd = add_command(commands, "passwd", "set the password that a user logs in with", *examples)
    passwd.add_argument("user", metavar="USER", help="a user named in the policies")
    passwd.add_argument("--stdin", action="store_true", help="read one line of standard input instead of prompting")
    add_format(passwd)


def _add_query(commands: Commands) -> None:
    examples = "query --as ana 'SELECT email FROM customer'", "query --as fay --purpose fraud-review - < report.sql"
    _add_statement(
        add_command(commands, "query", "run a statement as a user, and record it in the audit log", *examples)
    )


def _add_explain(commands: Commands) -> None:
    example = "explain --as ana 'SELECT email FROM customer'"
    _add_statement(
        add_command(commands, "explain", "show the rewritten SQL, and the rule behind each decision", example)
    )


def _add_load(commands: Commands) -> None:
    examples = "load archive.cold.people people.csv", "load shop.main.sale sales.csv.gz --date-format %d.%m.%Y"
    load = add_command(commands, "load", "protect a file's rows and add them to a table, all or nothing", *examples)
    load.add_argument("table", metavar="TABLE", help="source.schema.table, which is created if need be")
    load.add_argument("file", type=Path, metavar="FILE", help="CSV, Parquet or JSON Lines, plain or in gzip")
    load.add_argument("--file-format", choices=("csv", "parquet", "jsonl"), help="(default: by the file's extension)")
    load.add_argument("--type", action="append", default=[], metavar="COLUMN=TYPE", help="a new column's type")
    text = load.add_argument_group("CSV and JSON Lines")
    text.add_argument("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: %(default)s)")
    text.add_argument("--skip-rows", type=int, default=0, metavar="N", help="rows to leave out at the top")
    text.add_argument("--null", action="append", default=[], metavar="TEXT", help="a text that means NULL, such as N/A")
    text.add_argument("--date-format", action="append", default=[], metavar="FORMAT", help="such as %%d/%%m/%%Y")
    text.add_argument("--time-zone", metavar="ZONE", help="the zone of times that state none, such as UTC")
    csv = load.add_argument_group("CSV")
    csv.add_argument("--delimiter", metavar="CHARACTER", help="or `tab` (default: the header's , ; | or tab)")
    csv.add_argument("--decimal-mark", choices=(".", ","), metavar="MARK", help=". or , and thousands may be grouped")
    csv.add_argument("--columns", metavar="A,B,C", help="the columns' names, for a file with no header")
    add_format(load)


def _add_audit(commands: Commands) -> None:
    examples = "audit --user ana --since 7d", "audit --tag pii --outcome refused --format json", "audit verify"
    audit = add_command(commands, "audit", "search the audit log, or verify it", *examples)
    filters = audit.add_argument_group("filters (a record must match all)")
    filters.add_argument("--user", help="who ran the statement")
    filters.add_argument("--purpose", help="the purpose that they stated")
    filters.add_argument("--source", help="the source that they connected to")
    filters.add_argument("--table", help="source.schema.table, or its last parts")
    filters.add_argument("--column", help="source.schema.table.column, or its last parts")
    filters.add_argument("--tag", help="a tag, which covers its children")
    filters.add_argument("--outcome", choices=("allowed", "refused", "failed", "dropped"), help="how it ended")
    filters.add_argument("--since", type=moment, metavar="TIME", help="2030-01-31, 2030-01-31T09:30 (UTC), 2h or 7d")
    filters.add_argument("--until", type=moment, metavar="TIME", help="before this time; a date means its start")
    audit.add_argument("--limit", type=count, metavar="N", help="the newest N, shown oldest first (default: 50)")
    add_format(audit)
    actions = audit.add_subparsers(title="commands", dest="action", metavar="[verify | head]", prog="govern audit")
    verify = add_command(
        actions, "verify", "find an edit, a gap or a reordering; exit 4 if there is one", "audit verify"
    )
    verify.add_argument("--head", type=_head, help="a head that an earlier run printed, which the log must still hold")
    verify.add_argument("--against", type=Path, metavar="FILE", help="likewise the head in a receipt or a signed head")
    head = add_command(actions, "head", "verify the log, and print its head, signed", "audit head > head.json")
    for action in (verify, head):
        add_format(action, argparse.SUPPRESS)


def _add_statement(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--as", dest="user", required=True, metavar="USER", help="a user named in the policies")
    parser.add_argument("--source", help="a source in govern.yaml; needed if there are several")
    parser.add_argument("--purpose", help="one of the user's purposes")
    parser.add_argument("sql", type=_statement, metavar="SQL", help="the statement, or - to read standard input")
    add_format(parser)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # slower to import than all the rest of `--help`

        print(f"govern {version('govern')}")
        parser.exit()


def _statement(text: str) -> str:
    try:
        return (sys.stdin.buffer.read() if text == "-" else text.encode()).decode("utf-8-sig")
    except UnicodeError:
        raise argparse.ArgumentTypeError("the statement is not UTF-8") from None


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("give a port number up to 65535")
    return int(text)


def _workers(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 64:
        raise argparse.ArgumentTypeError("give a number from 1 to 64")
    return int(text)


def _head(text: str) -> tuple[int, str]:
    if not (head := re.fullmatch(r"([1-9]\d*|0(?=:0{64})):([0-9a-f]{64})", text)):
        raise argparse.ArgumentTypeError("give a head as `govern audit verify` prints it: NUMBER:HASH")
    return int(head[1]), head[2]
