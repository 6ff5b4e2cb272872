"""Says which scheduled jobs are due, so that each of their times is taken once among all servers."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

from cronsim import CronSim
from sqlalchemy import insert, select, tuple_, update

from govern.config.requests import Timetable
from govern.state.database import Database
from govern.state.schema import scheduled_jobs

# A purge takes locks and ends time travel, so it never starts far from the time that was chosen for it.
PURGE_WINDOW = timedelta(hours=1)
ATTEMPTS = 3  # or a job that kills its server would go round them all for ever

log = logging.getLogger("govern")


class Schedule:
    def __init__(self, timetable: Timetable, database: Database, started: datetime) -> None:
        self._database, self._started = database, started
        self._times: dict[str, str] = {job: times for job, times in timetable if times}
        self._next = dict.fromkeys(self._times, started)

    def turn(self) -> AbstractContextManager[Callable[[], bool]]:
        """Held while a job runs, so that whoever gets it knows an unfinished job to be abandoned."""
        return self._database.exclusive("schedule")

    def may_have_work(self, now: datetime) -> bool:
        return any(now >= due for due in self._next.values()) or self._unfinished(now) is not None

    def resume(self, now: datetime) -> str | None:
        """A job whose server died or stopped. Needs the turn."""
        if job := self._unfinished(now):
            self._note_attempts(job, scheduled_jobs.c.attempts + 1)
        return job

    def finish(self, job: str) -> None:
        self._note_attempts(job, None)

    def take(self, now: datetime) -> str | None:
        """The first job that is due. Its time counts as taken from here on."""
        for job, times in self._times.items():
            if now >= self._next[job]:
                is_ours = self._claim(job, times, now)
                self._next[job] = next(CronSim(times, now), datetime.max.replace(tzinfo=UTC))
                if is_ours:
                    return job
        return None

    def _unfinished(self, now: datetime) -> str | None:
        if not self._times:
            return None
        column = scheduled_jobs.c
        is_ours = tuple_(column.job, column.times).in_(list(self._times.items()))
        is_timely = (column.job != "purge") | (column.taken >= int((now - PURGE_WINDOW).timestamp()))
        with self._database.reading() as connection:
            job: str | None = connection.scalar(
                select(column.job).where(is_ours, is_timely, column.attempts < ATTEMPTS)
            )
        return job

    def _note_attempts(self, job: str, attempts: object) -> None:
        is_it = scheduled_jobs.c.job == job, scheduled_jobs.c.times == self._times[job]
        with self._database.writing(scheduled_jobs) as connection:
            connection.execute(update(scheduled_jobs).where(*is_it).values(attempts=attempts))

    def _claim(self, job: str, times: str, now: datetime) -> bool:
        latest = next(CronSim(times, now + timedelta(seconds=1), reverse=True), self._started - PURGE_WINDOW)
        is_it = scheduled_jobs.c.job == job, scheduled_jobs.c.times == times
        with self._database.writing(scheduled_jobs) as connection:
            taken = connection.scalar(select(scheduled_jobs.c.taken).where(*is_it))
            if taken is None:  # the times before a schedule was written were not missed
                taken = int(self._started.timestamp())
                connection.execute(insert(scheduled_jobs).values(job=job, times=times, taken=taken))
            if latest.timestamp() <= taken:
                return False
            if job == "purge" and latest < max(self._started, now - PURGE_WINDOW):
                log.warning("the purge of %s was missed, and waits for its next time", latest.isoformat())
                return False
            connection.execute(update(scheduled_jobs).where(*is_it).values(taken=int(latest.timestamp()), attempts=1))
        return True
