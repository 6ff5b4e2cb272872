"""A copy of a recent head, in a file outside the database, which shows when the log is set back to an earlier day."""

from __future__ import annotations

import re
from pathlib import Path

from govern.audit.encoding import START, Head
from govern.errors import GovernError
from govern.state import State
from govern.state.files import read_file, replace_file


def checkpoint_path(state: State) -> Path:
    return state.folder / "audit.head"


def read_checkpoint(state: State) -> Head:
    content = read_file(checkpoint_path(state))
    if content is None:
        return START
    if not (head := re.fullmatch(rb"(\d{1,18}):([0-9a-f]{64})\s*", content)):
        raise GovernError(f"{checkpoint_path(state)} is damaged; restore it, or move it away to go on without it")
    return Head(int(head[1]), head[2].decode())


def write_checkpoint(state: State, head: Head) -> None:
    replace_file(checkpoint_path(state), f"{head}\n".encode())
