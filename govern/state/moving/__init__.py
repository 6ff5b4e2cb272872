"""Moves a state from SQLite to PostgreSQL. Killed at any point, it leaves at most one in service, and can be rerun.

1. The copy is committed as `arriving`, under a new ticket. Nothing opens it, and the original still serves.
2. The original is marked `retired`, with that ticket. Now nothing opens either.
3. The copy with that ticket, and no other, becomes `arrived`.
"""

from __future__ import annotations

import secrets
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from sqlalchemy import delete, inspect, update

from govern.config import Config
from govern.config.root_key import KeyFile
from govern.errors import GovernError
from govern.state.database import Database
from govern.state.facts import read_facts
from govern.state.files import create_file, make_private_folder, read_file, reporting
from govern.state.keys import KeyName
from govern.state.migrations import migrate
from govern.state.moving.copying import copy
from govern.state.moving.original import STATE_FILE, Original, seized
from govern.state.postgres import Postgres
from govern.state.schema import state_facts
from govern.state.sqlite import Sqlite
from govern.state.store import State, escrow_of, state_folder
from vault.store import Store

_LOCK_SECONDS = 120


@dataclass(frozen=True)
class Moved:
    tables: dict[str, int] | None  # the rows of each; None if an earlier run copied them
    is_wiped: bool


def move(config: Config, folder: Path, *, wipe: bool) -> Moved:
    """From the SQLite files in `folder` to the PostgreSQL state that `config` names."""
    assert not isinstance(config.state, Path)
    with seized(folder):
        pass  # the schema must not be upgraded under a running server
    with closing(Sqlite(folder / STATE_FILE)) as database:
        migrate(database)
    target = Postgres(config.state.get_secret_value(), config.folder, _LOCK_SECONDS)
    with State(target, state_folder(config), escrow_of(config, target)) as state, seized(folder) as original:
        files = [] if folder.resolve() == state.folder.resolve() else _files_to_bring(config, folder)
        tables = None if "retired" in original.facts() else _hand_over(original, folder, files, state)
        _arrive(target, original.facts()["retired"])
        if wipe:
            state.share_keys()  # raises if the files that are about to go hold the only root key
            original.wipe()
            for path in files:
                with reporting(path):
                    path.unlink()
        with target.writing(state_facts) as connection:
            if wipe:
                connection.execute(delete(state_facts).where(state_facts.c.name == "leftovers"))
            return Moved(tables, "leftovers" not in read_facts(connection))


def _hand_over(original: Original, folder: Path, files: list[Path], state: State) -> dict[str, int]:
    if "id" not in original.facts():
        original.note("id", secrets.token_hex(16))
    origin = original.facts()["id"]
    ticket = f"{origin}:{secrets.token_hex(16)}"
    tables = copy(original, state.database, origin, ticket)
    _bring_files(files, folder, state.folder)
    if state.vault_id() not in (None, Store(state.database).vault_id()):
        raise GovernError(f"the vault's store in {folder} is missing or is another's; use `govern vault restore`")
    state.share_keys()
    original.note("retired", ticket)
    return tables


def _arrive(target: Database, ticket: str) -> None:
    with target.writing(state_facts) as connection:
        facts = read_facts(connection) if inspect(connection).has_table(state_facts.name) else {}
        if ticket not in (facts.get("arriving"), facts.get("arrived")):
            raise GovernError("this state has moved to another database already; a second copy would fork it")
        connection.execute(update(state_facts).where(state_facts.c.name == "arriving").values(name="arrived"))


def _bring_files(files: list[Path], folder: Path, home: Path) -> None:
    """Beside PostgreSQL the folder is always the project's own, wherever the SQLite files were."""
    make_private_folder(home)
    for path in files:
        content, place = read_file(path) or b"", home / path.relative_to(folder)
        make_private_folder(place.parent)
        if path.is_symlink() and not place.exists():  # a rotation would not reach a second copy of the root key
            with reporting(place):
                place.symlink_to(path.resolve())
        create_file(place, content)
        if path.suffix == ".key" and read_file(place) != content:
            raise GovernError(f"{place} differs from {path}; move it away")


def _files_to_bring(config: Config, folder: Path) -> list[Path]:
    """A root key that govern.yaml names stays where it is."""
    is_named = isinstance(config.root_key, KeyFile) and config.root_key.path
    keys = get_args(KeyName) if is_named else (*get_args(KeyName), "root")
    return [path for name in (*(f"keys/{key}.key" for key in keys), "audit.head") if (path := folder / name).exists()]
