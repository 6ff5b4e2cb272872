"""The answer to a batch of tokens or ciphertexts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import pyarrow as pa

from vault.values import read, type_named

Status: TypeAlias = Literal["ok", "shredded", "unknown"]


@dataclass(frozen=True)
class Revealed:
    """One item for each that was asked for, in order. A NULL gives a NULL, and is `ok`."""

    items: list[str | None] = field(repr=False)  # each as `type|text`
    statuses: list[Status]

    @property
    def texts(self) -> list[str | None]:
        return [item and item.partition("|")[2] for item in self.items]

    @property
    def values(self) -> pa.Array:
        """With the type that they were protected with, or as text if they had several."""
        names = {item.partition("|")[0] for item in self.items if item}
        return read(self.texts, type_named(names.pop() if len(names) == 1 else ""))
