"""Errors that give a place in the file, and never what is written there."""

from __future__ import annotations

from collections.abc import Callable

import pyarrow as pa

from govern.errors import GovernError


class BadOption(GovernError):
    exit_code = 2


class FileFault(GovernError):
    """The file's name is put before it on the way out."""

    def __init__(self, problem: str, row: int | None = None, column: int | str | None = None) -> None:
        place = ", ".join(f"{what} {which}" for what, which in (("row", row), ("column", column)) if which is not None)
        super().__init__(f"{place}: {problem}" if place else problem)


class Misfit(Exception):
    """Some value of an array does not fit a type. Its text says why."""


def first_misfit(values: pa.Array, attempt: Callable[[pa.Array], object]) -> tuple[int, str]:
    """The index of the first value that `attempt` fails on, and the reason. Halving keeps the checks vectorised."""
    start, end = 0, len(values)
    while True:
        middle = (start + end + 1) // 2
        try:
            attempt(values[start:middle])
        except Misfit as misfit:
            if middle - start == 1:
                return start, str(misfit)
            end = middle
        else:
            if middle == end:
                return 0, "this value or one after it does not fit the column"
            start = middle
