"""Chooses a new column's type from all of its text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.faults import FileFault, Misfit, first_misfit
from govern.load.options import Spelling
from govern.load.values import numbers, times
from govern.load.values.patterns import matches, require, trimmed
from govern.load.values.types import MAX_DIGITS, TIMESTAMP, TIMESTAMPTZ

_CODE = re.compile(
    r"zip|postal|post_?code|phone|mobile|fax|(?<!dis)card|account|iban|(^|_)(plz|tel|cell|acct|ssn)(\d|_|$)"
)
_MEASURE = re.compile(r"(balance|amount|total|limit|fee|price|(?<!ac)count)s?$")
_DECIMAL = pa.decimal128(MAX_DIGITS)  # stands for any precision and scale
_NUMBERS = (pa.int64(), _DECIMAL, pa.float64())

_PART, _MONTH = r"(?:[0-2]?\d|3[01])", r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DAYS = (
    rf"{_PART}[-/.] ?{_PART}[-/.] ?\d{{4}}",
    rf"\d{{4}}[-/.]{_PART}[-/.]{_PART}",
    rf"{_PART}/{_PART}/\d\d",
    r"[0-3]\d[-.][01]\d[-.]\d\d",
    rf"{_PART}\.?[- /]{_MONTH}[- /]\d{{2,4}}",
    rf"{_MONTH} {_PART},? \d{{4}}",
)
_ANY_DATE = rf"(?:[A-Z][a-z]+, )?(?:{'|'.join(_DAYS)})(?:,?[T ]\d\d?:\d\d.{{0,24}})?"
_ANY_NUMBER = f"{numbers.marked('.')}|{numbers.marked(',')}"
# What most values of a column may look like, the spelling that needs no flag, and what to do about any other.
_FAMILIES = {
    "date": (_ANY_DATE, times.ISO, "give its --date-format, such as %d/%m/%Y or %m/%d/%Y"),
    "number": (_ANY_NUMBER, f"{numbers.PLAIN}(?:{numbers.EXPONENT})?", "give --decimal-mark as , or ."),
}


class Inference:
    def __init__(self, name: str, quoted: bool, spelling: Spelling) -> None:
        self._name, self._spelling = name, spelling
        self._types = [pa.bool_(), *_NUMBERS, pa.date32(), TIMESTAMP, TIMESTAMPTZ]
        self._alike = dict.fromkeys(_FAMILIES, 0)
        if quoted or (_CODE.search(name) and not _MEASURE.search(name)):
            self._types = [kind for kind in self._types if kind not in _NUMBERS]
            del self._alike["number"]
        if quoted:
            self._types.remove(pa.bool_())
        if spelling.time_zone:
            self._types.remove(TIMESTAMP)
        self._count = self._whole_digits = self._scale = 0
        self._has_exponent = False
        self._odd_row = 0  # the row that ruled out the last type
        self._respelled: set[str] = set()

    def see(self, values: pa.Array, rows: Sequence[int]) -> None:
        values = trimmed(values)
        self._count += len(values) - values.null_count
        for family in self._alike:
            loose, strict, _ = _FAMILIES[family]
            alike = values.filter(matches(values, loose))
            self._alike[family] += len(alike)
            if matches(alike, strict).false_count or numbers.are_ambiguous(alike, self._spelling):
                self._respelled.add(family)
        tried, self._types = self._types, [kind for kind in self._types if self._fits(kind, values)]
        if tried and not self._types:
            self._odd_row = rows[max(first_misfit(values, partial(self._read, kind))[0] for kind in tried)]

    def conclude(self, position: int) -> tuple[pa.DataType, str | None]:
        """The type, and a warning if it is likely to surprise."""
        for kind in self._types if self._count else ():
            if kind == _DECIMAL:
                # Room for later loads: 18 digits are the most that DuckDB keeps in 64 bits.
                digits = self._whole_digits + self._scale
                if digits <= MAX_DIGITS and not self._has_exponent:
                    return pa.decimal128(18 if digits <= 12 else MAX_DIGITS, self._scale), None
            elif kind != pa.float64() or self._has_exponent:
                return kind, None
        for family, alike in self._alike.items() if self._odd_row else ():
            if alike == self._count and family in self._respelled:
                advice = f"{_FAMILIES[family][2]}, or keep the column as text with --type"
                raise FileFault(f"the {family} is in a form that needs explaining; {advice}", self._odd_row, position)
            if alike * 2 > self._count:
                problem = (
                    f"column {self._name} is text, because row {self._odd_row} has no plain {family} like the rest"
                )
                return pa.string(), f"{problem}; see --type and --null"
        return pa.string(), None

    def _fits(self, kind: pa.DataType, values: pa.Array) -> bool:
        try:
            self._read(kind, values)
        except Misfit:
            return False
        return True

    def _read(self, kind: pa.DataType, values: pa.Array) -> None:
        if kind == pa.bool_():
            require(values, "(?i:true|false)", "")
        elif kind in _NUMBERS:
            self._read_numbers(kind, numbers.plain(values, self._spelling))
        elif kind == pa.date32():
            require(days := times.iso(values, self._spelling), times.DATE, "")
            times.to_date(days, kind)
        else:
            times.to_timestamp(times.iso(values, self._spelling), kind, None, self._spelling.time_zone)

    def _read_numbers(self, kind: pa.DataType, values: pa.Array) -> None:
        if kind == pa.int64():
            require(values, r"-?\d+", "")
            numbers.to_integer(values, kind)
            return
        # A capital E with no sign, as in 12E3, is more often a code than a number.
        require(values, rf"{numbers.PLAIN}(?:e[-+]?\d+|E[-+]\d+)?", "")
        self._has_exponent |= bool(pc.match_substring(values, "e", ignore_case=True).true_count)
        if kind == pa.float64():
            numbers.to_float(values, kind)
            return
        self._whole_digits = max(self._whole_digits, _longest(values, r"^-?(?P<digits>\d*)"))
        self._scale = max(self._scale, _longest(values, r"\.(?P<digits>\d*)"))


def _longest(values: pa.Array, pattern: str) -> int:
    return pc.max(pc.utf8_length(pc.struct_field(pc.extract_regex(values, pattern), "digits"))).as_py() or 0
