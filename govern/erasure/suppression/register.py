"""The suppression list in the state: adds erased subjects to it, lifts them, and reads it."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import orjson
from sqlalchemy import Column, Connection, delete, insert, select

from govern.erasure.finding.forms import MASK, USUAL_DIGESTS, equivalents, spellings
from govern.erasure.requests.errors import Conflict
from govern.erasure.selection import fold
from govern.erasure.stores.placeholders import is_blank
from govern.erasure.suppression.digests import NAME_PREFIX, STAND_IN_PREFIX, Label, Suppressed, digests, plain_key
from govern.errors import GovernError
from govern.policy import Policies
from govern.project_vault import ProjectVault
from govern.state import State
from govern.state.schema import requests, suppression_head, suppressions

if TYPE_CHECKING:
    from govern.erasure.trail import Trail

_AT_ONCE = 5_000  # parameters in one statement


class SuppressionList:
    """May be shared between threads. Every method but `stale` blocks."""

    def __init__(self, state: State, *, reads_stand_ins: bool = False) -> None:
        self._reads_stand_ins = reads_stand_ins
        self._state, self._database, self._bell = state, state.database, state.suppression_bell
        self._lock = threading.Lock()
        self._heard: int | None = None
        self.latest = Suppressed()  # as `current` last gave it

    def stale(self) -> bool:
        """Whether `current` would have to ask the state."""
        return self._heard is None or self._bell.has_rung(self._heard)

    def is_empty(self) -> bool:
        with self._database.reading() as connection:
            return connection.scalar(select(suppressions.c.digest).limit(1)) is None

    def current(self) -> Suppressed:
        with self._lock:
            if self.stale():
                heard = self._bell.listen()
                must_wait = self._bell.rings_early and heard != (self._heard or 0)
                with self._database.writing(suppressions) if must_wait else self._database.reading() as connection:
                    version = _version(connection)  # first, so that entries are never older than their version
                    entries = None if version == self.latest.version else self._entries(connection)
                if entries is not None:
                    self.latest = Suppressed(version, self._state.key("suppression") if entries else b"", entries)
                self._heard = heard
            return self.latest

    def add(self, trails: Mapping[str, Trail], policies: Policies, vault: ProjectVault) -> None:
        """By request. It must come before the subjects are shredded, after which their tokens cannot be found."""
        key, hash_key = self._state.key("suppression"), self._state.key("hash")
        tokens, rows = self._tokens(trails.values(), policies, vault), []
        for request, trail in trails.items():
            found = _of_trail(key, hash_key, policies, trail)
            for tag, values in trail.names.items():
                known = [tokens[tag, value] for value in values if (tag, value) in tokens]
                found.update(digests(key, Label(trail.subject, tag, "stand-in"), known))
            rows += [(digest, request, trail.subject) for digest in found]
        with self._changing() as connection:
            self._database.insert(connection, suppressions, orjson.dumps(rows), "keep")

    def announce(self) -> None:
        """Gives the list a new version, by which a server knows that rows which it holds may be an erased subject's."""
        with self._changing():
            pass

    def readmit(
        self, subject: str, names: Sequence[tuple[str, str]], policies: Policies, *, only: bool = False
    ) -> list[str]:
        """Gives the requests that suppressed one of the names, and lifts all their names, or with `only` just these."""
        key, hash_key = self._state.key("suppression"), self._state.key("hash")
        spelt = [(tag, {value, plain_key(value)}) for tag, value in names]
        named = [each for tag, values in spelt for each in _of_name(key, hash_key, policies, subject, tag, values)]
        if not (found := sorted(set[str]().union(*self.people(named).values()))):
            return []
        with self._changing() as connection:
            if only:
                _require_finished(found, connection)
            lifted = suppressions.c.digest.in_(named) if only else suppressions.c.request_id.in_(found)
            connection.execute(delete(suppressions).where(lifted))
        return found

    def requests_of(self, trails: Sequence[Trail], policies: Policies) -> list[frozenset[str]]:
        """For each, the requests that suppressed its person, under whichever names."""
        key, hash_key = self._state.key("suppression"), self._state.key("hash")
        entries = [_of_trail(key, hash_key, policies, trail) for trail in trails]
        people = self.people(set[str]().union(*entries))
        return [frozenset[str]().union(*(people.get(entry, ()) for entry in each)) for each in entries]

    def people(self, entries: Collection[str]) -> dict[str, frozenset[str]]:
        """For each of these that is listed, all the requests of its person: requests that share an entry are one's."""
        people: dict[str, frozenset[str]] = {}  # by request
        holders: dict[str, set[str]] = {}  # by entry
        asked = set(entries)
        with self._database.reading() as connection:
            while asked:
                rows = _where_in(connection, suppressions.c.digest, asked)
                for entry, request in rows:
                    holders.setdefault(entry, set()).add(request)
                new = {request for _, request in rows} - people.keys()
                people |= {request: frozenset([request]) for request in new}
                asked = {entry for entry, _ in _where_in(connection, suppressions.c.request_id, new)} - holders.keys()
        for shared in holders.values():
            if len(shared) > 1:
                merged = frozenset[str]().union(*(people[request] for request in shared))
                people |= dict.fromkeys(merged, merged)
        return {entry: people[min(holders[entry])] for entry in entries if entry in holders}

    def _entries(self, connection: Connection) -> frozenset[str]:
        digest = suppressions.c.digest
        query = select(digest) if self._reads_stand_ins else select(digest).where(~digest.startswith(STAND_IN_PREFIX))
        entries = frozenset(connection.scalars(query).all())
        if not all(entry.startswith((NAME_PREFIX, STAND_IN_PREFIX)) for entry in entries):
            raise GovernError("the suppression list is damaged, or from a newer release; restore the state, or upgrade")
        return entries

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        with self._database.writing(suppressions) as connection:
            yield connection
            version = _version(connection) + 1
            connection.execute(delete(suppression_head))
            connection.execute(insert(suppression_head).values(id=1, version=version))
            self._bell.ring()
        self._bell.wait_until_heard()

    def _tokens(self, trails: Collection[Trail], policies: Policies, vault: ProjectVault) -> dict[tuple[str, str], str]:
        import pyarrow as pa

        found: dict[tuple[str, str], str] = {}
        for tag in {tag for trail in trails for tag in trail.names} if self._state.vault_id() else ():
            values = [value for trail in trails for value in trail.names.get(tag, ())]
            tokens = vault.open().find(pa.array(values, pa.string()), policies.form(tag)).to_pylist()
            found |= {(tag, value): token for value, token in zip(values, tokens, strict=True) if token}
        return found


def _of_trail(key: bytes, hash_key: bytes, policies: Policies, trail: Trail) -> set[str]:
    found: set[str] = set()
    for tag, values in trail.names.items():
        found.update(_of_name(key, hash_key, policies, trail.subject, tag, values))
    for tag, stored in trail.stand_ins.items():
        found.update(digests(key, Label(trail.subject, tag, "stand-in"), stored))
        found.update(digests(key, Label(trail.subject, tag, "masked"), stored))
    return found


def _of_name(
    key: bytes, hash_key: bytes, policies: Policies, subject: str, tag: str, values: Collection[str]
) -> list[str]:
    """The entries for one name's spellings, and for their usual digests."""
    kind = policies.subjects.get(subject)
    is_key = kind is not None and tag == kind.key
    is_identifier = not is_key or (kind is not None and tag in kind.identifiers)
    texts = {text for value in values if fold(value) for text in equivalents(value, is_identifier)}
    found = digests(key, Label(subject, tag, "key"), texts) if is_key else []
    if is_identifier:
        texts = {text for text in texts if is_key or not is_blank(text)}
        found += digests(key, Label(subject, tag, "identifier"), texts)
    for form in USUAL_DIGESTS:
        label = Label(subject, tag, "masked" if MASK in form else "stand-in")
        found += digests(key, label, spellings(form, texts, hash_key))
    return found


def _require_finished(ids: Sequence[str], connection: Connection) -> None:
    """Until its purge, a request goes on looking for every name that it knows."""
    is_open = requests.c.id.in_(ids) & requests.c.sealed.is_not(None) & (requests.c.status != "completed")
    if unfinished := connection.scalar(select(requests.c.id).where(is_open)):
        raise Conflict(f"request {unfinished} is not finished, and would still erase by these names; purge it first")


def _where_in(connection: Connection, column: Column[str], values: Collection[str]) -> list[tuple[str, str]]:
    listed, query = list(values), select(suppressions.c.digest, suppressions.c.request_id)
    parts = (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
    return [(row[0], row[1]) for part in parts for row in connection.execute(query.where(column.in_(part)))]


def _version(connection: Connection) -> int:
    return connection.scalar(select(suppression_head.c.version)) or 0
