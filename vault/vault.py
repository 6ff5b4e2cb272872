"""The vault's verbs on values. Each takes a batch, blocks, and may be called from several threads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from vault import ciphertext
from vault.errors import UnfitInput, VaultError
from vault.keyring import Keyring, check_normalization, new_facts
from vault.providers import KeyProvider
from vault.revealed import Revealed, Status
from vault.store import Store, schema
from vault.store.tables import Tables
from vault.tags import Tag
from vault.tokens import TOKEN
from vault.values import Spelled, spell

T = TypeVar("T")
# Columns that can name each row's subject. The first that is neither NULL nor blank does.
Subjects: TypeAlias = Sequence[tuple[Tag, pa.Array]]

_IS_TOKEN = re.compile(TOKEN).fullmatch
_MINTING_ROUNDS = 50


class _Claim(NamedTuple):
    """That a subject has a value."""

    subject: str
    digest: str
    text: str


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
        spelled, tags = spell(values), [tag, *(each for each, _ in subjects)]
        with self.store.reading() as tables:
            keyring = self.keyring(tables, tags)
            digests = keyring.digests(tag, spelled.texts)
            owners, owner_tags = _owners(keyring, subjects, len(values))
            claims = [digest and (owner or digest) + digest for owner, digest in zip(owners, digests, strict=True)]
            tokens = tables.held_tokens(claims)
        new = {
            claim: _Claim(owners[at] or digest, digest, text)
            for at, (claim, token) in enumerate(zip(claims, tokens, strict=True))
            if claim and not token and (digest := digests[at]) and (text := spelled.texts[at]) is not None
        }
        if new:
            holders = {claim.subject: owner_tags.get(claim.subject, tag) for claim in new.values()}
            with self.store.writing() as tables:
                key_ids = keyring.ensure_keys(holders, tables, _note_normalization(tags, tables))
                stored = _hold(list(new.values()), key_ids, spelled, tag, keyring, tables)
            tokens = [token or (digest and stored[digest]) for token, digest in zip(tokens, digests, strict=True)]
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
            owners, owner_tags = _owners(keyring, subjects, len(values))
            needed = _of_values(owners, spelled)
            found = dict(zip(needed, tables.key_ids(needed), strict=True))
            keys = keyring.keys(filter(None, found.values()), tables)
        key_ids = {owner: key_id for owner, key_id in found.items() if key_id and key_id in keys}
        if new := {owner: owner_tags[owner] for owner in needed if owner not in key_ids}:
            with self.store.writing() as tables:
                key_ids |= keyring.ensure_keys(new, tables, _note_normalization(tags, tables))
                keys = keyring.keys(key_ids.values(), tables)
        bound_to, seal = ciphertext.context(tag.name), ciphertext.seal
        sealed = [
            None
            if text is None or not owner
            else seal(key_ids[owner], keys[key_ids[owner]], spelled.type_name, text, bound_to)
            for text, owner in zip(spelled.texts, owners, strict=True)
        ]
        return pa.array(sealed, pa.string())

    def detokenize(self, tokens: Sequence[str | None], tag: str) -> Revealed:
        """A token of another tag is unknown."""
        asked = [token if token and _IS_TOKEN(token) else None for token in tokens]
        prefix = ciphertext.context(tag)
        with self.store.reading() as tables:
            keyring, contexts = self.keyring(tables), [prefix + (token or "").encode() for token in asked]
            while True:  # if a holder is shredded midway, another may remain
                sealed = tables.sealed_values(asked)
                items, lost = _open(sealed, contexts, keyring, tables)
                if not tables.shredded_keys(list(lost.values())):
                    break
            absent = [token for token, value in zip(asked, sealed, strict=True) if token and not value]
            shredded = tables.shredded_tokens(absent)
        return Revealed(items, _statuses(tokens, items, [token in shredded for token in tokens]))

    def decrypt(self, ciphertexts: Sequence[str | None], tag: str) -> Revealed:
        """Ciphertext that was altered, or is of another tag, is unknown."""
        with self.store.reading() as tables:
            contexts = [ciphertext.context(tag)] * len(ciphertexts)
            items, lost = _open(ciphertexts, contexts, self.keyring(tables), tables)
            shredded = tables.shredded_keys(list(lost.values()))
        return Revealed(items, _statuses(ciphertexts, items, [lost.get(at) in shredded for at in range(len(items))]))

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


def _owners(keyring: Keyring, subjects: Subjects, count: int) -> tuple[list[str | None], dict[str, Tag]]:
    """The digest of each row's subject, and the tag that names each subject."""
    owners: list[str | None] = [None] * count
    tags: dict[str, Tag] = {}
    for tag, column in subjects:
        if len(column) != count:
            raise UnfitInput(f"there are {count} values, but {len(column)} subjects")
        if None in owners:
            named = zip(owners, spell(column).texts, strict=True)
            digests = keyring.digests(
                tag, [text if not owner and text and text.strip() else None for owner, text in named]
            )
            tags |= dict.fromkeys(filter(None, digests), tag)
            owners = [owner or digest for owner, digest in zip(owners, digests, strict=True)]
    return owners, tags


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


def _hold(
    claims: list[_Claim], key_ids: dict[str, int], spelled: Spelled, tag: Tag, keyring: Keyring, tables: Tables
) -> dict[str, str]:
    """Stores the claims, and gives each digest's token. Under the write lock, so that a value gets only one."""
    texts = {claim.digest: claim.text for claim in claims}
    tokens = {digest: token for digest, token in zip(texts, tables.tokens(list(texts)), strict=True) if token}
    tokens |= _mint({digest: text for digest, text in texts.items() if digest not in tokens}, tag, tables)
    keys, prefix, rows = keyring.keys(key_ids.values(), tables), ciphertext.context(tag.name), []
    for subject, digest, text in claims:
        key_id, token = key_ids[subject], tokens[digest]
        sealed = ciphertext.seal(key_id, keys[key_id], spelled.type_name, text, prefix + token.encode())
        rows.append((key_id, digest, tag.name, token, sealed))
    tables.add(schema.holdings, rows, "keep")
    return tokens


def _mint(texts: dict[str, str], tag: Tag, tables: Tables) -> dict[str, str]:
    if not tag.shape.can_collide:
        return {digest: tag.shape.mint(text) for digest, text in texts.items()}
    minted: dict[str, str] = {}
    for _ in range(_MINTING_ROUNDS):
        tried = {tag.shape.mint(text): digest for digest, text in texts.items() if digest not in minted}
        taken = tables.shredded_tokens(list(tried)).union(minted.values())
        for (token, digest), held in zip(tried.items(), tables.sealed_values(list(tried)), strict=True):
            if not held and token not in taken and token != texts[digest]:
                minted[digest] = token
        if len(minted) == len(texts):
            return minted
    raise VaultError(f"too few tokens of the shape '{tag.shape}' are left for '{tag.name}'; drop its `shape`")


def _open(
    sealed: Sequence[str | None], contexts: Sequence[bytes], keyring: Keyring, tables: Tables
) -> tuple[list[tuple[str, str] | None], dict[int, int]]:
    """Each item that opens, and by position the ids of the keys that the store lacks."""
    unpacked = [ciphertext.unpack(text) if text else (0, b"") for text in sealed]
    keys, unseal = keyring.keys((key_id for key_id, _ in unpacked if key_id), tables), ciphertext.unseal
    items = [
        unseal(keys[key_id], data, bound_to) if key_id in keys else None
        for (key_id, data), bound_to in zip(unpacked, contexts, strict=True)
    ]
    return items, {at: key_id for at, (key_id, _) in enumerate(unpacked) if key_id and key_id not in keys}


def _statuses(asked: Sequence[str | None], items: Sequence[object], shredded: Sequence[bool]) -> list[Status]:
    return [
        "ok" if item or text is None else "shredded" if is_shredded else "unknown"
        for text, item, is_shredded in zip(asked, items, shredded, strict=True)
    ]


def _pick(choices: list[bool], chosen: list[T], others: list[T]) -> list[T]:
    return [first if choice else second for choice, first, second in zip(choices, chosen, others, strict=True)]
