"""What the vault needs to know of a tag: which values count as the same, and what their tokens look like."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from vault.tokens import Shape


def _without_punctuation(text: str) -> str:
    return "".join(character for character in text if not unicodedata.category(character).startswith("P"))


# Applied in this order, whatever order a tag lists them in.
NORMALIZATIONS: dict[str, Callable[[str], str]] = {
    "case": lambda text: unicodedata.normalize("NFC", text.lower()),
    "punctuation": _without_punctuation,
    "trim": lambda text: " ".join(text.split()),
    "spaces": lambda text: "".join(text.split()),
}


@dataclass(frozen=True, slots=True)
class Tag:
    name: str
    shape: Shape = Shape.OPAQUE
    normalize: frozenset[str] = frozenset()

    @property
    def normalization(self) -> str:
        return ", ".join(sorted(self.normalize))

    def normalized(self, texts: list[str]) -> list[str]:
        for name, step in NORMALIZATIONS.items():
            if name in self.normalize:
                texts = list(map(step, texts))
        return texts
