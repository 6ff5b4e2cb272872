"""Reads files as batches of rows. A reader checks a file's structure when it is made, and can go over it again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from govern.load.columns import FileColumn, Rows
from govern.load.faults import BadOption, FileFault
from govern.load.options import Options, Spelling
from govern.load.readers.csv import CsvReader
from govern.load.readers.jsonl import JsonLinesReader
from govern.load.readers.parquet import ParquetReader


class Reader(Protocol):
    spelling: Spelling

    @property
    def columns(self) -> Sequence[FileColumn]: ...

    @property
    def count(self) -> int:
        """The number of rows."""

    def batches(self) -> Iterator[Rows]: ...


_READERS: dict[str, Callable[[Path, Options], Reader]] = {
    **dict.fromkeys(("csv", "tsv"), CsvReader),
    **dict.fromkeys(("jsonl", "ndjson"), JsonLinesReader),
    "parquet": ParquetReader,
}


def open_reader(path: Path, options: Options) -> Reader:
    if not path.is_file():
        raise FileFault("not a regular file, which a load reads more than once" if path.exists() else "no such file")
    reader = _READERS.get(options.file_format or path.name.lower().removesuffix(".gz").rpartition(".")[2])
    if not reader:
        raise BadOption(f"{path}: the extension names no format; give --file-format as csv, parquet or jsonl")
    if reader is not CsvReader and (options.delimiter or options.columns or options.spelling.decimal_mark):
        raise BadOption("--delimiter, --decimal-mark and --columns are for CSV only")
    return reader(path, options)
