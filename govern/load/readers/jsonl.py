"""Reads JSON Lines as text. Arrow's reader would round numbers to doubles, and knows no row's number."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from govern.load.columns import BATCH_ROWS, FileColumn, Rows
from govern.load.faults import FileFault
from govern.load.options import Options
from govern.load.progress import counting
from govern.load.readers.text import is_text, misencoded, open_text, with_nulls

_MAX_COLUMNS = 1600
_BATCH_CHARACTERS = 8 << 20
_ONE_A_LINE = "JSON Lines has one whole object on each line, with no comma after it and no list around them"


class _RepeatedKey(Exception):
    pass


class JsonLinesReader:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self.spelling, self.count = options.spelling, 0
        keys: dict[str, None] = {}
        quoted: set[str] = set()
        for number, _, record in counting(self._records(), "checking"):
            self.count += 1
            if not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
                if len(keys) > _MAX_COLUMNS:
                    raise FileFault(f"the objects have more than {_MAX_COLUMNS} different keys", number)
            quoted.update(key for key, value in record.items() if type(value) is str and not self._is_null(value))
        if not keys:
            raise FileFault("there is no object with a key")
        self.columns = [FileColumn(key, at, quoted=key in quoted) for at, key in enumerate(keys, 1)]

    def batches(self) -> Iterator[Rows]:
        records: dict[int, dict[str, Any]] = {}
        size = 0
        for number, length, record in self._records():
            records[number] = record
            size += length
            if len(records) == BATCH_ROWS or size > _BATCH_CHARACTERS:
                yield self._rows(records)
                records, size = {}, 0
        if records:
            yield self._rows(records)

    def _is_null(self, value: str) -> bool:
        return not value or value in self._options.nulls

    def _records(self) -> Iterator[tuple[int, int, dict[str, Any]]]:
        # A number stays as it was written, in bytes, which sets it apart from a string.
        decoder = json.JSONDecoder(
            object_pairs_hook=_unique, parse_int=str.encode, parse_float=str.encode, parse_constant=str.encode
        )
        with open_text(self._path, self._options.encoding) as text:
            for number, line in islice(enumerate(text, 1), self._options.skip_rows, None):
                if not is_text(line):
                    raise FileFault(misencoded(self._options.encoding), number)
                if line.isspace():
                    continue
                try:
                    record = decoder.decode(line)
                except json.JSONDecodeError as error:
                    raise FileFault(f"not valid JSON at character {error.pos + 1}; {_ONE_A_LINE}", number) from None
                except RecursionError:
                    raise FileFault("it is nested too deeply", number) from None
                except _RepeatedKey:
                    raise FileFault("an object has the same key twice", number) from None
                if not isinstance(record, dict):
                    raise FileFault(f"not an object; {_ONE_A_LINE}", number)
                if record:
                    yield number, len(line), record

    def _rows(self, records: dict[int, dict[str, Any]]) -> Rows:
        arrays = [with_nulls(_texts(records, column), self._options.nulls) for column in self.columns]
        return Rows(pa.record_batch(arrays, [str(column.position) for column in self.columns]), list(records))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise _RepeatedKey
    return record


def _texts(records: dict[int, dict[str, Any]], column: FileColumn) -> pa.Array:
    cells = [record.get(column.name) for record in records.values()]
    with suppress(pa.ArrowException, UnicodeError):
        return pa.array(cells, pa.string())
    for index, (number, cell) in enumerate(zip(records, cells, strict=True)):
        try:
            if cell is not None:
                cells[index] = cell.encode() if isinstance(cell, str) else orjson.dumps(cell, orjson.Fragment)
        except (UnicodeError, orjson.JSONEncodeError):
            raise FileFault(
                "it holds half of a surrogate pair, or is nested too deeply", number, column.position
            ) from None
    return pa.array(cells, pa.string())
