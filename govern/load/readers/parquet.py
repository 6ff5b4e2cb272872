"""Reads Parquet, with its own types."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from govern.load.columns import BATCH_ROWS, FileColumn, Rows
from govern.load.faults import FileFault
from govern.load.options import Options
from govern.load.readers.text import is_gzip, reading


class ParquetReader:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self.spelling = path, options.spelling
        with self._open() as file:
            self.columns = [FileColumn(each.name, at, each.type) for at, each in enumerate(file.schema_arrow, 1)]
            self.count: int = file.metadata.num_rows

    def batches(self) -> Iterator[Rows]:
        first = 1
        with self._open() as file:
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                batch.validate(full=True)
                yield Rows(batch, range(first, first + batch.num_rows))
                first += batch.num_rows

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with reading(), gzip.open(self._path) if is_gzip(self._path) else self._path.open("rb") as raw:
            try:
                yield pq.ParquetFile(raw, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True)
            except pa.ArrowException:
                raise FileFault("not a Parquet file, or a damaged one; check --file-format") from None
