"""The rules of erasure and retention, and the roles of those who handle requests or use the console."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias, get_args

from govern.policy.shape import Unfit

ErasureAction: TypeAlias = Literal["delete", "anonymize", "retain", "rebuild"]
RetentionAction: TypeAlias = Literal["delete", "anonymize"]
Role: TypeAlias = Literal["view", "submit", "approve", "purge", "hold", "export", "browse", "explain", "audit"]
ROLES: tuple[Role, ...] = get_args(Role)

# A bare `m` is left out: it could be minutes or months.
SPAN_UNITS = {
    spelling: unit
    for unit, short in (("hours", "h"), ("days", "d"), ("weeks", "w"), ("months", "mo"), ("years", "y"))
    for spelling in (unit, unit[:-1], short)
}
_LONGEST = {"hours": 8_760_000, "days": 365_000, "weeks": 52_000, "months": 12_000, "years": 1_000}


class Span(NamedTuple):
    """Months and years are the calendar's."""

    length: int
    unit: str

    @classmethod
    def read(cls, value: object) -> Span:
        parts = re.fullmatch(r"([0-9]{1,9}) ?([a-z]+)", value.strip().lower()) if isinstance(value, str) else None
        if not parts or parts[2] not in SPAN_UNITS:
            raise Unfit("expected a span of time", "write it as 12h, 90d, 6w, 18mo or 10y")
        span = cls(int(parts[1]), SPAN_UNITS[parts[2]])
        if not 0 < span.length <= _LONGEST[span.unit]:
            raise Unfit("a span must be above 0, and at most 1,000 years")
        return span

    def after(self, moment: datetime, direction: int = 1) -> datetime:
        from dateutil.relativedelta import relativedelta

        return moment + direction * relativedelta(**{self.unit: self.length})  # type: ignore[arg-type]

    def before(self, moment: datetime) -> datetime:
        return self.after(moment, -1)

    def __str__(self) -> str:
        return f"{self.length} {self.unit[:-1] if self.length == 1 else self.unit}"


@dataclass(frozen=True, slots=True)
class Erasure:
    action: ErasureAction
    reason: str | None = None
    columns: tuple[str, ...] = ()  # tags that `anonymize` blanks, in the place of the subject's personal ones


@dataclass(frozen=True, slots=True)
class Retention:
    keep: Span
    action: RetentionAction = "delete"
    reason: str | None = None
