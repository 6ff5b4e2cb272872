"""Finds the subject of each row in a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vault.errors import UnfitInput
from vault.keyring import Keyring
from vault.tags import Tag
from vault.values import Texts, spell

# Columns that can name each row's subject. The first that is neither NULL, NaN nor blank does.
Subjects: TypeAlias = Sequence[tuple[Tag, pa.Array]]


def names_in(subjects: Subjects, count: int) -> list[Texts]:
    for _, column in subjects:
        if len(column) != count:
            raise UnfitInput(f"there are {count} values, but {len(column)} subjects")
    return [spell(_without_nan(column)).texts for _, column in subjects]


def owners_of(
    keyring: Keyring, tags: Sequence[Tag], names: Sequence[Texts], count: int
) -> tuple[list[str | None], dict[str, Tag]]:
    """The digest of each row's subject, and the tag that names each subject."""
    owners: list[str | None] = [None] * count
    naming: dict[str, Tag] = {}
    for tag, column in zip(tags, names, strict=True):
        if None in owners:
            named = zip(owners, column, strict=True)
            digests = keyring.digests(
                tag, [text if not owner and text and text.strip() else None for owner, text in named]
            )
            naming |= dict.fromkeys(filter(None, digests), tag)
            owners = [owner or digest for owner, digest in zip(owners, digests, strict=True)]
    return owners, naming


def _without_nan(ids: pa.Array) -> pa.Array:
    """It is how a float column says that an id is missing, and must not name one subject for all such rows."""
    return pc.if_else(pc.is_nan(ids), None, ids) if ids.type in (pa.float32(), pa.float64()) else ids
