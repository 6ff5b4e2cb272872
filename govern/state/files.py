"""Folders and files that only their owner can read, and that appear whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from govern.errors import GovernError


def make_private_folder(folder: Path) -> None:
    with reporting(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            create_file(folder / ".gitignore", b"*\n")


def read_file(path: Path) -> bytes | None:
    with reporting(path), suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def create_file(path: Path, content: bytes) -> None:
    """Leaves a file that exists as it is: of several processes, the first wins."""
    with reporting(path):
        with _draft(path, content) as draft, suppress(FileExistsError):
            path.hardlink_to(draft)
        sync_folder(path.parent)


def replace_file(path: Path, content: bytes) -> None:
    with reporting(path), _draft(path, content) as draft:
        draft.replace(path)


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """What is written appears under this name, durably, when the block ends. It never replaces a file."""
    with reporting(path):
        if path.exists():
            raise GovernError(f"{path} exists already")
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-") as file:
            yield file
            file.flush()
            os.fsync(file)
            path.hardlink_to(file.name)
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes the names in it durable."""
    with opened_folder(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GovernError(f"cannot use {path}: {error.strerror}") from None


@contextmanager
def _draft(path: Path, content: bytes) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
