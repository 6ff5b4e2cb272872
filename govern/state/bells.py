"""Tells the other processes that use a state that a part of it has changed, at almost no cost to those who listen."""

from __future__ import annotations

import mmap
import os
import secrets
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from govern.errors import GovernError
from govern.state.files import reporting

LEASE_SECONDS = 0.1
_REMAP_SECONDS = 0.1  # somebody may have deleted or replaced the file
_MARK = struct.Struct("Q")


class Bell(Protocol):
    @property
    def rings_early(self) -> bool:
        """Whether a listener must wait for the writer's lock to be sure of seeing the change."""

    def listen(self) -> int:
        """A mark, to be taken before the state is read."""

    def has_rung(self, mark: int) -> bool: ...

    def ring(self) -> None:
        """Comes before the commit, under the lock, so that no crash can leave a change untold."""

    def wait_until_heard(self) -> None:
        """Comes after the commit."""


class FileBell:
    """For processes on one machine: a file of random bytes, which they map, so that a look is no system call."""

    rings_early = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._memory: mmap.mmap | bytes = b""
        self._mapped_until = 0.0

    def listen(self) -> int:
        with self._opened() as file:
            self._memory = mmap.mmap(file, _MARK.size, access=mmap.ACCESS_READ)
        self._mapped_until = time.monotonic() + _REMAP_SECONDS
        return int(_MARK.unpack(self._memory)[0])

    def has_rung(self, mark: int) -> bool:
        if time.monotonic() < self._mapped_until:
            return bool(_MARK.unpack(self._memory)[0] != mark)
        try:
            return self.listen() != mark
        except GovernError:  # reading the state will say what is wrong
            return True

    def ring(self) -> None:
        with self._opened() as file:
            os.write(file, secrets.token_bytes(_MARK.size))

    def wait_until_heard(self) -> None:
        """They look before each statement."""

    @contextmanager
    def _opened(self) -> Iterator[int]:
        with reporting(self._path):
            file = os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600)
            try:
                if os.fstat(file).st_size < _MARK.size:
                    os.pwrite(file, secrets.token_bytes(_MARK.size), 0)
                yield file
            finally:
                os.close(file)


class LeaseBell:
    """For several machines: what was read is trusted for a moment, and a writer waits that long."""

    rings_early = False

    def listen(self) -> int:
        return time.monotonic_ns()

    def has_rung(self, mark: int) -> bool:
        return time.monotonic_ns() - mark > LEASE_SECONDS * 1e9

    def ring(self) -> None:
        """Every lease ends by itself."""

    def wait_until_heard(self) -> None:
        time.sleep(LEASE_SECONDS)
