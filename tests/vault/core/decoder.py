"""Reads the formats as docs/vault.md and docs/root-key.md give them, with none of Govern's code."""

import hmac
import json
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

HEADING = "govern-vault-backup-1"


def unwrap(wrapped, root_key_file):
    kind, version, text = wrapped.split(":")
    versions = dict(line.split(":") for line in root_key_file.splitlines()[1:])
    data = b64decode(text, validate=True)
    return AESGCM(bytes.fromhex(versions[version])).decrypt(data[:12], data[12:], f"{kind}:{version}".encode())


def parts(backup, root_key_file):
    """Each line's table and rows."""
    first, *lines = backup.splitlines()
    heading, wrapped = first.split(" ")
    assert heading == HEADING
    cipher = AESGCM(unwrap(wrapped, root_key_file))
    return [
        json.loads(cipher.decrypt(index.to_bytes(12, "big"), b64decode(line, validate=True), HEADING.encode()))
        for index, line in enumerate(lines)
    ]


def plaintext(ciphertext, keys, tag, token=""):
    """The type and the text."""
    assert ciphertext.startswith("gv1:")
    data = b64decode(ciphertext[4:], validate=True)
    key_id, nonce, body = data[:8], data[8:20], data[20:]
    padded = AESGCM(keys[int.from_bytes(key_id, "big")]).decrypt(nonce, body, f"gv1:{tag}\0{token}".encode() + key_id)
    plain = padded.rstrip(b"\xff")
    assert len(padded) % 16 == 0 and len(padded) - len(plain) < 16
    return tuple(plain.decode().split("|", 1))


def digest(index_key, tag, text):
    return b64encode(hmac.digest(index_key, f"{tag}\0{text}".encode(), "sha256")[:15]).decode()
