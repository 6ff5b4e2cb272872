"""Assembles columns of cells into DataRow messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from proxy.engines.encoding.cells import Cells, content, join, length_words, record
from proxy.engines.encoding.codecs import Codec
from proxy.errors import TOO_LARGE, SqlError

_NO_MESSAGES = pa.array([], pa.large_binary())
_LARGEST_ROW = 2**30


@dataclass(frozen=True, slots=True)
class Rows:
    messages: Cells
    last: bool  # whether the result ends with these

    @property
    def count(self) -> int:
        return len(self.messages)

    @property
    def data(self) -> memoryview:
        return content(self.messages)

    def split(self, count: int) -> tuple[Rows, Rows]:
        if count >= self.count:
            return self, Rows(_NO_MESSAGES, self.last)
        return Rows(self.messages[:count], False), Rows(self.messages[count:], self.last)


def encode_rows(batch: pa.RecordBatch | None, columns: Sequence[tuple[Codec, bool]], *, last: bool) -> Rows:
    """Each column comes with its codec, and whether to use the binary format."""
    if batch is None or not batch.num_rows:
        return Rows(_NO_MESSAGES, last)
    parts = []
    lengths = np.full(batch.num_rows, 6)
    for values, (codec, binary) in zip(batch.columns, columns, strict=True):
        cells = codec.encode(values, binary)
        words, sizes = length_words(cells)
        parts += [words, cells]
        lengths += sizes
    if lengths.max() > _LARGEST_ROW:
        raise SqlError(TOO_LARGE, "a row of the result is larger than 1 GiB")
    return Rows(join(record("u1,>i4,>u2", ord("D"), lengths, len(columns)), *parts), last)
