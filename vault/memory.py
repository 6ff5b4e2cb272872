"""Answers from the store that a process keeps beside its keys, and drops with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

_LONGEST = 256  # characters, so that the number of answers bounds their size


class Memory:
    def __init__(self) -> None:
        self._answers: dict[str | None, str] = {}

    def __len__(self) -> int:
        return len(self._answers)

    def keep(self, items: Iterable[str], answers: Iterable[str | None]) -> None:
        pairs = zip(items, answers, strict=True)
        self._answers.update({item: answer for item, answer in pairs if answer and len(answer) <= _LONGEST})

    def recall(self, items: Sequence[str | None], fetch: Callable[[list[str]], list[str | None]]) -> list[str | None]:
        """What the store lacks is asked for again each time, since another process may add it."""
        known = list(map(self._answers.get, items))
        if None not in known:
            return known
        missing = [item for item, answer in zip(items, known, strict=True) if item and not answer]
        found = fetch(missing)
        self.keep(missing, found)
        if len(missing) == len(items):
            return found
        each = iter(found)
        return [next(each) if item and not answer else answer for item, answer in zip(items, known, strict=True)]
