"""The rest of a cursor's rows, kept past its transaction in a file without a name."""

from __future__ import annotations

import asyncio
import tempfile

from proxy.engines import Sink
from proxy.errors import IO_ERROR, SqlError
from proxy.wire.framing import HEADER

_BATCH_BYTES = 1 << 18


class HeldRows:
    """First a sink for the engine's DataRows, then a cursor over them."""

    def __init__(self, *, is_whole: bool) -> None:
        self.is_whole = is_whole  # whether no row has been fetched, so that the query could be run again
        self._file = tempfile.SpooledTemporaryFile(_BATCH_BYTES, prefix="govern-cursor-")  # noqa: SIM115 (see close)
        self._unwritten = bytearray()
        self._position = 0

    def write(self, data: bytes | memoryview, rows: int = 0) -> None:
        self._unwritten += data

    async def drain(self) -> None:
        data, self._unwritten = self._unwritten, bytearray()
        try:
            await asyncio.to_thread(self._file.write, data)
        except OSError:
            raise SqlError(IO_ERROR, "the rest of the cursor could not be kept in a temporary file") from None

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
        self._file.close()

    def _read(self, most: int) -> tuple[bytes, int]:
        data, rows = bytearray(), 0
        self._file.seek(self._position)
        while (not most or rows < most) and len(data) < _BATCH_BYTES and (header := self._file.read(HEADER.size)):
            data += header + self._file.read(HEADER.unpack(header)[1] - 4)
            rows += 1
        self._position += len(data)
        return bytes(data), rows
