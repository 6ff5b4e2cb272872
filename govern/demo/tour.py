"""Runs one query as three callers."""

from __future__ import annotations

from dataclasses import dataclass

from govern.demo.project import SOURCE
from govern.runtime import Runtime
from govern.shell import Result, query

# None of these callers gets a hash: its key is new in every run, and the README quotes the tour.
_CALLERS = (("support", None), ("courier", None), ("investigator", "fraud-review"))
QUERY = "SELECT id, email, country FROM customer WHERE id <= 6 ORDER BY id"


@dataclass(frozen=True)
class Answer:
    user: str
    purpose: str | None
    result: Result


async def take_tour(runtime: Runtime) -> list[Answer]:
    return [Answer(user, purpose, await query(runtime, SOURCE, user, purpose, QUERY)) for user, purpose in _CALLERS]
