"""Keeps a running server's policies in step with their files."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TypeAlias

from govern.errors import GovernError, InvalidPolicies, Mistake
from govern.policy.document import Place
from govern.policy.files import Survey, survey
from govern.policy.parsing import parse_policies
from govern.policy.policies import Policies

_log = logging.getLogger("govern")

# In seconds. The quiet spell is longer than a tick of the kernel's clock, so any later write has a later timestamp.
QUIET = 0.05
PATIENCE = 1.0
RETRY = 2.0
_COARSEST_TICK = 2.0
_MAX_REST = 1.0

_FEW_PATHS = 64
_REST_PER_WORK = 20


_Stamp: TypeAlias = tuple[int, int, int, int, int] | None  # the time of the last change comes first


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 - this runs before every statement, and pathlib doubles its cost
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_dev


@dataclass(frozen=True)
class _Reading:
    stamps: dict[str, _Stamp]
    texts: dict[str, bytes]
    unread: list[Mistake]
    trusted_until: float  # on the monotonic clock; after it the files are read again whatever their stamps say


class LivePolicies:
    """`current` is the last good version; `mistakes` says what is wrong with the files now, if anything is."""

    def __init__(self, folder: Path, project: Path, sources: Collection[str] | None = None) -> None:
        self._folder = folder.absolute()
        self._project = project.absolute()
        self._sources = sources
        self._reloading = threading.Lock()
        self._resting_until = 0.0
        self._gave_up = False
        reading = self._read_when_quiet()
        if reading is None:
            raise GovernError(f"the files in {folder} keep changing; try again when they are written")
        self.current: Policies = parse_policies(reading.texts, sources, unread=reading.unread)
        self.mistakes: tuple[Mistake, ...] = ()
        self._good = self._last = reading

    def stale(self) -> bool:
        """Whether to call `reload`. Costs one stat for each policy file and folder.

        With more than 64 of those, a look that finds no change is followed by a rest twenty times as long as it
        took, and of at most a second. Only in that rest can a change go unnoticed.
        """
        start = time.monotonic()
        if start < self._resting_until:
            return False
        if self._changed(start):
            return True
        if len(self._last.stamps) > _FEW_PATHS:
            end = time.monotonic()
            self._resting_until = end + min((end - start) * _REST_PER_WORK, _MAX_REST)
        return False

    def reload(self) -> None:
        """Takes up the files if they have changed. Blocks until they are quiet, for about a second at most."""
        with self._reloading:
            if not self._changed(time.monotonic()):
                return
            reading = self._read_when_quiet()
            if reading is None:
                self._give_up()
                return
            self._gave_up = False
            if (reading.texts, reading.unread) != (self._last.texts, self._last.unread):
                self._take_up(reading)
            self._last = reading  # last of all: `stale` stays true until `current` is in place

    def _changed(self, now: float) -> bool:
        last = self._last
        return now >= last.trusted_until or list(map(_stamp, last.stamps)) != list(last.stamps.values())

    def _read_when_quiet(self) -> _Reading | None:
        deadline = time.monotonic() + PATIENCE
        found, stamps = self._look()
        while time.monotonic() < deadline:
            time.sleep(QUIET)
            ambiguous = _may_hide_a_write(stamps)
            texts, unread = found.read()
            before = found, stamps
            found, stamps = self._look()
            if (found, stamps) == before:
                # A failure to read may pass, as a lack of file descriptors does, without any stamp changing.
                trust = 0 if ambiguous else RETRY if unread else inf
                return _Reading(stamps, texts, unread, time.monotonic() + trust)
        return None

    def _look(self) -> tuple[Survey, dict[str, _Stamp]]:
        found = survey(self._folder, self._project)
        return found, {path: _stamp(path) for path in map(str, (*found.folders, *found.files, *found.unreadable))}

    def _take_up(self, reading: _Reading) -> None:
        try:
            policies = parse_policies(reading.texts, self._sources, unread=reading.unread + self._emptied(reading))
        except InvalidPolicies as error:
            self.mistakes = error.mistakes
            _log.error("POLICY EDIT REJECTED; version %s stays in force:\n%s", self.current.version, error)
            return
        if policies.version != self.current.version:
            self.current = policies
        self.mistakes = ()
        self._good = reading
        _log.info("policy version %s is in force", policies.version)
        for warning in policies.warnings:
            _log.warning("%s", warning)

    def _emptied(self, reading: _Reading) -> list[Mistake]:
        """An empty file is valid and masks nothing, but it is far more often a write that is not finished."""
        return [
            Place(file).mistake("the file has become empty", "to drop its rules, delete it or leave a comment in it")
            for file, text in reading.texts.items()
            if not text.strip() and self._good.texts.get(file, b"").strip()
        ]

    def _give_up(self) -> None:
        if not self._gave_up:
            _log.error(
                "THE POLICY FILES KEEP CHANGING; version %s stays in force until they rest", self.current.version
            )
        self._gave_up = True
        self._resting_until = time.monotonic() + RETRY


def _may_hide_a_write(stamps: dict[str, _Stamp]) -> bool:
    """On a file system that counts whole seconds, a second write within the tick can leave the same stamp."""
    times = (divmod(stamp[0], 10**9) for stamp in stamps.values() if stamp)
    return any(fraction == 0 and abs(time.time() - seconds) <= _COARSEST_TICK for seconds, fraction in times)
