"""Rows that were read ahead of their client, in a file without a name."""

from __future__ import annotations

import tempfile
from collections import deque
from collections.abc import Callable

import pyarrow as pa

from proxy.engines.encoding.rows import Rows
from proxy.errors import IO_ERROR, SqlError
from proxy.scratch_cipher import ScratchCipher


class Spool:
    """A queue of batches. Every call blocks. A failure waits for its turn, behind the rows that came before it."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.TemporaryFile(prefix="govern-cursor-", buffering=0)  # noqa: SIM115 (see close)
        self._cipher = ScratchCipher()
        self._queue: deque[tuple[int, int, bool] | SqlError] = deque()

    @property
    def is_empty(self) -> bool:
        return not self._queue

    def add(self, produce: Callable[[], Rows]) -> bool:
        """Whether more may follow."""
        try:
            rows = produce()
            data = pa.record_batch([rows.messages], ["message"]).serialize()
            self._file.seek(self.size)
            if self._file.write(self._cipher.encrypt(data.to_pybytes())) != data.size:
                raise OSError
        except (SqlError, OSError) as error:
            no_room = SqlError(IO_ERROR, "the rest of the result could not be kept in a temporary file")
            self._queue.append(error if isinstance(error, SqlError) else no_room)
            return False
        self._queue.append((self.size, data.size, rows.last))
        self.size += data.size
        return not rows.last

    def take(self) -> Rows:
        entry = self._queue.popleft()
        if isinstance(entry, SqlError):
            raise entry
        start, size, last = entry
        self._file.seek(start)
        data = self._cipher.decrypt(self._file.read(size))
        batch = pa.ipc.read_record_batch(data, pa.schema({"message": pa.large_binary()}))
        return Rows(batch.column(0), last)

    def close(self) -> None:
        self._file.close()
