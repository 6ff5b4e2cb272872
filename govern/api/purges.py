"""Runs the purges that people ask for, one after another, on a thread of their own."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from govern.custody import Requester
from govern.erasure.mishaps import log_failure
from govern.erasure.requests.desk import Desk
from govern.erasure.requests.office import Office, Stopped

log = logging.getLogger("govern")


class Purges:
    """The wish is not stored: a purge takes locks, so no later server should start it at a time that nobody chose."""

    def __init__(self, desk: Desk, office: Office, stop: threading.Event) -> None:
        self._desk, self._office, self._stop = desk, office, stop
        self._thread, self._lock = ThreadPoolExecutor(1, "purges"), threading.Lock()
        self._states: dict[str, Literal["running", "failed"]] = {}

    def state(self, request_id: str) -> Literal["running", "failed"] | None:
        """What a store put in the way is no failure, but among the request's obstacles."""
        return self._states.get(request_id)

    def start(self, who: Requester, request_ids: Collection[str]) -> None:
        self._office.require_audit()
        with self._lock:
            if new := [each for each in request_ids if self.state(each) != "running"]:
                for each in new:
                    self._office.record(who, f"START PURGE {each}")
                self._states.update(dict.fromkeys(new, "running"))
                self._thread.submit(self._run, who, frozenset(new))

    def wait(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _run(self, who: Requester, request_ids: frozenset[str]) -> None:
        try:
            self._desk.purge(who, request_ids, stop=self._stop)
        except Stopped:
            log.warning("a purge was cut short, and must be started again")
        except Exception as error:
            log_failure("a purge did not finish", error)
            self._states.update(dict.fromkeys(request_ids, "failed"))
            return
        for each in request_ids:
            del self._states[each]
