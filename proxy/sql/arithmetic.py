"""Proves of sums and products that they cannot overflow.

PostgreSQL's `numeric` holds 131,072 digits, so arithmetic on columns of a declared precision is safe. That on integers
is not. DuckDB's decimals have room to spare only once they are summed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_DECLARED = re.compile(r"numeric\(([0-9]+),[0-9]+\)")
_DUCKDB_DECIMAL = re.compile(r"DECIMAL\(([0-9]+),[0-9]+\)")
_MOST_DIGITS = 10_000
INTEGER_DIGITS = 19  # also of a count of rows


class Number(NamedTuple):
    digits: int  # before the point, at most
    is_numeric: bool  # otherwise it may be an integer


def declared_digits(type_name: str) -> int:
    """0 unless the type is a `numeric` with a bound."""
    return int(found[1]) if (found := _DECLARED.fullmatch(type_name)) else 0


def can_scale_sum(type_name: str, factor: str) -> bool:
    """Whether DuckDB's sum of a column of the type, times the literal, has at most 38 digits."""
    found = _DUCKDB_DECIMAL.fullmatch(type_name)
    return found is not None and int(found[1]) + INTEGER_DIGITS + len(factor.replace(".", "")) <= 38


def result_digits(operands: Sequence[Number], signs: Sequence[str]) -> int:
    """Of operands with `+`, `-` or `*` between them; 0 if it may overflow."""
    terms = [operands[0]]
    for sign, right in zip(signs, operands[1:], strict=True):
        if sign != "*":
            terms.append(right)
        elif terms[-1].is_numeric or right.is_numeric:
            terms[-1] = Number(terms[-1].digits + right.digits, is_numeric=True)
        else:
            return 0
    digits = max(term.digits for term in terms) + len(terms)
    return digits if digits <= _MOST_DIGITS and any(term.is_numeric for term in terms[:2]) else 0
