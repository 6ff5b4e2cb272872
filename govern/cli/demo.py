"""`govern demo`: builds a sample shop, shows one query as three callers and one erasure, and serves the shop."""

from __future__ import annotations

import argparse
import asyncio
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import zip_longest

import uvloop

from govern.cli.output import print_json, table
from govern.config import Config
from govern.console.rendering import ROOT
from govern.demo.erasure import CHECK, COMMAND, show_erasure
from govern.demo.project import SOURCE, scratch_project
from govern.demo.tour import QUERY, Answer, take_tour
from govern.demo.workday import OFFICER, begin_workday
from govern.erasure.evidence.statements import Receipt
from govern.errors import GovernError
from govern.logs import log_to_stderr
from govern.policy import load_policies
from govern.runtime import open_runtime
from govern.serving import listen, serve
from govern.state import State
from govern.station import Station
from proxy.wire.scram import make_verifier

_HOST, _SQL_PORT, _HTTP_PORT = "127.0.0.1", 6543, 8543


@dataclass(frozen=True)
class _Invitation:
    """What it takes to try the running demo."""

    psql: str
    console: str
    passwords: dict[str, str]
    port: int
    http_port: int
    project: str
    policies: str


def run(options: argparse.Namespace) -> int:
    log_to_stderr(logging.INFO)
    _interrupt_on_termination()
    uvloop.run(_run(options))
    return 0


async def _run(options: argparse.Namespace) -> None:
    """Inside the event loop, a Ctrl-C waits for an `await`, and so cannot cut the folder's removal short."""
    with scratch_project() as config:
        await _demonstrate(config, options)


def _interrupt_on_termination() -> None:
    """So that `kill` and a closed terminal remove the scratch folder, as Ctrl-C does."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))


async def _demonstrate(config: Config, options: argparse.Namespace) -> None:
    show = _print_json if options.format == "json" else _print_text
    with ThreadPoolExecutor() as thread:
        receipt = thread.submit(show_erasure, config).result()
    async with open_runtime(config, config.sources) as runtime:
        answers = await take_tour(runtime)
        if options.no_serve:
            show(answers, receipt, None)
            return
        with _listen(options.port, _SQL_PORT) as sql_socket, _listen(options.http_port, _HTTP_PORT) as http_socket:
            await begin_workday(runtime)
            passwords = _set_passwords(runtime.state, load_policies(config.policies, config.folder).users)
            port, http_port, user = sql_socket.getsockname()[1], http_socket.getsockname()[1], answers[0].user
            psql = f"psql postgresql://{user}:{passwords[user]}@{_HOST}:{port}/{SOURCE}"
            console, folders = f"http://{_HOST}:{http_port}{ROOT}/", map(str, (config.folder, config.policies))
            invitation = _Invitation(psql, console, passwords, port, http_port, *folders)
            # Printed once `serve` has taken the signals over, so that a Ctrl-C from then on is an orderly stop.
            asyncio.get_running_loop().call_soon(show, answers, receipt, invitation)
            await serve(Station(runtime), sql_socket, http_socket)


def _listen(chosen: int | None, usual: int) -> socket.socket:
    if chosen is not None:
        return listen(_HOST, chosen)
    try:
        return listen(_HOST, usual)
    except GovernError:
        return listen(_HOST, 0)


def _set_passwords(state: State, users: Iterable[str]) -> dict[str, str]:
    passwords = {user: secrets.token_hex(8) for user in users}
    for user, password in passwords.items():
        state.set_verifier(user, make_verifier(password))
    return passwords


def _print_json(answers: Sequence[Answer], receipt: Receipt, invitation: _Invitation | None) -> None:
    callers = [
        {"user": each.user, "purpose": each.purpose, "columns": each.result.columns, "rows": each.result.values}
        for each in answers
    ]
    server = asdict(invitation) if invitation else None
    print_json({"query": QUERY, "callers": callers, "receipt": receipt.model_dump(mode="json"), "server": server})
    sys.stdout.flush()


def _print_text(answers: Sequence[Answer], receipt: Receipt, invitation: _Invitation | None) -> None:
    paragraphs = [
        "One query on a sample shop, as three callers:",
        QUERY,
        _side_by_side(answers),
        "Two tags make the difference: pii.email picks the mask, and geo.country the rows.",
        f"A customer asks to be forgotten. She is in the database, an Iceberg lake and an archive:\n  {COMMAND}",
        _erasure_table(receipt),
        f"The request is {receipt.status}, and its signature is good:\n  {CHECK}",
    ]
    if invitation:
        paragraphs += [
            f"The shop is being served. Try it from another terminal:\n  {invitation.psql}",
            f"Or open the console, as {OFFICER} with the password {invitation.passwords[OFFICER]}:\n"
            f"  {invitation.console}",
            table(("user", "password"), invitation.passwords.items()),
            f"Edit the policies, and the next statement obeys them:\n  {invitation.policies}",
            f"The receipt, the key and a printable certificate are in the project:\n  {invitation.project}",
            f"Health: http://{_HOST}:{invitation.http_port}/healthz\nCtrl-C stops the demo and removes its folder.",
        ]
    print("\n\n".join(paragraphs), flush=True)


def _erasure_table(receipt: Receipt) -> str:
    rows = ((each.table, each.action, each.rows, ", ".join(each.columns)) for each in receipt.tables)
    return table(("table", "action", "rows", "columns"), sorted(rows, reverse=True))


def _side_by_side(answers: Sequence[Answer]) -> str:
    panels = [_panel(answer) for answer in answers]
    widths = [max(map(len, panel)) for panel in panels]
    lines = zip_longest(*panels, fillvalue="")
    return "\n".join(" | ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _panel(answer: Answer) -> list[str]:
    caller = f"{answer.user}, for {answer.purpose}" if answer.purpose else answer.user
    return [caller, *table(answer.result.columns, answer.result.texts).splitlines()]
