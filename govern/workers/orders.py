"""What a worker is started with, and what all workers share."""

from __future__ import annotations

import asyncio
import fcntl
from dataclasses import dataclass
from typing import Literal

from govern.config import Config
from govern.defining import SharedTurn
from govern.station import Station
from proxy.gateway import Turn

_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Orders:
    """Pickled, so that a worker that is started again has the configuration of the others, whatever the file says."""

    config: Config
    log_format: str
    number: int
    door: int  # the descriptor through which it is given connections
    turns: int  # that of an empty file, in which each source has a byte to lock


def enlist(station: Station, number: int, turns: int) -> None:
    station.server.key_prefix = bytes([number + 1])
    for byte, source in enumerate(station.runtime.gateway.sources.values()):
        if not isinstance(source.defining, SharedTurn):
            source.defining = _Turn(turns, byte)


def worker_of(key: bytes) -> int:
    return int.from_bytes(key[:1]) - 1


class _Turn(Turn):
    """Excludes the other workers too. A worker that dies lets go of it."""

    def __init__(self, file: int, byte: int) -> None:
        super().__init__()
        self._file, self._byte = file, byte

    async def acquire(self) -> Literal[True]:
        await super().acquire()
        try:
            while not self._take():
                await asyncio.sleep(_POLL_SECONDS)
        except BaseException:
            super().release()
            raise
        return True

    def release(self) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._byte)
        super().release()

    def _take(self) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._byte)
        except (BlockingIOError, PermissionError):
            return False
        return True
