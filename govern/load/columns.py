"""The columns and rows that readers and targets exchange."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from proxy.catalog import Kind

BATCH_ROWS = 20_000


@dataclass(frozen=True)
class FileColumn:
    name: str  # as the file has it, so it may be data: messages give the position instead
    position: int  # counted from 1
    type: pa.DataType | None = None  # None where the file has only text
    quoted: bool = False  # the file marks it as a string, so it holds no numbers


@dataclass(frozen=True)
class Column:
    """A table's column. A type that Arrow lacks travels as a string, for the target to parse."""

    name: str
    type: pa.DataType
    holds: Kind = Kind.TEXT  # what a string stands for
    limit: int | None = None  # a text's characters, or the digits of a time's fraction of a second
    nullable: bool = True
    has_default: bool = False

    @property
    def is_text(self) -> bool:
        return bool(self.type == pa.string()) and self.holds is Kind.TEXT


class Rows(NamedTuple):
    batch: pa.RecordBatch
    numbers: Sequence[int]  # as the file counts them
