"""Each mask in plain Python, from its description in docs/policies.md."""

import hmac
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction


@dataclass(frozen=True)
class Mask:
    spelling: object  # in a policy file
    fits: type | tuple = object
    compute: Callable = lambda value, row, key: value

    def __call__(self, value, row, key):
        if value is None or not isinstance(value, self.fits) or (isinstance(value, bool) and self.fits is not object):
            return None
        return self.compute(value, row, key)


def _email(value, row, key):
    return f"{value[0]}***@{value.rpartition('@')[2]}" if "@" in value else "***"


def _year(value, row, key):
    if not isinstance(value, datetime):
        return date(value.year, 1, 1)
    return datetime(value.astimezone(UTC).year, 1, 1, tzinfo=UTC) if value.tzinfo else datetime(value.year, 1, 1)


def bucket(size):
    def compute(value, row, key):
        if isinstance(value, float):
            return float(math.floor(value / size) * size) if abs(value) <= 1e37 else None
        step = Decimal(str(size))
        with localcontext(prec=80):
            rounded = Fraction(value) // Fraction(step) * step
            return int(rounded.to_integral_value(ROUND_HALF_UP)) if isinstance(value, int) else rounded

    return Mask({"bucket": size}, (int, float, Decimal), compute)


def expression(sql, compute):
    """`compute` is a function of the value and the raw row."""
    return Mask({"sql": sql}, object, lambda value, row, key: compute(value, row))


CLEAR = Mask("clear")
DENY = Mask("deny")
NULLIFY = Mask("nullify", object, lambda value, row, key: None)
REDACT = Mask("redact", str, lambda value, row, key: "***")
EMAIL = Mask("email", str, _email)
LAST4 = Mask("last4", str, lambda value, row, key: "***" + (value[-4:] if len(value) > 4 else ""))
HASH = Mask("hash", str, lambda value, row, key: hmac.new(key, value.encode(), "sha256").hexdigest())
YEAR = Mask("year", date, _year)
