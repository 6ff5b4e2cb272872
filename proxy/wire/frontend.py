"""The messages that a client sends: reading them as a server, and writing them as a client of PostgreSQL."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from proxy.wire.framing import HEADER, Reader, frame, malformed, text

MAX_STATEMENT = 1 << 20
MAX_MESSAGE = 16 << 20
MAX_LOGIN_MESSAGE = 10_000
PROTOCOL_3, CANCEL_REQUEST, TLS_REQUEST, GSS_REQUEST = 3 << 16, 80877102, 80877103, 80877104

SYNC = frame(b"S")
TERMINATE = frame(b"X")
_LARGEST_POSSIBLE = 1 << 30  # PostgreSQL's own limit; a longer length can only be a broken stream


class Inbox:
    """Bytes in, messages out. A message over the limit comes out at once, with no body, and is then skipped."""

    def __init__(self) -> None:
        self.limit = MAX_LOGIN_MESSAGE
        self._buffer = bytearray()
        self._skip = 0

    @property
    def is_empty(self) -> bool:
        return not (self._buffer or self._skip)

    def feed(self, data: bytes) -> None:
        if self._skip:
            skipped = min(self._skip, len(data))
            self._skip -= skipped
            data = data[skipped:]
        self._buffer += data

    def opening(self) -> bytes | None:
        """The body of a connection's first message, which has no type."""
        if len(self._buffer) < 4:
            return None
        length = int.from_bytes(self._buffer[:4])
        if not 8 <= length <= MAX_LOGIN_MESSAGE:
            raise malformed("this is not the PostgreSQL protocol, or its first message is too long")
        return self._take(4, length) if len(self._buffer) >= length else None

    def message(self) -> tuple[bytes, bytes | None] | None:
        buffer = self._buffer
        if len(buffer) < 5:
            return None
        kind, length = HEADER.unpack_from(buffer)
        if not 4 <= length <= self.limit:
            if not 4 <= length <= _LARGEST_POSSIBLE:
                raise malformed("its length is impossible")
            self._skip = max(0, length + 1 - len(buffer))
            del buffer[: length + 1]
            return kind, None
        return (kind, self._take(5, length + 1)) if len(buffer) > length else None

    def starts_with(self, prefix: bytes, *, at: int = 0) -> bool:
        """Looks ahead, so that two messages that came together can be answered in one trip to the engine."""
        return self._buffer.startswith(prefix, at)

    def _take(self, start: int, end: int) -> bytes:
        body = bytes(self._buffer[start:end])
        del self._buffer[:end]
        return body


class Bind(NamedTuple):
    portal: str
    statement: str
    parameter_formats: Sequence[int]
    parameters: Sequence[bytes | None]
    result_formats: Sequence[int]


def read_startup(reader: Reader) -> dict[str, str]:
    parameters = {}
    while name := reader.text():
        parameters[name] = reader.text()
    reader.finish()
    return parameters


def read_query(body: bytes) -> str:
    reader = Reader(body)
    sql = reader.text()
    reader.finish()
    return sql


def read_parse(body: bytes) -> tuple[str, str, tuple[int, ...]]:
    reader = Reader(body)
    parsed = reader.text(), reader.text(), reader.array("I")
    reader.finish()
    return parsed


def read_bind(body: bytes) -> Bind:
    reader = Reader(body)
    bind = Bind(reader.text(), reader.text(), reader.array("h"), reader.values(), reader.array("h"))
    reader.finish()
    if not {*bind.parameter_formats, *bind.result_formats} <= {0, 1}:
        raise malformed("a format code is neither text nor binary")
    return bind


def read_target(body: bytes) -> tuple[bool, str]:
    """Of a Describe or a Close: whether it means a portal rather than a statement, and its name."""
    if body[:1] not in (b"P", b"S"):
        raise malformed("it names neither a statement nor a portal")
    return body[:1] == b"P", read_query(body[1:])


def read_execute(body: bytes) -> tuple[str, int]:
    reader = Reader(body)
    portal, limit = reader.text(), reader.integer()
    reader.finish()
    return portal, max(limit, 0)


def opening(code: int, body: bytes = b"") -> bytes:
    return struct.pack("!II", len(body) + 8, code) + body


def startup(parameters: Mapping[str, str]) -> bytes:
    return opening(PROTOCOL_3, b"".join(text(name) + text(value) for name, value in parameters.items()) + b"\0")


def query(sql: str) -> bytes:
    return frame(b"Q", text(sql))


def parse(name: bytes, sql: str, types: Sequence[int]) -> bytes:
    return frame(b"P", name + b"\0" + text(sql) + struct.pack(f"!H{len(types)}I", len(types), *types))


def bind(
    portal: bytes, statement: bytes, formats: Sequence[int], values: Sequence[bytes | None], results: Sequence[int]
) -> bytes:
    head = struct.pack(f"!H{len(formats)}hH", len(formats), *formats, len(values))
    cells = [b"\xff\xff\xff\xff" if value is None else len(value).to_bytes(4) + value for value in values]
    tail = struct.pack(f"!H{len(results)}h", len(results), *results)
    return frame(b"B", b"".join([portal, b"\0", statement, b"\0", head, *cells, tail]))


def text_values(values: Sequence[bytes]) -> bytes:
    """What follows the names in a Bind that is all in text."""
    return b"%b%b\0\0" % (len(values).to_bytes(4), b"".join([len(value).to_bytes(4) + value for value in values]))


def describe(target: bytes, name: bytes) -> bytes:
    return frame(b"D", target + name + b"\0")


def close(target: bytes, name: bytes) -> bytes:
    return frame(b"C", target + name + b"\0")


def execute(portal: bytes, limit: int) -> bytes:
    return frame(b"E", portal + b"\0" + limit.to_bytes(4))


# For the unnamed portal, once it is bound.
RUN = execute(b"", 0) + SYNC
DESCRIBE_AND_RUN = describe(b"P", b"") + RUN
