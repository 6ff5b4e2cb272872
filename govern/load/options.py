"""What the operator says about a file."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa

from govern.load.faults import BadOption

_SAMPLE = datetime(2030, 11, 28, tzinfo=UTC)


@dataclass(frozen=True)
class Spelling:
    """How the file writes numbers and times."""

    decimal_mark: str | None = None
    date_formats: tuple[str, ...] = ()
    time_zone: str | None = None
    has_semicolons: bool = False  # between fields, as is usual where 1.234 is more than a thousand

    def __post_init__(self) -> None:
        if not all(map(_gives_a_date, self.date_formats)):
            raise BadOption("--date-format needs a day, a month and a year, as in %d/%m/%Y or '%m/%d/%Y %H:%M'")
        if self.time_zone is not None and self.time_zone not in zoneinfo.available_timezones():
            raise BadOption("--time-zone takes a name such as UTC or Europe/Berlin")


@dataclass(frozen=True)
class Options:
    file_format: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    nulls: tuple[str, ...] = ()
    delimiter: str | None = None
    columns: tuple[str, ...] = ()
    types: Mapping[str, pa.DataType] = field(default_factory=dict)
    spelling: Spelling = field(default_factory=Spelling)

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise BadOption("--encoding takes a name such as utf-8, cp1252 or utf-16") from None
        if self.skip_rows < 0:
            raise BadOption("--skip-rows cannot be negative")
        if (mark := self.delimiter) is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise BadOption("--delimiter takes one ASCII character, or the word tab")


def _gives_a_date(spelled: str) -> bool:
    try:
        return datetime.strptime(_SAMPLE.strftime(spelled), spelled).date() == _SAMPLE.date()
    except (ValueError, re.error):
        return False
