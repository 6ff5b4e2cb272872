"""Decides whether an answer is one that the twin could have given.

SQL leaves two things open: the order of rows that tie under ORDER BY, and so which of them a LIMIT keeps, and the
order in which floats are added. Everything else must be equal.
"""

import math
import re
from collections import Counter, defaultdict

from tests.corpus.answers import ask

LAST_LIMIT = re.compile(r"\s+LIMIT\s+\d+\s*$", re.IGNORECASE)
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
INNERMOST = re.compile(r"\([^()]*\)")
# Far above what reordering a million additions of doubles can change, and far below what one hidden row does.
TOLERANCE = 1e-9


def assert_agrees(got, twin, sql, parameters=None):
    """Returns the twin's answer."""
    expected = ask(twin, sql, parameters)
    assert got.sqlstate == expected.sqlstate, f"got: {got.message or 'rows'}\ntwin: {expected.message or 'rows'}"
    assert got.names == expected.names
    assert got.types == expected.types
    assert len(got.rows) == len(expected.rows)
    if not _is_ordered(sql) and Counter(got.rows) == Counter(expected.rows):
        return expected
    if not all(map(_same, got.rows, expected.rows)):
        _assert_drawn_from(got.rows, _ties(twin, sql, parameters, len(expected.names)))
    return expected


def _ties(twin, sql, parameters, width):
    """The twin's rows without the LIMIT, in runs that the statement's ORDER BY cannot tell apart.

    The sort keys need not be among the columns. So ties are broken by all columns, first upwards and then downwards:
    a run ends wherever both orders have given the same rows so far.
    """
    unlimited = LAST_LIMIT.sub("", sql) + ("\n," if _is_ordered(sql) else "\nORDER BY")

    def sorted_by_all(direction):
        keys = ", ".join(f"{place} {direction}" for place in range(1, width + 1))
        answer = ask(twin, f"{unlimited} {keys}", parameters)
        if answer.sqlstate:
            raise RuntimeError(f"the rows differ, and their ties cannot be found: {answer.message}")
        return answer.rows

    run, upwards_only, downwards_only = [], _Bag(), _Bag()
    for up, down in zip(sorted_by_all("ASC NULLS LAST"), sorted_by_all("DESC NULLS FIRST"), strict=True):
        run.append(up)
        if not downwards_only.take(up):
            upwards_only.add(up)
        if not upwards_only.take(down):
            downwards_only.add(down)
        if not upwards_only:
            yield run
            run = []


def _assert_drawn_from(rows, runs):
    start = 0
    for run in runs:
        if start >= len(rows):
            return
        allowed = _Bag(run)
        for place, row in enumerate(rows[start : start + len(run)], start + 1):
            assert allowed.take(row), f"row {place} is {row}; the twin has {len(run)} there, such as {run[:3]}"
        start += len(run)
    assert start >= len(rows), "the twin's own answer changes from run to run"


def _is_ordered(sql):
    outermost, removed = QUOTED.sub("", sql), True
    while removed:
        outermost, removed = INNERMOST.subn(" ", outermost)
    return bool(re.search(r"\bORDER\s+BY\b", outermost, re.IGNORECASE))


def _same(row, other):
    return row == other or all(map(_same_cell, row, other))


def _same_cell(cell, other):
    if isinstance(cell, float) and isinstance(other, float):
        return math.isclose(cell, other, rel_tol=TOLERANCE) or (math.isnan(cell) and math.isnan(other))
    return cell == other


class _Bag:
    """A multiset of rows, in which floats match within the tolerance."""

    def __init__(self, rows=()):
        self._rows = defaultdict(list)
        self._size = 0
        for row in rows:
            self.add(row)

    def __len__(self):
        return self._size

    def add(self, row):
        self._alike(row).append(row)
        self._size += 1

    def take(self, row):
        alike = self._alike(row)
        for place, candidate in enumerate(alike):
            if _same(row, candidate):
                del alike[place]
                self._size -= 1
                return True
        return False

    def _alike(self, row):
        return self._rows[tuple(float if isinstance(cell, float) else cell for cell in row)]
