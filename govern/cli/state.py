"""`govern state migrate`: moves the state from SQLite to PostgreSQL."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

from govern.cli.output import print_json
from govern.config import FILE, Config, load_config
from govern.config.settings import POSTGRES_SCHEMES
from govern.plurals import counted
from govern.shell import BadArguments
from govern.state.moving import Moved, move
from govern.state.store import state_folder
from proxy.engines.postgres.address import parse_url

_LEFTOVERS = """\
The SQLite files in {folder} are retired, but still hold the vault as it is today, out of reach of later erasures.
Receipts name those files until you run this again with --wipe. First try the new state, and back it up."""


def run(options: argparse.Namespace) -> int:
    config = load_config(options.project)
    folder = options.origin or state_folder(config)
    moved = move(_aimed_at(config, options.url or options.to), folder, wipe=options.wipe)
    if options.format == "json":
        print_json({"copied": moved.tables is not None, "tables": moved.tables or {}, "wiped": moved.is_wiped})
    else:
        print(_report(moved, config, folder))
    return 0


def _aimed_at(config: Config, url: str | None) -> Config:
    if url is None:
        if isinstance(config.state, Path):
            raise BadArguments(f"give the URL of an empty PostgreSQL database, or set `state` in {FILE} to it first")
        return config
    if not url.startswith(POSTGRES_SCHEMES):
        raise BadArguments("give the target as postgresql://user:password@host:5432/database")
    try:
        parse_url(url, config.folder)
    except ValueError as error:
        raise BadArguments(f"the target: {error}") from None
    return config.model_copy(update={"written_state": replace(config.written_state, text=url)})


def _report(moved: Moved, config: Config, folder: Path) -> str:
    lines = ["The state is in PostgreSQL; an earlier run copied it."]
    if moved.tables is not None:
        rows, tables = counted(sum(moved.tables.values()), "row"), counted(len(moved.tables), "table")
        lines = [f"Moved {rows} in {tables} to PostgreSQL, and verified the copy."]
    if isinstance(config.state, Path):
        lines.append(f"Now set `state` in {FILE} to that URL, best as a ${{VARIABLE}}. Until then nothing starts.")
    lines.append(f"The SQLite files in {folder} are wiped." if moved.is_wiped else _LEFTOVERS.format(folder=folder))
    return "\n".join(lines)
