"""The unwrapped keys and the answers that one process holds, for a short while and only until the next shred."""

from __future__ import annotations

import secrets
import time
from binascii import b2a_base64
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from vault.errors import RootKeyError, VaultError
from vault.memory import Memory
from vault.providers import KeyProvider
from vault.randomness import random_pieces
from vault.store import schema
from vault.store.tables import DIGEST_LENGTH, Tables
from vault.tags import Tag
from vault.values import among_nulls

TRUST_SECONDS = 60  # so long after the provider is sealed or a login revoked, a process can still read
_MOST_REMEMBERED, _MOST_CHARACTERS = 150_000, 16 << 20
_ID_STEP = 2**36


def new_facts(provider: KeyProvider) -> dict[str, str]:
    """Those of an empty vault."""
    provider.prepare()
    [index_key] = provider.wrap([secrets.token_bytes(32)])
    return {"id": secrets.token_hex(16), "index_key": index_key, **new_epoch()}


def new_epoch() -> dict[str, str]:
    """The fact that makes every process drop its keyring."""
    return {"epoch": secrets.token_hex(8)}


def wrap(provider: KeyProvider, keys: Sequence[bytes], facts: Mapping[str, str]) -> list[str]:
    """Proves afterwards that the root key is the store's own, and not a replaced or an outdated one."""
    wrapped = provider.wrap(keys)
    provider.unwrap([facts["index_key"]])
    return wrapped


def check_normalization(tags: Iterable[Tag], facts: Mapping[str, str]) -> dict[str, str]:
    """Gives the facts that are still to be noted. Under another normalization, a value would get a second token, and
    a shred would miss its subject."""
    wanted = {f"normalize {tag.name}": tag for tag in tags}
    for fact, tag in wanted.items():
        if (used := facts.get(fact, tag.normalization)) != tag.normalization:
            raise VaultError(f"the vault holds values of '{tag.name}' under `normalize: [{used}]`, which cannot change")
    return {fact: tag.normalization for fact, tag in wanted.items() if fact not in facts}


class Keyring:
    """Holds only what was in the store during its epoch. It is dropped whole, never cleared, so that a slow
    thread cannot put a shredded key back."""

    def __init__(self, provider: KeyProvider, tables: Tables) -> None:
        self._provider, self._expires = provider, time.monotonic() + TRUST_SECONDS
        self._keys: dict[int, bytes] = {}
        # Only a shred makes these untrue.
        self.tokens: dict[tuple[Tag, ...], Memory] = defaultdict(Memory)  # by a row's tags, and then by its texts
        self.values: dict[str, Memory] = defaultdict(Memory)  # by tag, and then by token
        self.characters = 0  # in the texts of both
        try:
            self._open_index(tables)
        except RootKeyError:  # a rotation may have ended in between
            self._open_index(tables)

    def holds_for(self, facts: Mapping[str, str]) -> bool:
        counts = (sum(map(len, [*each.values()])) for each in (self.tokens, self.values))
        has_room = max(len(self._keys), *counts) < _MOST_REMEMBERED and self.characters < _MOST_CHARACTERS
        return facts["epoch"] == self._epoch and time.monotonic() < self._expires and has_room

    def digests(self, tag: Tag, texts: Sequence[str | None]) -> list[str | None]:
        """The keyed index, by which a value finds its token and a subject their key."""
        keyed, digests = self._index.copy(), list[str]()
        keyed.update(f"{tag.name}\0".encode())
        for text in tag.normalized([text for text in texts if text is not None]):
            mac = keyed.copy()
            mac.update(text.encode())
            digests.append(b2a_base64(mac.finalize())[:DIGEST_LENGTH].decode())
        return among_nulls(digests, texts)

    def keys(self, key_ids: Iterable[int], tables: Tables) -> Mapping[int, bytes]:
        """Holds each of these that the store has, and maybe others."""
        if missing := list(set(filterfalse(self._keys.__contains__, key_ids))):
            try:
                self._fetch(missing, tables)
            except RootKeyError:  # a rotation may have ended in between
                self._fetch(missing, tables)
        return self._keys

    def ensure_keys(self, subjects: Mapping[str, Tag], tables: Tables, facts: Mapping[str, str]) -> dict[str, int]:
        """Each subject's key, made where there is none. Needs the write lock, which also keeps a rotation from
        ending before it has seen these."""
        if facts["id"] != self._vault_id:
            raise VaultError("the vault was replaced by a restore; try again")
        found = dict(zip(subjects, tables.key_ids(list(subjects)), strict=True))
        known = {subject: key_id for subject, key_id in found.items() if key_id}
        if new := [subject for subject in subjects if subject not in known]:
            # Rising, which is quickest to store, but by a random step, so that no id recurs after a rollback.
            first = (tables.last_key_id() + secrets.randbelow(_ID_STEP)) % 2**62 + 1
            made = dict(enumerate(random_pieces(len(new), 32), first))
            rows = zip(made, new, wrap(self._provider, list(made.values()), facts), strict=True)
            tables.add(schema.keys, [(id_, subjects[each].name, each, key) for id_, each, key in rows])
            self._keys.update(made)
            known.update(zip(new, made, strict=True))
        return known

    def _open_index(self, tables: Tables) -> None:
        facts = tables.facts()
        self._epoch, self._vault_id = facts["epoch"], facts["id"]
        self._index = HMAC(self._provider.unwrap([facts["index_key"]])[0], SHA256())

    def _fetch(self, key_ids: list[int], tables: Tables) -> None:
        stored = {id_: wrapped for id_, wrapped in zip(key_ids, tables.wrapped_keys(key_ids), strict=True) if wrapped}
        if stored:
            self._keys.update(zip(stored, self._provider.unwrap(list(stored.values())), strict=True))
