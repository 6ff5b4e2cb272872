"""Answers from the store that a process keeps beside its keys, and drops with them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


class Memory:
    def __init__(self) -> None:
        self._answers: dict[Hashable, str | None] = {}

    def __len__(self) -> int:
        return len(self._answers)

    def recall(self, items: Sequence[T], fetch: Callable[[Sequence[T]], list[str | None]]) -> list[str | None]:
        """What has no answer is asked for again each time, since another process may add it."""
        known = list(map(self._answers.get, items))
        if None not in known:
            return known
        missing = [item for item, answer in zip(items, known, strict=True) if not answer] if any(known) else items
        found = fetch(missing)
        self._answers.update(filter(itemgetter(1), zip(missing, found, strict=True)))
        each = iter(found)
        return found if missing is items else [answer or next(each) for answer in known]
