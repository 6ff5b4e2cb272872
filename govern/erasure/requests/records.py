"""What is stored of a request and of a legal hold. None of it is personal data."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from govern.config.requests import Regulation
from govern.erasure.plan import Action

Kind: TypeAlias = Literal["erasure", "access", "portability", "recheck", "retention"]
Status: TypeAlias = Literal[
    "pending",  # for the worker
    "waiting",  # for a person's approval
    "held",  # by a legal hold
    "running",  # begun, and interrupted or hindered by its `obstacles`
    "deleted",  # no query finds the rows; the files await a purge
    "completed",
    "rejected",
    "cancelled",
]

CLOSED: tuple[Status, ...] = ("completed", "rejected", "cancelled")
OPEN: tuple[Status, ...] = ("pending", "waiting", "held", "running", "deleted")
EXPORTS: tuple[Kind, ...] = ("access", "portability")


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def changed(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Step(Record):
    """One action on one table."""

    table: str
    action: Action
    # `started` means that the outcome is unknown until the table is read again. `done` rests on that reading.
    state: Literal["planned", "started", "done", "purged"] = "planned"
    rows: int = 0  # that a fresh read has shown to be dealt with
    left: int = 0  # at the last reading
    via: str = ""
    parent: str | None = None
    columns: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    reason: str | None = None
    unverified: str | None = None  # why the table could not be read again
    evidence: str | None = None  # of the purge
    unpurged: str | None = None  # what the purge had to leave in the files, or could not check

    @property
    def is_purged(self) -> bool:
        return self.state == "purged" and not self.unpurged


class Gap(Record):
    place: str
    reason: str


class Request(Record):
    version: Literal[1] = 1
    id: str
    kind: Kind
    status: Status
    subject: str | None = None  # the kind
    tags: tuple[str, ...] = ()  # by which the subject was named
    fingerprint: str | None = None  # of those names, under a secret key
    regulation: Regulation | None = None
    submitter: str
    submitted: datetime
    due: datetime | None = None
    needs_approval: bool = False
    decider: str | None = None  # who approved, rejected or cancelled
    decided: datetime | None = None
    started: datetime | None = None
    deleted: datetime | None = None
    verified: datetime | None = None  # after the purge. Only the request's own key is left to destroy
    completed: datetime | None = None
    expires: datetime | None = None  # of an export
    cutoff: datetime | None = None  # as of which a retention run counts, if later than its submission
    policy_version: str | None = None
    steps: tuple[Step, ...] = ()
    unreached: tuple[Gap, ...] = ()
    lingering: tuple[Gap, ...] = ()  # further such places, which show only once the work is done
    out_of_reach: tuple[Gap, ...] = ()  # by source
    keys_shredded: int = 0
    doubts: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()  # the doubts that stood when it was approved
    spares_newcomers: bool = False  # rows that arrived after the deletion are not this request's to take
    holds: tuple[str, ...] = ()  # the ids of those that block it
    obstacles: tuple[str, ...] = ()  # that the last attempt met
    revision: int = 0  # counts its changes

    @property
    def is_unsettled(self) -> bool:
        return self.status in OPEN and not self.verified

    @property
    def gaps(self) -> tuple[Gap, ...]:
        unchecked = (Gap(place=step.table, reason=step.unverified) for step in self.steps if step.unverified)
        left = (Gap(place=step.table, reason=step.unpurged) for step in self.steps if step.unpurged)
        return tuple(dict.fromkeys([*self.unreached, *self.lingering, *unchecked, *left]))

    @property
    def is_overdue(self) -> bool:
        return self.due is not None and self.status not in CLOSED and self.due < now()


class Hold(Record):
    version: Literal[1] = 1
    id: str
    subject: str
    request: str | None = None  # through which the subject was named
    reason: str | None = None  # stored only sealed, since it may name people; gone once the hold is released
    found: bool | None = None  # whether the names fitted a row when it was placed; None if a source was down
    placer: str
    placed: datetime
    releaser: str | None = None
    released: datetime | None = None
