"""Finds the name that was probably meant."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches

_FEW = 10


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in sorted(known)}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """Stricter than `closest`, for places where a name that resembles nothing is fine."""
    return closest(name, (other for other in known if other != name and abs(len(other) - len(name)) <= 2), 0.75)


def did_you_mean(name: str) -> str:
    return f"did you mean '{name}'?"


def suggest(name: object, known: Collection[str], otherwise: str | None = None) -> str | None:
    if isinstance(name, str) and (meant := closest(name, known)):
        return did_you_mean(meant)
    if otherwise is None and 0 < len(known) <= _FEW:
        return f"use one of: {', '.join(known)}"
    return otherwise
