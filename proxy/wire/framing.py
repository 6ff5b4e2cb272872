"""Frames, and the primitive values inside them."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from proxy.errors import INVALID_ENCODING, PROTOCOL_VIOLATION, SqlError

HEADER = struct.Struct("!cI")


def frame(kind: bytes, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body) + 4) + body


def messages(data: bytes | memoryview) -> Iterator[tuple[bytes, bytes]]:
    """The kind and body of each of these whole frames."""
    at = 0
    while at < len(data):
        kind, length = HEADER.unpack_from(data, at)
        yield kind, bytes(data[at + 5 : at + 1 + length])
        at += 1 + length


def text(value: str) -> bytes:
    # A NUL would end the string early, and the rest would be read as further fields.
    return value.replace("\0", "\ufffd").encode(errors="replace") + b"\0"


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise SqlError(INVALID_ENCODING, f'invalid byte sequence for encoding "UTF8" at byte {error.start}') from None


def malformed(what: str) -> SqlError:
    return SqlError(PROTOCOL_VIOLATION, f"malformed message: {what}")


class Reader:
    """Reads the values of one message body, in order."""

    __slots__ = ("_at", "_body")

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._at = 0

    def take(self, size: int) -> bytes:
        start = self._at
        self._at = start + size
        if size < 0 or self._at > len(self._body):
            raise malformed("it ends inside a value")
        return self._body[start : self._at]

    def text(self) -> str:
        start = self._at
        end = self._body.find(0, start)
        if end < 0:
            raise malformed("a string has no end")
        self._at = end + 1
        return decode(self._body[start:end])

    def count(self) -> int:
        return int.from_bytes(self.take(2))

    def integer(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def value(self) -> bytes | None:
        size = self.integer()
        return None if size == -1 else self.take(size)

    def values(self) -> list[bytes | None]:
        return [self.value() for _ in range(self.count())]

    def array(self, code: str) -> tuple[int, ...]:
        """A count, then that many numbers of the given `struct` code."""
        layout = f"!{self.count()}{code}"
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def finish(self) -> None:
        if self._at != len(self._body):
            raise malformed("it goes on after its last value")
