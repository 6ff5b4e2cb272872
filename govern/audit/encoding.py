"""The bytes that the audit key signs: records, footprints and the head. docs/audit.md specifies them."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from govern.state.database import Columns, storable
from proxy.evidence import Event, Footprint

FORMAT = 1


class Head(NamedTuple):
    """A record's number and hash, which stand for the whole log up to it."""

    sequence: int
    hash: str

    def __str__(self) -> str:
        return f"{self.sequence}:{self.hash}"


START = Head(0, "0" * 64)


def footprint_body(footprint: Footprint) -> str:
    """ASCII, so that any text can be stored."""
    fields = {
        "shape": footprint.shape,
        "tables": footprint.tables,
        "columns": footprint.columns,
        "tags": footprint.tags,
        "masks": footprint.masks,
        "filtered": footprint.filtered,
        "revealed": footprint.revealed,
        "policy_version": footprint.policy_version,
    }
    return json.dumps(fields, separators=(",", ":"))


class Signer:
    """Holds the audit key. Each kind of message starts differently, so that none can pass for another."""

    def __init__(self, key: bytes) -> None:
        self._mac = hmac.new(key, digestmod="sha256")
        # The two halves of HMAC (RFC 2104), keyed once: `hmac` itself takes twice as long for each record.
        block = key.ljust(64, b"\0")
        self._inner = hashlib.sha256(bytes(byte ^ 0x36 for byte in block))
        self._outer = hashlib.sha256(bytes(byte ^ 0x5C for byte in block))

    def footprint_digest(self, body: str) -> str:
        return self._sign(b"footprint " + body.encode(errors="surrogateescape"))[:32]

    def seal(self, head: Head) -> str:
        return self._sign(f"head {head}".encode(errors="surrogateescape"))

    def record_hash(self, previous: Head, fields: Sequence[object]) -> str:
        return self._sign(previous.hash.encode() + orjson.dumps(fields))

    def link(self, head: Head, events: Sequence[Event], digests: Mapping[Footprint, str]) -> tuple[Columns, Head]:
        """The records that continue the chain from `head`, and the head after them."""
        columns, bodies = _columns(head, events, digests), None
        with suppress(orjson.JSONEncodeError):
            bodies = _bodies(columns)
        if bodies is None or b"\\u0000" in b"".join(bodies):
            # One odd name must not keep a batch, and so every later record, from being written.
            columns = _columns(head, [_storable(event) for event in events], digests)
            bodies = _bodies(columns)
        hashes = self._hashes(head.hash, bodies)
        return [*columns, hashes], Head(head.sequence + len(hashes), hashes[-1])

    def _hashes(self, last: str, bodies: Sequence[bytes]) -> list[str]:
        """Runs once for every statement, so `record_hash` is inlined."""
        new_inner, new_outer, hashes = self._inner.copy, self._outer.copy, []
        for body in bodies:
            inner, outer = new_inner(), new_outer()
            inner.update(last.encode() + body)
            outer.update(inner.digest())
            hashes.append(last := outer.hexdigest())
        return hashes

    def _sign(self, message: bytes) -> str:
        mac = self._mac.copy()
        mac.update(message)
        return mac.hexdigest()


def _columns(head: Head, events: Sequence[Event], digests: Mapping[Footprint, str]) -> Columns:
    started, seconds, *plain, footprints = zip(*events, strict=True)
    numbers = list(range(head.sequence + 1, head.sequence + 1 + len(events)))
    times = ([int(each * 1e6) for each in column] for column in (started, seconds))
    return [numbers, [FORMAT] * len(events), *times, *plain, [digests[each] for each in footprints]]


def _bodies(columns: Columns) -> list[bytes]:
    return list(map(orjson.dumps, zip(*columns, strict=True)))


def _storable(event: Event) -> Event:
    return Event._make(storable(field) if isinstance(field, str) else field for field in event)
