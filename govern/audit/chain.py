"""Appends batches to the stored chain: each exactly once, and never to a log that has been set back."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import orjson
from sqlalchemy import Connection, func, select

from govern.audit.checkpoint import checkpoint_path, read_checkpoint, write_checkpoint
from govern.audit.encoding import START, Head, Signer, footprint_body
from govern.errors import GovernError
from govern.state import State
from govern.state.schema import audit_footprints, audit_head, audit_records
from proxy.evidence import Event, Footprint

_HEAD = select(audit_head.c.sequence, audit_head.c.hash, audit_head.c.seal)


class Chain:
    """For one thread. Other processes append to the same chain, in turn."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._database = state.database
        self._signer = Signer(state.key("audit"))
        self._stored: WeakKeyDictionary[Footprint, str] = WeakKeyDictionary()
        self._written = START
        self._in_doubt: Head | None = None  # where the last batch ends, if its commit did take effect

    def prove_writable(self) -> None:
        """Goes through every write that a batch needs, and leaves the log as it was."""
        trial = Event(0, 0, "", None, "", "", "refused", None, 0, Footprint("", ""))
        with self._database.writing(audit_records) as connection:
            head = self._head(connection)
            savepoint = connection.begin_nested()
            self._insert(connection, head, [trial], self._store_footprints(connection, [trial]))
            savepoint.rollback()
            self._move_head(connection, head)

    def append(self, events: Sequence[Event]) -> None:
        """After an error, call it again with the same events."""
        with self._database.writing(audit_records) as connection:
            head = self._head(connection)
            digests = self._store_footprints(connection, events)
            if not (self._in_doubt and _holds(connection, head, self._in_doubt)):
                self._in_doubt = self._insert(connection, head, events, digests)
                self._move_head(connection, self._in_doubt)
            written = self._in_doubt
        self._written, self._in_doubt = written, None
        self._stored.update(digests)

    def checkpoint(self) -> None:
        """Advances the checkpoint, but only along the chain that it vouches for."""
        with self._database.writing(audit_records) as connection:
            head, checkpoint = self._head(connection), read_checkpoint(self._state)
            if not _holds(connection, head, checkpoint):
                raise _altered(f"it lacks record {checkpoint.sequence}, which {checkpoint_path(self._state)} names")
            if head != checkpoint:
                write_checkpoint(self._state, head)

    def head(self) -> Head:
        with self._database.reading() as connection:
            return self._head(connection)

    def _head(self, connection: Connection) -> Head:
        """Records follow the sealed head, not the last row, so that a cut-off tail stays a gap for good."""
        if row := connection.execute(_HEAD).first():
            head = Head(row.sequence, row.hash)
            if row.seal != self._signer.seal(head):
                raise _altered("its head is forged")
        elif connection.scalar(select(func.max(audit_records.c.sequence))) is None:
            head = START
        else:
            raise _altered("its head is missing")
        if not _holds(connection, head, self._written):
            raise _altered(f"it lacks record {self._written.sequence}, which this process wrote")
        return head

    def _store_footprints(self, connection: Connection, events: Sequence[Event]) -> dict[Footprint, str]:
        digests, rows = {}, {}
        for footprint in {event.footprint for event in events}:
            if (digest := self._stored.get(footprint)) is None:
                body = footprint_body(footprint)
                digest = self._signer.footprint_digest(body)
                rows[digest] = body
            digests[footprint] = digest
        if rows:
            self._database.insert(connection, audit_footprints, orjson.dumps(list(rows.items())), "keep")
        return digests

    def _insert(
        self, connection: Connection, head: Head, events: Sequence[Event], digests: dict[Footprint, str]
    ) -> Head:
        columns, last = self._signer.link(head, events, digests)
        if self._database.append(connection, audit_records, columns) != len(events):
            raise GovernError("the state's database discards audit records; look for a trigger or a rule")
        return last

    def _move_head(self, connection: Connection, head: Head) -> None:
        row = (1, head.sequence, head.hash, self._signer.seal(head))
        self._database.insert(connection, audit_head, orjson.dumps([row]), "replace")


def _holds(connection: Connection, head: Head, earlier: Head) -> bool:
    if earlier in (head, START):
        return True
    stored = select(audit_records.c.hash).where(audit_records.c.sequence == earlier.sequence)
    return earlier.sequence < head.sequence and connection.scalar(stored) == earlier.hash


def _altered(sign: str) -> GovernError:
    return GovernError(f"the audit log was altered or set back: {sign}; run `govern audit verify`")
