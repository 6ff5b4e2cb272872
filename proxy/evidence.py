"""What the proxy reports of each statement. Nothing here holds a literal, a parameter or a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol


@dataclass(frozen=True, eq=False)
class Footprint:
    """What all statements of one plan have in common. Compared by identity, so that it is serialized once."""

    shape: str
    policy_version: str
    tables: tuple[str, ...] = ()  # source.schema.table
    columns: tuple[str, ...] = ()  # source.schema.table.column
    tags: tuple[str, ...] = ()
    masks: tuple[tuple[str, str], ...] = ()  # (column, mask) of each column that is not read in clear
    filtered: tuple[str, ...] = ()  # the tables that a row filter applied to
    revealed: tuple[str, ...] = ()  # the columns that were detokenized


class Event(NamedTuple):
    started: float  # seconds since the epoch
    seconds: float
    user: str
    purpose: str | None
    source: str
    client: str  # an address, or `shell:` and the operator's login
    outcome: Literal["allowed", "refused", "failed"]
    sqlstate: str | None
    rows: int
    footprint: Footprint


class Recorder(Protocol):
    @property
    def failing(self) -> bool:
        """Whether records cannot be written just now. Statements are refused while it is true."""

    def record(self, event: Event) -> None:
        """Takes the event without blocking or raising."""
