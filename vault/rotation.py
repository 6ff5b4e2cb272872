"""Rewraps every key under a new version of the root key, and only then destroys the older versions.

Every key is readable after any step, so a rotation that was cut short is simply run again.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vault.keyring import wrap
from vault.providers import KeyProvider
from vault.shredding import purge
from vault.store import schema
from vault.vault import Vault

BATCH_KEYS = 1000


@dataclass(frozen=True)
class Rotated:
    version: int
    keys: int


def rotate(vault: Vault, progress: Callable[[int], object] = int, rewrap_others: Callable[[], object] = int) -> Rotated:
    """`progress` is told of each batch's size. `rewrap_others` is for whatever else is kept under the root key."""
    store, provider = vault.store, vault.provider
    with store.reading() as tables:
        provider.unwrap([tables.facts()["index_key"]])  # another store's root key must not be touched
    version = provider.rotate()
    with store.writing() as tables:
        facts = tables.facts()
        [index_key] = wrap(provider, provider.unwrap([facts["index_key"]]), facts)
        tables.note({"index_key": index_key, "rotating": str(version)})
        last = tables.last_key_id()
    # From here on, whoever adds a key holds the lock while they wrap it, and so uses the new version.
    after: tuple[Any, ...] | None = None
    count = 0
    while not after or after[0] < last:
        with store.writing() as tables:
            if not (rows := tables.page(schema.keys, after, BATCH_KEYS)):
                break
            tables.add(schema.keys, rewrapped(rows, provider, tables.facts()), "replace")
        after, count = rows[-1], count + len(rows)
        progress(len(rows))
    rewrap_others()
    provider.retire(below=version)
    with store.writing() as tables:
        if tables.facts()["rotating"] == str(version):
            tables.note({"rotating": ""})
    purge(store)
    return Rotated(version, count)


def rewrapped(rows: Sequence[Sequence[Any]], provider: KeyProvider, facts: Mapping[str, str]) -> list[tuple[Any, ...]]:
    """Rows of the table of keys, under the newest version."""
    wrapped = wrap(provider, provider.unwrap([row[-1] for row in rows]), facts)
    return [(*row[:-1], key) for row, key in zip(rows, wrapped, strict=True)]
