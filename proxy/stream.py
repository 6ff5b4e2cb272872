"""A socket as chunks of bytes, with flow control both ways, at less cost for each message than asyncio's streams."""

from __future__ import annotations

import asyncio
import ssl
from collections.abc import Callable
from typing import cast

_HIGH_WATER = 1 << 18


class Stream(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.closed = False
        self.on_close: Callable[[], object] | None = None
        self.tap: Callable[[bytes], bool] | None = None  # is offered what arrives, and says whether it took it
        self._loop = asyncio.get_running_loop()
        self._incoming = b""
        self._outgoing: list[bytes | memoryview] = []
        self._queued = 0
        self._reading_paused = self._writing_paused = self._interrupted = False
        self._waiter: asyncio.Future[None] | None = None

    @property
    def has_input(self) -> bool:
        return bool(self._incoming)

    async def read(self) -> bytes:
        """Everything that has arrived, once there is anything. Raises ConnectionResetError at the end."""
        while not self._incoming and not self._interrupted:
            if self.closed:
                raise ConnectionResetError("the connection was closed")
            self._waiter = self._loop.create_future()
            await self._waiter
        data, self._incoming, self._interrupted = self._incoming, b"", False
        if self._reading_paused and not self.closed:
            self._reading_paused = False
            self.transport.resume_reading()
        return data

    async def gather(self, seconds: float) -> None:
        """Leaves what arrives meanwhile to the kernel, so that the next `read` gets it in one piece."""
        if not (self._reading_paused or self.closed):
            self.transport.pause_reading()
            await asyncio.sleep(seconds)
            if not self.closed:
                self.transport.resume_reading()

    def interrupt(self) -> None:
        """Makes `read` return, even with nothing."""
        self._interrupted = True
        self._wake()

    def send(self, data: bytes) -> None:
        """At once. Nothing may be queued."""
        if not self.transport.is_closing():
            self.transport.write(data)

    def ask(self, data: bytes, tap: Callable[[bytes], bool]) -> bool:
        """As `send`, with a tap for the answer, unless the peer has left or has spoken unasked."""
        if self._incoming or self.transport.is_closing():
            return False
        self.tap = tap
        self.transport.write(data)
        return True

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        """Queues the data until `flush` or `drain`, so that an answer goes out in one packet."""
        self._outgoing.append(data)
        self._queued += len(data)

    def flush(self) -> None:
        outgoing, self._outgoing, self._queued = self._outgoing, [], 0
        if outgoing and not self.transport.is_closing():
            self.transport.write(outgoing[0] if len(outgoing) == 1 else b"".join(outgoing))

    @property
    def is_behind(self) -> bool:
        return self._writing_paused or self._queued > _HIGH_WATER

    async def drain(self) -> None:
        if self._queued > 8192:
            self.flush()
        while self._writing_paused and not self.closed:
            self._waiter = self._loop.create_future()
            await self._waiter

    async def start_tls(self, context: ssl.SSLContext) -> None:
        """As the server. Nothing is read in clear from this call on."""
        secured = await self._loop.start_tls(self.transport, self, context, server_side=True)
        self.transport = cast(asyncio.Transport, secured)
        self.transport.set_write_buffer_limits(4 * _HIGH_WATER)

    def close(self) -> None:
        self.flush()
        self.closed = True
        self.transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.set_write_buffer_limits(4 * _HIGH_WATER)

    def data_received(self, data: bytes) -> None:
        if self.tap and not (self._incoming or self._writing_paused) and self.tap(data):
            return
        self._incoming += data
        if len(self._incoming) > _HIGH_WATER and not self._reading_paused:
            self._reading_paused = True
            self.transport.pause_reading()
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        self._wake()
        on_close, self.on_close = self.on_close, None  # or the two would wait for the cycle collector
        if on_close:
            on_close()

    def pause_writing(self) -> None:
        self._writing_paused = True

    def resume_writing(self) -> None:
        self._writing_paused = False
        self._wake()

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            waiter.set_result(None)
