"""The rest of a cursor's rows, kept past its transaction in a file without a name."""

from __future__ import annotations

import asyncio
import tempfile
from contextlib import suppress

from proxy.engines import Sink
from proxy.errors import IO_ERROR, TOO_LARGE, SqlError
from proxy.scratch_cipher import ScratchCipher
from proxy.wire.framing import HEADER

MAX_HELD_BYTES = 1 << 30  # of all of a session's cursors
_BATCH_BYTES = 1 << 18


class HeldRows:
    """First a sink for the engine's DataRows, then a cursor over them."""

    def __init__(self, room: int, *, is_whole: bool) -> None:
        self.is_whole = is_whole  # whether no row has been fetched, so that the query could be run again
        self.size, self._room = 0, room
        self._file = tempfile.SpooledTemporaryFile(_BATCH_BYTES, prefix="govern-cursor-")  # noqa: SIM115 (see close)
        self._cipher = ScratchCipher()
        self._unwritten = bytearray()
        self._position = 0
        self._failure: SqlError | None = None

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        self.size += len(data)
        if self.size > self._room:
            message = f"a session's WITH HOLD cursors can keep at most {MAX_HELD_BYTES >> 20} MiB of rows"
            self._failure = SqlError(TOO_LARGE, message, hint="Fetch inside the transaction, or use COPY.")
        if not self._failure:
            self._unwritten += data

    async def drain(self) -> None:
        """A failure waits for `check`, since the engine's connection would not outlive it in mid-answer."""
        data, self._unwritten = self._unwritten, bytearray()
        try:
            await asyncio.to_thread(self._append, data)
        except OSError:
            self._failure = SqlError(IO_ERROR, "the rest of the cursor could not be kept in a temporary file")

    async def check(self) -> None:
        """Raises unless every row so far is kept."""
        await self.drain()
        if self._failure:
            raise self._failure

    async def fetch(self, count: int, sink: Sink) -> int:
        sent, self.is_whole = 0, False
        while not count or sent < count:
            data, rows = await asyncio.to_thread(self._read, count and count - sent)
            if not rows:
                break
            sink.write(data, rows)
            sent += rows
            await sink.drain()
        return sent

    async def close(self) -> None:
        with suppress(OSError):  # on a full disk, it tries again to write what nobody will read
            self._file.close()

    def _append(self, data: bytearray) -> None:
        self._file.write(self._cipher.encrypt(data))
        self._file.flush()

    def _read(self, most: int) -> tuple[bytes, int]:
        data, rows = bytearray(), 0
        self._file.seek(self._position)
        while (not most or rows < most) and len(data) < _BATCH_BYTES and (header := self._take(HEADER.size)):
            data += header + self._take(HEADER.unpack(header)[1] - 4)
            rows += 1
        self._position += len(data)
        return bytes(data), rows

    def _take(self, size: int) -> bytes:
        return self._cipher.decrypt(self._file.read(size))
