"""Seals a value under a subject's key, and opens it. docs/vault.md specifies the bytes."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vault.randomness import random_pieces

PREFIX = "gv1:"
CIPHERTEXT = rf"{PREFIX}[A-Za-z0-9+/]{{70,}}={{0,2}}"  # valid in Python, PostgreSQL and RE2 alike

_BLOCK = 16
_PADDING = b"\xff"  # no UTF-8 holds it


def context(tag: str) -> bytes:
    return f"{PREFIX}{tag}\0".encode()


def token_contexts(tag: str, tokens: Sequence[str | None]) -> list[bytes]:
    """A token's value is bound to the token too, so that swapping two rows of the store reveals neither."""
    prefix = context(tag)
    return [prefix + token.encode() if token else b"" for token in tokens]


def seal(items: Sequence[tuple[int, str, bytes]], type_name: str, keys: Mapping[int, bytes]) -> list[str]:
    """Each item is a key's id, a text, and what it is bound to."""
    sealed = []
    for (key_id, text, bound_to), nonce in zip(items, random_pieces(len(items), 12), strict=True):
        plain, identifier = f"{type_name}|{text}".encode(), key_id.to_bytes(8)
        # Padded, so that the length tells neither true from false nor a small amount from a large one.
        body = AESGCM(keys[key_id]).encrypt(nonce, plain + _PADDING * (-len(plain) % _BLOCK), bound_to + identifier)
        sealed.append(PREFIX + b2a_base64(identifier + nonce + body, newline=False).decode())
    return sealed


def unpack(ciphertexts: Sequence[str | None]) -> tuple[list[int], list[bytes]]:
    """The id of each one's key, and its bytes. No key has the id 0, which stands for what is not ciphertext."""
    unpacked = []
    for text in ciphertexts:
        try:
            data = a2b_base64(text[4:], strict_mode=True) if text and text[:4] == PREFIX else b""
        except ValueError:
            data = b""
        unpacked.append(data if len(data) > 20 and data[0] < 0x80 else b"")
    return [int.from_bytes(data[:8]) for data in unpacked], unpacked


def unseal(keys: Sequence[bytes | None], unpacked: Sequence[bytes], contexts: Sequence[bytes]) -> list[str | None]:
    """Each as `type|text`; None if it has no key, was altered, or is bound to something else."""
    opened = []
    for key, data, bound_to in zip(keys, unpacked, contexts, strict=True):
        try:
            plain = AESGCM(key).decrypt(data[8:20], data[20:], bound_to + data[:8]) if key else None
        except InvalidTag:
            plain = None
        opened.append(None if plain is None else plain.rstrip(_PADDING).decode())
    return opened
