"""The vault's verbs on values. Each takes a batch, blocks, and may be called from several threads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeGuard, TypeVar

import pyarrow as pa

from vault import ciphertext
from vault.errors import UnfitInput
from vault.holdings import hold
from vault.keyring import Keyring, check_normalization, new_facts
from vault.providers import KeyProvider
from vault.revealed import Revealed, Status
from vault.store import Store
from vault.store.tables import DIGEST_LENGTH, Tables
from vault.subjects import Subjects, names_in, owners_of
from vault.tags import Tag
from vault.values import Spelled, Texts, among_nulls, spell

T = TypeVar("T")

_SAMPLE = 16


class Vault:
    def __init__(self, store: Store, provider: KeyProvider) -> None:
        """Makes the vault if the store is empty."""
        self.store, self.provider = store, provider
        self._keyring: Keyring | None = None
        with store.reading() as tables:
            facts = tables.facts()
        if "id" not in facts:
            with store.writing() as tables:
                if "id" not in (facts := tables.facts()):
                    tables.note(facts := new_facts(provider))
        self.id = facts["id"]

    def tokenize(self, values: pa.Array, tag: Tag, subjects: Subjects = ()) -> pa.Array:
        """Returns once every token is durable. A value whose row names no subject is its own subject."""
        spelled, tags = spell(values), (tag, *(each for each, _ in subjects))
        with self.store.reading() as tables:
            keyring = self.keyring(tables, tags)
        rows = list(zip(spelled.texts, *names_in(subjects, len(values)), strict=True))
        tokens = keyring.tokens[tags].recall(
            rows, lambda unseen: self._tokens(unseen, spelled.type_name, tags, keyring)
        )
        return pa.array(tokens, pa.string())

    def find(self, values: pa.Array, tag: Tag) -> pa.Array:
        """The tokens that exist, and NULL for the other values. Nothing is stored."""
        with self.store.reading() as tables:
            return pa.array(tables.tokens(self.keyring(tables, [tag]).digests(tag, spell(values).texts)), pa.string())

    def encrypt(self, values: pa.Array, tag: Tag, subjects: Subjects) -> pa.Array:
        """Returns once every key is durable."""
        spelled, tags = spell(values), [each for each, _ in subjects]
        with self.store.reading() as tables:
            keyring = self.keyring(tables, tags)
            owners, owner_tags = owners_of(keyring, tags, names_in(subjects, len(values)), len(values))
            needed = _of_values(owners, spelled)
            found = dict(zip(needed, tables.key_ids(needed), strict=True))
            keys = keyring.keys(filter(None, found.values()), tables)
        key_ids = {owner: key_id for owner, key_id in found.items() if key_id and key_id in keys}
        if new := {owner: owner_tags[owner] for owner in needed if owner not in key_ids}:
            with self.store.writing() as tables:
                key_ids |= keyring.ensure_keys(new, tables, _note_normalization(tags, tables))
                keys = keyring.keys(key_ids.values(), tables)
        bound_to, rows = ciphertext.context(tag.name), zip(owners, spelled.texts, strict=True)
        items = [(key_ids[owner], text, bound_to) for owner, text in rows if owner and text is not None]
        return pa.array(among_nulls(ciphertext.seal(items, spelled.type_name, keys), spelled.texts), pa.string())

    def detokenize(self, tokens: Sequence[str | None], tag: str) -> Revealed:
        """A token of another tag is unknown."""
        with self.store.reading() as tables:
            keyring = self.keyring(tables)
            items = keyring.values[tag].recall(tokens, lambda unseen: self._values(unseen, tag, keyring, tables))
            unopened = [token for token, item in zip(tokens, items, strict=True) if not item and _is_plain(token)]
            retired = list(tables.shredded_tokens(unopened))  # a token is also there once one of its holders is gone
            shredded = {token for token, held in zip(retired, tables.sealed_values(retired), strict=True) if not held}
        return _revealed(tokens, items, {at for at, token in enumerate(tokens) if token in shredded})

    def decrypt(self, ciphertexts: Sequence[str | None], tag: str) -> Revealed:
        """Ciphertext that was altered, or is of another tag, is unknown."""
        with self.store.reading() as tables:
            contexts = [ciphertext.context(tag)] * len(ciphertexts)
            return _revealed(ciphertexts, *_open(ciphertexts, contexts, self.keyring(tables), tables))

    def reveal(self, stored: Sequence[str | None], tag: str) -> Revealed:
        """Takes tokens and ciphertexts alike, as a column holds both once its protection has changed."""
        is_sealed = [text is not None and text.startswith(ciphertext.PREFIX) for text in stored]
        if not any(is_sealed):
            return self.detokenize(stored, tag)
        decrypted = self.decrypt(stored, tag)
        tokens = [None if sealed else text for sealed, text in zip(is_sealed, stored, strict=True)]
        if tokens.count(None) == len(tokens):
            return decrypted
        found = self.detokenize(tokens, tag)
        return Revealed(
            _pick(is_sealed, decrypted.items, found.items), _pick(is_sealed, decrypted.statuses, found.statuses)
        )

    def keyring(self, tables: Tables, tags: Iterable[Tag] = ()) -> Keyring:
        """Asks the store every time, so that a shred by any process counts from the next batch on."""
        facts, keyring = tables.facts(), self._keyring
        check_normalization(tags, facts)
        if not (keyring and keyring.holds_for(facts)):
            self._keyring = None  # also if the provider refuses
            self._keyring = keyring = Keyring(self.provider, tables)
        return keyring

    def _tokens(self, rows: Sequence[Texts], type_name: str, tags: Sequence[Tag], keyring: Keyring) -> list[str | None]:
        """Each row is a value followed by its subject's names, and `tags` are theirs."""
        tag, (texts, *names) = tags[0], zip(*rows, strict=True)
        keyring.characters += sum(map(len, filter(None, chain(texts, *names))))
        digests, (owners, owner_tags) = keyring.digests(tag, texts), owners_of(keyring, tags[1:], names, len(rows))
        claims = [digest and digest + (owner or digest) for digest, owner in zip(digests, owners, strict=True)]
        with self.store.reading() as tables:
            tokens = _held_tokens(claims, tables)
        new = {claim: text for claim, text, token in zip(claims, texts, tokens, strict=True) if claim and not token}
        if not new:
            return tokens
        holders = {(holder := claim[DIGEST_LENGTH:]): owner_tags.get(holder, tag) for claim in new}
        with self.store.writing() as tables:
            key_ids = keyring.ensure_keys(holders, tables, _note_normalization(tags, tables))
            stored = dict(zip(new, hold(new, type_name, tag, key_ids, keyring, tables), strict=True))
        return [token or (claim and stored[claim]) for token, claim in zip(tokens, claims, strict=True)]

    def _values(self, tokens: Texts, tag: str, keyring: Keyring, tables: Tables) -> list[str | None]:
        asked = [token if _is_plain(token) else None for token in tokens]
        contexts = ciphertext.token_contexts(tag, asked)
        while True:
            items, gone = _open(tables.sealed_values(asked), contexts, keyring, tables)
            keyring.characters += sum(map(len, filter(None, items)))
            if not gone:  # otherwise a holder was shredded midway, and another may remain
                return items


def _held_tokens(claims: Texts, tables: Tables) -> list[str | None]:
    """A batch whose sample is all new is not looked up: storing a claim again changes nothing."""
    present = list(filter(None, claims))
    if len(present) > 10 * _SAMPLE and not any(tables.held_tokens(present[:: len(present) // _SAMPLE])):
        return [None] * len(claims)
    return tables.held_tokens(claims)


def _is_plain(text: str | None) -> TypeGuard[str]:
    """Whether it could be a token, and so is safe to send to any database."""
    return text is not None and text.isascii() and text.isprintable()


def _of_values(owners: list[str | None], spelled: Spelled) -> list[str]:
    """The distinct subjects of the rows that have a value."""
    needed = {owner: at for at, owner in reversed(list(enumerate(owners))) if spelled.texts[at] is not None}
    if None in needed:
        raise UnfitInput("the value has no subject whose key could encrypt it", needed[None])
    return list(filter(None, needed))


def _note_normalization(tags: Iterable[Tag], tables: Tables) -> dict[str, str]:
    facts = tables.facts()
    tables.note(check_normalization(tags, facts))
    return facts


def _open(
    sealed: Sequence[str | None], contexts: Sequence[bytes], keyring: Keyring, tables: Tables
) -> tuple[list[str | None], set[int]]:
    """Each item that opens, and the positions of those whose keys are shredded."""
    key_ids, unpacked = ciphertext.unpack(sealed)
    keys = list(map(keyring.keys(filter(None, key_ids), tables).get, key_ids))
    shredded = tables.shredded_keys([key_id for key_id, key in zip(key_ids, keys, strict=True) if key_id and not key])
    gone = {at for at, key_id in enumerate(key_ids) if key_id in shredded} if shredded else set()
    return ciphertext.unseal(keys, unpacked, contexts), gone


def _revealed(asked: Sequence[str | None], items: list[str | None], shredded: set[int]) -> Revealed:
    statuses: list[Status] = ["ok"] * len(items)
    for at in range(len(items)) if None in items else ():
        if not items[at] and asked[at] is not None:
            statuses[at] = "shredded" if at in shredded else "unknown"
    return Revealed(items, statuses)


def _pick(choices: list[bool], chosen: list[T], others: list[T]) -> list[T]:
    return [first if choice else second for choice, first, second in zip(choices, chosen, others, strict=True)]
