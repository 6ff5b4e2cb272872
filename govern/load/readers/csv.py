"""Reads CSV as text.

Arrow lets an unclosed quote swallow the rows after it, which would carry their values into a column that nothing
protects. So the standard library's strict parser checks the whole file first.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from govern.load.columns import BATCH_ROWS, FileColumn, Rows
from govern.load.faults import FileFault
from govern.load.options import Options
from govern.load.progress import counting
from govern.load.readers.text import is_gzip, is_text, misencoded, open_text, reading, with_nulls

_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 2 << 20  # a row must fit in one, and Arrow reads 32 ahead
_TOO_LONG = f"a row is longer than {_BLOCK_BYTES >> 20} MiB"
_ABOVE_HEADER = "if a title stands above the header, give --skip-rows"


class CsvReader:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._blank: set[int] = set()  # rows of spaces or of too few delimiters, which Arrow leaves out
        csv.field_size_limit(_BLOCK_BYTES)
        with open_text(path, options.encoding) as text:
            lines = enumerate(islice(text, options.skip_rows, None), options.skip_rows + 1)
            top, line = next(((n, line) for n, line in lines if line.strip(_DELIMITERS + ' "\r\n')), (0, ""))
            if not line:
                raise FileFault("there is no header and no row")
            self._delimiter = options.delimiter or max(_DELIMITERS, key=lambda mark: _width(line, mark))
            self.spelling = replace(options.spelling, has_semicolons=self._delimiter == ";")
            parser = csv.reader(chain([line], text), delimiter=self._delimiter, strict=True)
            records = self._records(parser, top)
            self._header = list(options.columns) or next(records)[1]
            self._lines_above = top - 1 + parser.line_num
            self._first_row = top if options.columns else top + 1
            self.columns = [FileColumn(name, at) for at, name in enumerate(self._header, 1) if name.strip()]
            self._padded = all(name.startswith(" ") for name in self._header[1:])  # a space after every delimiter
            self.count = sum(self._check(number, cells) for number, cells in counting(records, "checking"))

    def batches(self) -> Iterator[Rows]:
        if not self.count:
            return
        numbers = (number for number in count(self._first_row) if number not in self._blank)
        for block in self._blocks():
            for start in range(0, block.num_rows, BATCH_ROWS):
                batch = block.slice(start, BATCH_ROWS)
                yield self._filled(batch, list(islice(numbers, batch.num_rows)))

    def _records(self, parser: Iterable[list[str]], top: int) -> Iterator[tuple[int, list[str]]]:
        number = top - 1
        try:
            for number, cells in enumerate(parser, top):
                if not is_text("".join(cells)):
                    column = next(at for at, cell in enumerate(cells, 1) if not is_text(cell))
                    raise FileFault(misencoded(self._options.encoding), number, column)
                yield number, cells
        except csv.Error as error:
            if "field limit" in str(error):
                raise FileFault(f"a quote is not closed, or {_TOO_LONG}", number + 1) from None
            problem = 'a quoted field does not end at its closing quote; write a quote inside it as ""'
            raise FileFault(f"{problem}, or check --delimiter and --encoding", number + 1) from None

    def _check(self, number: int, cells: list[str]) -> bool:
        """Whether the row holds anything."""
        header = self._header
        if not "".join(cells).strip():
            if cells and len(cells) != len(header):
                self._blank.add(number)
            return False
        if len(cells) != len(header):
            advice = f"{_ABOVE_HEADER}; else check --delimiter, and that fields which hold it are quoted"
            raise FileFault(f"it has {len(cells)} fields where the header has {len(header)}; {advice}", number)
        if cells == header:
            advice = "leave out the header with --skip-rows" if self._options.columns else "load each part by itself"
            raise FileFault(f"it repeats the columns' names; {advice}", number)
        if len(self.columns) < len(header):
            for at, (name, cell) in enumerate(zip(header, cells, strict=True), 1):
                if cell.strip() and not name.strip():
                    raise FileFault(f"the column has no name; {_ABOVE_HEADER}; else give --columns", number, at)
        if len(header) == 1 and not self._options.delimiter and any(mark in cells[0] for mark in _DELIMITERS[1:]):
            raise FileFault(f"it holds a delimiter but the header none; {_ABOVE_HEADER}; else give --delimiter", number)
        if self._padded and (at := next((at for at, cell in enumerate(cells, 1) if cell.startswith(' "')), 0)):
            raise FileFault("a quote must follow the delimiter at once; remove the space", number, at)
        return True

    def _blocks(self) -> Iterator[pa.RecordBatch]:
        names = [str(at) for at in range(1, len(self._header) + 1)]
        read = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=self._lines_above,
            column_names=names,
            encoding=self._options.encoding,
        )
        parse = pyarrow.csv.ParseOptions(
            delimiter=self._delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=(lambda _: "skip") if self._blank else None,
        )
        convert = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[str(column.position) for column in self.columns],
        )
        try:
            with reading():
                stream = pa.input_stream(self._path, compression="gzip" if is_gzip(self._path) else None)
                yield from pyarrow.csv.open_csv(stream, read, parse, convert)
        except (pa.ArrowException, UnicodeError):
            raise FileFault(f"{_TOO_LONG}, or the file changed while it was read") from None

    def _filled(self, batch: pa.RecordBatch, numbers: list[int]) -> Rows:
        """Without the empty rows, and with NULL for each empty field."""
        filled = pa.repeat(False, batch.num_rows)
        for values in batch.columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(values), ""))
        if filled.false_count:
            batch, numbers = batch.filter(filled), pa.array(numbers).filter(filled).to_pylist()
        arrays = [
            pc.replace_substring_regex(values, "^ ", "", max_replacements=1)
            if self._padded and column.position > 1
            else values
            for values, column in zip(batch.columns, self.columns, strict=True)
        ]
        arrays = [pc.if_else(pc.equal(values, ""), None, values) for values in arrays]
        return Rows(pa.record_batch([with_nulls(each, self._options.nulls) for each in arrays], batch.schema), numbers)


def _width(line: str, delimiter: str) -> int:
    return len(next(csv.reader([line[:_BLOCK_BYTES]], delimiter=delimiter)))
