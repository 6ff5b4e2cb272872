"""Shows progress, on a terminal only."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

from govern.load.columns import Rows

_T = TypeVar("_T")


def counting(rows: Iterable[_T], label: str) -> Iterator[_T]:
    with tqdm(rows, label, unit=" rows", unit_scale=True, leave=False, disable=None) as bar:
        yield from bar


def tracking(batches: Iterable[Rows], label: str, total: int) -> Generator[Rows, None, None]:
    with tqdm(desc=label, total=total, unit=" rows", unit_scale=True, leave=False, disable=None) as bar:
        for rows in batches:
            yield rows
            bar.update(len(rows.numbers))
