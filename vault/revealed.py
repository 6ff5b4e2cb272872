"""The answer to a batch of tokens or ciphertexts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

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
        name = next(filter(None, self.items), "").partition("|")[0]
        items, start = pa.array(self.items, pa.large_string()), f"{name}|"
        if pc.all(pc.starts_with(items, start)).as_py() is False:
            return read(self.texts, pa.string())
        return read(self.texts, type_named(name)) if name else pc.utf8_slice_codeunits(items, 1).cast(pa.string())
