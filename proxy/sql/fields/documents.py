"""Masks the fields of a JSON document. The SQL follows the paths one level at a time, whatever the document holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from proxy.access import Mask, MaskKind
from proxy.catalog import Column, Kind
from proxy.sql.fields.paths import Paths, beginnings
from proxy.sql.fields.spelling import Level, Member, Spelling, is_among
from proxy.sql.shape import quote

_EXACT_NUMBER = r"^-?[0-9]{1,24}(\.[0-9]{1,12})?$"
_NUMBER = r"^-?[0-9]{1,40}(\.[0-9]{1,100})?([eE][-+]?0*[0-9]{1,2})?$"  # any double holds it
_LAST_ZEROS = r"'\.0+$|(\.[0-9]*[1-9])0+$'"
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?"
# What follows the year in 1 January, by what follows the date.
_NEW_YEARS = {"": "-01-01", _TIME: "-01-01T00:00:00", rf"{_TIME}(Z|[-+][0-9]{{2}}(:?[0-9]{{2}})?)": "-01-01T00:00:00Z"}


@dataclass(frozen=True)
class Documents:
    sql: Spelling
    plain: Callable[[Mask, str, Column], str]  # a mask on a value of a declared type
    paths: Paths

    def masked(self, raw: str, column: Column) -> str:
        """As text. A text column's value counts as JSON only if it is an object or an array."""
        document = self.sql.document(raw, column)
        if column.kind is Kind.TEXT:
            start = self.sql.call("substr", self.sql.call("ltrim", raw, self.sql.white_space), "1", "1")
            document = f"CASE WHEN {self.sql.folded(start)} IN ('{{', '[') THEN {document} END"
        depths = range(max(path.count(".") for path in self.paths) + 1)
        levels = [Level(partial(self._branches, depth=depth), self._onward(depth)) for depth in depths]
        return self.sql.rebuilt(document, levels)

    def _onward(self, depth: int) -> set[str]:
        return {start for path in self.paths for start in beginnings(path)[depth:]}

    def _branches(self, member: Member, depth: int) -> str:
        by_mask = defaultdict(list)
        for path, mask in self.paths.items():
            if path.count(".") >= depth:
                by_mask[mask].append(path)
        branches = []
        for mask, paths in by_mask.items():
            removed = mask.kind is MaskKind.DENY
            is_part = " OR ".join(self._starts(member.path, f"{path}.") for path in paths)
            masked = "NULL" if removed else f"COALESCE({self._leaf(mask, member.value)}, 'null')"
            branches.append(f"WHEN {is_among(member.path, paths)} THEN {masked}")
            branches.insert(0, f"WHEN {is_part} THEN {'NULL' if removed else quote('null')}")
        return " ".join(branches)

    def _leaf(self, mask: Mask, value: str) -> str:
        if mask.kind is MaskKind.NULLIFY:
            return "NULL"
        if mask.kind is MaskKind.BUCKET:
            return self._bucket(mask, value)
        if mask.kind is MaskKind.YEAR:
            return self._year(value)
        string = self.sql.decoded(value)
        masked = self.plain(mask, string, Column("", self.sql.schema + self.sql.text_type, Kind.TEXT))
        return f"CASE WHEN {self._starts(value, chr(34))} THEN {self.sql.encoded(masked)} END"

    def _bucket(self, mask: Mask, value: str) -> str:
        branches = []
        for pattern, number in ((_EXACT_NUMBER, self.sql.decimal), (_NUMBER, self.sql.double)):
            fits = self.sql.matches(value, pattern)
            rounded = self.plain(mask, f"CAST(CASE WHEN {fits} THEN {value} END AS {number.type})", number)
            branches.append(f"WHEN {fits} THEN {self.sql.spelled(rounded, number)}")
        return self.sql.call("regexp_replace", f"CASE {' '.join(branches)} END", _LAST_ZEROS, self.sql.first_group)

    def _year(self, value: str) -> str:
        year = self.sql.call("substr", value, "1", "5")  # with the opening quote
        branches = [
            "WHEN {} THEN {} || '{}\"'".format(self.sql.matches(value, f'^"{_DATE}{time}"$'), year, new_year)
            for time, new_year in _NEW_YEARS.items()
        ]
        return f"CASE {' '.join(branches)} END"

    def _starts(self, text: str, start: str) -> str:
        return self.sql.call("starts_with", text, quote(start))
