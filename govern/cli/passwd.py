"""`govern passwd` stores the verifier of a user's password. The password itself is kept nowhere."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Collection
from difflib import get_close_matches
from getpass import getpass

from govern.cli.output import print_json, printable
from govern.config import load_config
from govern.errors import GovernError
from govern.policy import load_policies
from govern.state import open_state
from proxy.wire.scram import make_verifier


def run(options: argparse.Namespace) -> int:
    config = load_config(options.project)
    require_user(options.user, load_policies(config.policies, config.folder).users)
    with open_state(config) as state:
        state.set_verifier(options.user, _verifier(_password(from_stdin=options.stdin)))
    if options.format == "json":
        print_json({"user": options.user})
    else:
        print(f"The password of {printable(options.user)} is set.")
    return 0


def require_user(user: str, users: Collection[str]) -> None:
    if user not in users:
        close = get_close_matches(user, list(users), n=1)
        suggestion = f"did you mean {close[0]!r}?" if close else "add them under `users` first"
        raise GovernError(f"the policies name no user {user!r}; {suggestion}")


def _password(*, from_stdin: bool) -> str:
    try:
        password = sys.stdin.buffer.readline().decode().removesuffix("\n").removesuffix("\r") if from_stdin else _ask()
    except UnicodeError:
        raise GovernError("the password is not UTF-8") from None
    if not password:
        raise GovernError("the password is empty; nothing was changed")
    return password


def _verifier(password: str) -> str:
    try:
        return make_verifier(password)
    except ValueError as error:
        raise GovernError(f"{error}; nothing was changed") from None


def _ask() -> str:
    if not sys.stdin.isatty():
        raise GovernError("there is no terminal to ask for the password; pass --stdin to read it from standard input")
    try:
        password = getpass("New password: ")
        if password and getpass("Again: ") != password:
            raise GovernError("the two passwords differ; nothing was changed")
    except EOFError:
        return ""
    return password
