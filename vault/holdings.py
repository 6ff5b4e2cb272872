"""Stores values under their holders' keys, and mints their tokens. All of it needs the store's write lock, which is
what gives a value only one token."""

from __future__ import annotations

from collections.abc import Mapping

from vault import ciphertext
from vault.errors import VaultError
from vault.keyring import Keyring
from vault.store import schema
from vault.store.tables import DIGEST_LENGTH, Tables
from vault.tags import Tag

_MINTING_ROUNDS = 50


def hold(
    claims: Mapping[str, str], type_name: str, tag: Tag, key_ids: Mapping[str, int], keyring: Keyring, tables: Tables
) -> list[str]:
    """`claims` gives each claim's text, and `key_ids` each holder's key. Gives each claim's token."""
    digests, holders = [claim[:DIGEST_LENGTH] for claim in claims], [claim[DIGEST_LENGTH:] for claim in claims]
    texts = dict(zip(digests, claims.values(), strict=True))
    by_digest = {digest: token for digest, token in zip(texts, tables.tokens(list(texts)), strict=True) if token}
    by_digest |= _mint({digest: text for digest, text in texts.items() if digest not in by_digest}, tag, tables)
    ids, tokens = [key_ids[holder] for holder in holders], [by_digest[digest] for digest in digests]
    items = list(zip(ids, claims.values(), ciphertext.token_contexts(tag.name, tokens), strict=True))
    sealed = ciphertext.seal(items, type_name, keyring.keys(ids, tables))
    rows = zip(ids, digests, holders, [tag.name] * len(ids), tokens, sealed, strict=True)
    tables.add(schema.holdings, list(rows), "keep")
    return tokens


def _mint(texts: dict[str, str], tag: Tag, tables: Tables) -> dict[str, str]:
    if not tag.shape.can_collide:
        return dict(zip(texts, tag.shape.mint(texts.values()), strict=True))
    minted: dict[str, str] = {}
    for _ in range(_MINTING_ROUNDS):
        left = {digest: text for digest, text in texts.items() if digest not in minted}
        tried = dict(zip(tag.shape.mint(left.values()), left, strict=True))
        taken = tables.shredded_tokens(list(tried)).union(minted.values())
        for (token, digest), held in zip(tried.items(), tables.sealed_values(list(tried)), strict=True):
            if not held and token not in taken and token != texts[digest]:
                minted[digest] = token
        if len(minted) == len(texts):
            return minted
    raise VaultError(f"too few tokens of the shape '{tag.shape}' are left for '{tag.name}'; drop its `shape`")
