"""Keeps policies in step with their files, and takes up only whole changes."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Protocol, TypeAlias

from govern.config import FILE, load_config
from govern.errors import GovernError, InvalidPolicies, Mistake
from govern.policy.checkouts import COARSEST_TICK, GitWatch, Route, route_to
from govern.policy.document import Place
from govern.policy.files import Survey, survey
from govern.policy.parsing import parse_policies
from govern.policy.policies import Policies

_log = logging.getLogger("govern")

# In seconds. The quiet spell is longer than a tick of the kernel's clock, so any later write has a later timestamp.
QUIET = 0.05
PATIENCE = 1.0
PATIENCE_AT_START = 10.0  # there is no earlier version to go on with
RETRY = 2.0
_MAX_REST = 1.0
_JUST_NOW = 0.001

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


@dataclass(frozen=True)
class _Look:
    found: Survey
    stamps: dict[str, _Stamp]
    route: Route


class Keeper(Protocol):
    """Holds the last good version's files for longer than a process lives."""

    def keep(self, texts: Mapping[str, bytes], before: Mapping[str, bytes] | None) -> None:
        """`before` is what this process last gave to be kept, or ran in place of bad files."""

    def recall(self) -> dict[str, bytes] | None: ...

    def vouch(self) -> None:
        """Raises unless what was recalled is known to be the newest version."""


class LivePolicies:
    """`current` is the last good version. If the files are newer, `mistakes` or `waiting` says why they are not it."""

    def __init__(
        self, folder: Path, project: Path, sources: Collection[str] | None = None, keeper: Keeper | None = None
    ) -> None:
        self._folder = folder.absolute()
        self._project = project.absolute()
        self._sources, self._keeper = sources, keeper
        self._reloading = threading.Lock()
        self._resting_until = self._unchanged_at = 0.0
        self._awaited: dict[str, _Stamp] = {}  # nothing is read until one of these changes
        self._watch = GitWatch()
        self._named = self._named_folder()
        self.waiting: str | None = None
        reading = self._read_when_quiet(PATIENCE_AT_START)
        if isinstance(reading, str):
            raise GovernError(f"the policies in {folder} may be half written: {reading}")
        self.mistakes: tuple[Mistake, ...] = ()
        recalled = keeper.recall() if keeper else None
        self.current, self._good = self._first_version(reading, recalled)
        self._kept: dict[str, bytes] | None = recalled if self.mistakes else None
        self._last = self._keep(reading)

    def _first_version(self, reading: _Reading, recalled: dict[str, bytes] | None) -> tuple[Policies, dict[str, bytes]]:
        """The files are judged as an edit of the kept version, if there is one that can still be used."""
        try:
            return self._parse(reading, recalled or {}), reading.texts
        except InvalidPolicies as error:
            if not self._keeper or recalled is None:
                raise
            try:
                kept = parse_policies(recalled, self._sources)
            except InvalidPolicies:
                raise error from None
            self._keeper.vouch()
            self._reject(error, kept)
            return kept, recalled

    @property
    def status(self) -> str:
        return "waiting" if self.waiting else "rejected" if self.mistakes else "current"

    def stale(self, since: float = inf) -> bool:
        """Whether to call `reload`. Costs one stat for each policy file and folder, and for govern.yaml.

        For a statement that arrived at `since`, a look that another has taken after that, and only just now, will do.

        With more than 64 of those, a look that finds no change is followed by a rest twenty times as long as it
        took, and of at most a second. Only in that rest can a change go unnoticed.
        """
        start = time.monotonic()
        if start < self._resting_until or since < self._unchanged_at > start - _JUST_NOW:
            return False
        if self._changed(start):
            return True
        self._unchanged_at = start
        if len(self._last.stamps) > _FEW_PATHS:
            end = time.monotonic()
            self._resting_until = end + min((end - start) * _REST_PER_WORK, _MAX_REST)
        return False

    def reload(self) -> None:
        """Takes up the files if they have changed. Blocks until they are quiet, for about a second at most."""
        with self._reloading:
            if not self._changed(time.monotonic()):
                return
            reading = self._read_when_quiet(PATIENCE)
            if isinstance(reading, str):
                self._wait(reading)
                return
            if self.waiting or (reading.texts, reading.unread) != (self._last.texts, self._last.unread):
                self._take_up(reading)
            self.waiting, self._awaited = None, {}
            self._last = self._keep(reading)  # last of all: `stale` stays true until `current` is in place

    def _changed(self, now: float) -> bool:
        if self.waiting:
            return not (awaited := self._awaited) or _differ(awaited)
        return now >= self._last.trusted_until or _differ(self._last.stamps)

    def _read_when_quiet(self, patience: float) -> _Reading | str:
        """The files as they were at a moment when nothing was writing them, or why there was no such moment."""
        deadline = time.monotonic() + patience
        look = self._look()
        while time.monotonic() < deadline:
            time.sleep(QUIET)
            ambiguous = _may_hide_a_write(look.stamps)
            texts, unread = look.found.read()
            unread += self._moved()
            before, look = look, self._look()
            if look != before or look.route.work:
                continue
            if self._watch.left_a_mixture([look.stamps[str(file)] for file in look.found.files]):
                self._awaited = look.stamps
                return "git stopped before it had finished; check out again, or save a policy file to accept them all"
            # A failure to read may pass, as a lack of file descriptors does, without any stamp changing.
            trust = 0 if ambiguous else RETRY if unread else inf
            return _Reading(look.stamps, texts, unread, time.monotonic() + trust)
        if (work := look.route.work) and (marker := _stamp(str(work.marker))):
            # Another folder may be swapped in for the one in which git is stuck.
            self._awaited = {str(work.marker): marker, str(self._folder): look.stamps.get(str(self._folder))}
            return str(work)
        self._awaited, self._resting_until = {}, time.monotonic() + RETRY
        return "the files keep changing"

    def _look(self) -> _Look:
        found = survey(self._folder, self._project)
        paths = *found.folders, *found.files, *found.unreadable
        stamps = {path: _stamp(path) for path in map(str, paths)}
        last_write = max((stamp[0] for stamp in stamps.values() if stamp), default=0)
        route, config = route_to(paths, last_write), str(self._project / FILE)
        self._watch.note(route, last_write)
        return _Look(found, {**stamps, config: _stamp(config)}, route)

    def _named_folder(self) -> Path | None:
        with suppress(GovernError):
            return load_config(self._project).policies
        return None

    def _moved(self) -> list[Mistake]:
        """Once govern.yaml names another folder, no review looks at this one."""
        if self._named is None or self._named_folder() in (None, self._named):
            return []
        return [Place(FILE).mistake("`policies` now names another folder", "restart the server")]

    def _take_up(self, reading: _Reading) -> None:
        try:
            policies = self._parse(reading, self._good)
        except InvalidPolicies as error:
            self._reject(error, self.current)
            return
        if (policies.version, policies.files) != (self.current.version, self.current.files):
            self.current = policies
        self.mistakes = ()
        self._good = reading.texts
        _log.info("policy version %s is in force", policies.version)
        for warning in policies.warnings:
            _log.warning("%s", warning)

    def _parse(self, reading: _Reading, earlier: Mapping[str, bytes]) -> Policies:
        """An empty file is valid and masks nothing, but it is far more often a write that is not finished."""
        emptied = [
            Place(file).mistake("the file has become empty", "to drop its rules, delete it or leave a comment in it")
            for file, text in reading.texts.items()
            if not text.strip() and earlier.get(file, b"").strip()
        ]
        return parse_policies(reading.texts, self._sources, unread=reading.unread + emptied)

    def _reject(self, error: InvalidPolicies, staying: Policies) -> None:
        self.mistakes = error.mistakes
        _log.error("POLICY EDIT REJECTED; version %s stays in force:\n%s", staying.version, error)

    def _keep(self, reading: _Reading) -> _Reading:
        """A failure holds up no edit. The reading is then trusted only until it is time to try again."""
        if self._keeper and self._good != self._kept:
            try:
                self._keeper.keep(self._good, self._kept)
            except GovernError as error:
                _log.error("policy version %s is not yet kept as the last good one: %s", self.current.version, error)
                return replace(reading, trusted_until=min(reading.trusted_until, time.monotonic() + RETRY))
            self._kept = self._good
        return reading

    def _wait(self, reason: str) -> None:
        if reason != self.waiting:
            _log.error("POLICY EDIT IS WAITING; version %s stays in force: %s", self.current.version, reason)
        self.waiting = reason


def _differ(stamps: dict[str, _Stamp]) -> bool:
    return list(map(_stamp, stamps)) != list(stamps.values())


def _may_hide_a_write(stamps: dict[str, _Stamp]) -> bool:
    """On a file system that counts whole seconds, a second write within the tick can leave the same stamp."""
    times = (divmod(stamp[0], 10**9) for stamp in stamps.values() if stamp)
    return any(fraction == 0 and abs(time.time() - seconds) <= COARSEST_TICK for seconds, fraction in times)
