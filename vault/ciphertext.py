"""Seals a value under a subject's key, and opens it. docs/vault.md specifies the bytes."""

from __future__ import annotations

import os
from binascii import a2b_base64, b2a_base64

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PREFIX = "gv1:"
CIPHERTEXT = rf"{PREFIX}[A-Za-z0-9+/]{{70,}}={{0,2}}"  # valid in Python, PostgreSQL and RE2 alike

_BLOCK = 16
_PADDING = b"\xff"  # no UTF-8 holds it


def context(tag: str) -> bytes:
    return f"{PREFIX}{tag}\0".encode()


def seal(key_id: int, key: bytes, type_name: str, text: str, bound_to: bytes) -> str:
    """Padded, so that the length tells neither true from false nor a small amount from a large one."""
    plain = f"{type_name}|{text}".encode()
    plain += _PADDING * (-len(plain) % _BLOCK)
    identifier, nonce = key_id.to_bytes(8), os.urandom(12)
    sealed = identifier + nonce + AESGCM(key).encrypt(nonce, plain, bound_to + identifier)
    return PREFIX + b2a_base64(sealed, newline=False).decode()


def unpack(ciphertext: str) -> tuple[int, bytes]:
    """The key's id, and all the bytes. No key has the id 0, which stands for text that is not ciphertext."""
    try:
        data = a2b_base64(ciphertext[len(PREFIX) :], strict_mode=True) if ciphertext.startswith(PREFIX) else b""
    except ValueError:
        data = b""
    return int.from_bytes(data[:8], signed=True) if len(data) >= 20 else 0, data


def unseal(key: bytes, data: bytes, bound_to: bytes) -> tuple[str, str] | None:
    """The type's name and the text; None if the bytes were altered, or are bound to something else."""
    try:
        plain = AESGCM(key).decrypt(data[8:20], data[20:], bound_to + data[:8])
    except InvalidTag:
        return None
    type_name, _, text = plain.rstrip(_PADDING).decode().partition("|")
    return type_name, text
