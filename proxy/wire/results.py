"""Sinks for rows that do not go to a client."""

from __future__ import annotations

from proxy.wire.backend import Field, read_fields
from proxy.wire.framing import Reader, messages


class Discard:
    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        """Drops them."""

    async def drain(self) -> None:
        """There is nobody to wait for."""


class Collector(Discard):
    """Keeps the last result."""

    def __init__(self) -> None:
        self.fields: list[Field] = []
        self.rows: list[list[bytes | None]] = []

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        for kind, body in messages(data):
            if kind == b"T":
                self.fields, self.rows = list(read_fields(body)), []
            elif kind == b"D":
                self.rows.append(Reader(body).values())
