"""Carries requests out, and runs the scheduled jobs, for as long as a server is up."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from time import monotonic

from govern.custody import Requester
from govern.erasure.mishaps import log_failure
from govern.erasure.requests.desk import Desk
from govern.erasure.requests.office import Stopped
from govern.erasure.requests.records import Request, Status, now
from govern.erasure.schedule import Schedule
from govern.state.leases import LeaseLost

POLL_SECONDS = 0.5
FIRST_PAUSE, LONGEST_PAUSE = 2.0, 300.0

WORKER = Requester("(worker)", None, "serve")  # in audit records
SCHEDULE = Requester("(schedule)", None, "serve")

_BATCH = 10_000
_READY: tuple[Status, ...] = ("pending", "running")

log = logging.getLogger("govern")


class Backoff:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._pause, self._until = FIRST_PAUSE, 0.0

    def lengthen(self) -> None:
        self._pause, self._until = min(2 * self._pause, LONGEST_PAUSE), monotonic() + self._pause

    @property
    def is_over(self) -> bool:
        return monotonic() >= self._until


class Worker:
    """What is hindered is tried again ever less often, and never keeps a new request waiting."""

    def __init__(self, desk: Desk, schedule: Schedule, stop: threading.Event) -> None:
        self._desk, self._schedule, self._stop = desk, schedule, stop
        self._hindered, self._outage = Backoff(), Backoff()
        self._tried: set[str] = set()  # and left with no obstacle to show for it, as after a fault
        self._holds: frozenset[str] = frozenset()

    def run(self) -> None:
        while not self._stop.is_set():
            self.tick()
            self._stop.wait(POLL_SECONDS)

    def tick(self) -> None:
        if not self._outage.is_over:
            return
        try:
            self._take_up_requests()
            if self._schedule.may_have_work(now()):
                self._run_jobs()
        except Exception as error:
            log_failure("cannot look for requests", error)
            self._outage.lengthen()
        else:
            self._outage.reset()

    def _take_up_requests(self) -> None:
        if not self._desk.has_work():
            self._hindered.reset()
            return
        ready, holds = _unhindered(self._desk.find(statuses=_READY, limit=_BATCH)), self._desk.holds.ids_in_force()
        news = ready - self._tried
        if holds != self._holds:
            news |= {request.id for request in self._desk.find(statuses=["held"], limit=_BATCH)}
        self._tried, self._holds = ready, holds
        if self._hindered.is_over:
            self._work(None)
            self._hindered.lengthen()
        elif news:
            self._work(news)

    def _work(self, ids: set[str] | None) -> None:
        try:
            handled = self._desk.work(WORKER, ids, stop=self._stop)
        except Stopped:
            return
        except Exception as error:
            log_failure("requests cannot be carried out", error)
            return
        self._tried -= {request.id for request in handled} - _unhindered(handled)
        _report(handled)

    def _run_jobs(self) -> None:
        schedule = self._schedule
        with schedule.turn() as take:
            while take() and not self._stop.is_set() and (job := schedule.resume(now()) or schedule.take(now())):
                try:
                    self._run_job(job)
                except (Stopped, LeaseLost) as cause:
                    log.warning("the scheduled %s is left to the next server: %s", job, cause)
                    return
                schedule.finish(job)

    def _run_job(self, job: str) -> None:
        log.info("the scheduled %s begins", job)
        try:
            if job == "retain":
                _report([self._desk.retain(SCHEDULE, stop=self._stop)])
            else:
                _report((self._desk.purge if job == "purge" else self._desk.recheck)(SCHEDULE, stop=self._stop))
        except (Stopped, LeaseLost):
            raise
        except Exception as error:
            log_failure(f"the scheduled {job} did not finish, and waits for its next time", error)


def _unhindered(requests: Sequence[Request]) -> set[str]:
    return {request.id for request in requests if request.status in _READY and not request.obstacles}


def _report(requests: Sequence[Request]) -> None:
    for request in requests:
        if request.obstacles:
            log.warning("request %s is hindered: %s", request.id, "; ".join(request.obstacles))
        else:
            log.info("request %s is %s", request.id, request.status)
