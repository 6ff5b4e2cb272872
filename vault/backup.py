"""Writes the store to one sealed file, and merges such a file back, less whatever was shredded since.

The file has a key of its own, wrapped by the root key. So a rotation makes all of it unreadable, its index included.
"""

from __future__ import annotations

import re
import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vault.errors import RootKeyError, VaultError
from vault.keyring import new_epoch, wrap
from vault.providers import KeyProvider
from vault.rotation import BATCH_KEYS, rewrapped
from vault.shredding import destroy, purge
from vault.store import Store, schema
from vault.store.tables import Tables
from vault.vault import Vault

_BACKUP, _SHREDS = b"govern-vault-backup-1", "govern-vault-shreds-1"
# In this order, a restore knows every shred before it meets a key, and every key before it meets a value.
_TABLES = (schema.facts, schema.shredded_keys, schema.shredded_tokens, schema.keys, schema.holdings)
_END = "end"


@dataclass(frozen=True)
class Restored:
    keys: int  # that the store lacked
    left_out: int  # keys of the backup that were shredded since
    destroyed: int  # keys of the store that the backup or the list knows to be shredded


def backup(vault: Vault, file: IO[bytes]) -> int:
    """Tells how many keys it holds. Others can go on writing."""
    key = secrets.token_bytes(32)
    with vault.store.reading(snapshot=True) as tables:
        file.write(b"%b %b\n" % (_BACKUP, wrap(vault.provider, [key], tables.facts())[0].encode()))
        parts = ((table.name, rows) for table in _TABLES for rows in tables.pages(table, BATCH_KEYS))
        for number, part in enumerate(chain(parts, [(_END, [])])):
            file.write(b64encode(AESGCM(key).encrypt(number.to_bytes(12), orjson.dumps(part), _BACKUP)) + b"\n")
        return tables.count(schema.keys)


def restore(
    store: Store,
    provider: KeyProvider,
    file: IO[bytes] | None,
    shreds: Sequence[int] = (),
    committed: Callable[[], object] = int,
) -> Restored:
    """All or nothing. It adds what the store lacks, and removes nothing but shredded keys.

    `committed` is called before the purge, whose failure undoes nothing.
    """
    added = left_out = 0
    with store.writing() as tables:
        destroyed = destroy(shreds, tables)
        for name, rows in _parts(file, provider) if file else ():
            if name == schema.facts.name:
                _adopt(dict(rows), provider, tables)
            elif name == schema.shredded_keys.name:
                destroyed += destroy([key_id for (key_id,) in rows], tables)
            elif name == schema.shredded_tokens.name:
                tables.add(schema.shredded_tokens, rows, "keep")
            else:
                shredded = tables.shredded_keys([row[0] for row in rows])
                kept = [row for row in rows if row[0] not in shredded]
                if name == schema.keys.name:
                    added += tables.add(schema.keys, kept and rewrapped(kept, provider, tables.facts()), "keep")
                    left_out += len(shredded)
                else:
                    tables.add(schema.holdings, kept, "keep")
                    tables.add(schema.shredded_tokens, [(row[-2],) for row in rows if row[0] in shredded], "keep")
    committed()
    purge(store)
    return Restored(added, left_out, destroyed)


def list_shreds(store: Store) -> Iterator[str]:
    """Lines that hold nothing personal or secret: the ids of keys that no longer exist."""
    yield _SHREDS
    with store.reading(snapshot=True) as tables:
        for rows in tables.pages(schema.shredded_keys, BATCH_KEYS):
            yield from (f"{key_id:016x}" for (key_id,) in rows)
    yield _END


def read_shreds(lines: Iterable[str]) -> list[int]:
    numbered = [(number, line.strip().lower()) for number, line in enumerate(lines, 1) if line.strip()]
    if not numbered or numbered[0][1] != _SHREDS:
        raise VaultError(f"this is not a list of shreds: its first line must be {_SHREDS}")
    if numbered[-1][1] != _END:
        raise VaultError(f"the list of shreds is cut short: its last line must be `{_END}`")
    for number, line in numbered[1:-1]:
        if not re.fullmatch("[0-7][0-9a-f]{15}", line):
            raise VaultError(f"line {number} of the list of shreds is not a key's id")
    return [int(line, 16) for _, line in numbered[1:-1]]


def _parts(file: IO[bytes], provider: KeyProvider) -> Iterator[tuple[str, list[Any]]]:
    heading, _, wrapped = file.readline(1000).strip().partition(b" ")
    if heading != _BACKUP:
        raise VaultError("this is not a backup of a vault, or it is from a newer release")
    try:
        cipher = AESGCM(provider.unwrap([wrapped.decode(errors="replace")])[0])
    except RootKeyError as error:
        raise RootKeyError(f"the backup cannot be opened: {error}") from None
    for number, line in enumerate(file):
        try:
            name, rows = orjson.loads(cipher.decrypt(number.to_bytes(12), b64decode(line), _BACKUP))
        except (InvalidTag, ValueError):
            raise VaultError(f"line {number + 2} of the backup is damaged; nothing was restored") from None
        if name == _END:
            if any(map(bytes.strip, file)):
                raise VaultError("the backup goes on after its end, as if two were joined; nothing was restored")
            return
        yield name, list(map(tuple, rows))
    raise VaultError("the backup is cut short; nothing was restored")


def _adopt(saved: dict[str, str], provider: KeyProvider, tables: Tables) -> None:
    """Takes over the backup's identity and index, if the store has nothing that depends on its own."""
    facts = tables.facts()
    if "id" in saved and saved["id"] != facts.get("id"):
        if tables.page(schema.keys, None, 1):
            raise VaultError("the backup is of another vault, and this one is not empty; nothing was restored")
        [index_key] = wrap(provider, provider.unwrap([saved["index_key"]]), saved)
        tables.note({"id": saved["id"], "index_key": index_key, **new_epoch()})
    normalizations = {name: content for name, content in saved.items() if name.startswith("normalize ")}
    if any(facts.get(name, content) != content for name, content in normalizations.items()):
        raise VaultError("the backup and the store normalize a tag differently; nothing was restored")
    tables.note(normalizations)
