"""Secret keys: each lives in a file, and the database holds a fingerprint that tells whether it is the right one."""

from __future__ import annotations

import hmac
import re
import secrets
from pathlib import Path
from typing import Literal

from sqlalchemy import insert, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.escrow import Escrow
from govern.state.files import create_file, make_private_folder, read_file
from govern.state.schema import key_fingerprints

KeyName = Literal["hash", "audit", "login", "suppression", "signing"]


def load_key(database: Database, folder: Path, name: KeyName, escrow: Escrow | None) -> bytes:
    path = folder / f"{name}.key"
    recorded = select(key_fingerprints.c.fingerprint).where(key_fingerprints.c.name == name)
    with database.reading() as connection:
        fingerprint = connection.scalar(recorded)
    if fingerprint is None:
        with database.writing(key_fingerprints) as connection:
            if (fingerprint := connection.scalar(recorded)) is None:
                key = secrets.token_bytes(32) if read_file(path) is None else _read_key(path)
                if escrow:  # first, so that a process that is refused keeps no key which nobody else has
                    escrow.deposit(connection, {name: key})
                _write_key(path, key)
                fingerprint = _fingerprint(key, name)
                connection.execute(insert(key_fingerprints).values(name=name, fingerprint=fingerprint))
    if escrow and read_file(path) is None:
        with database.writing(key_fingerprints) as connection:
            if copy := escrow.withdraw(connection, name):
                _write_key(path, copy)
    key = _read_key(path)
    if _fingerprint(key, name) != fingerprint:
        raise GovernError(f"{path} is not the {name} key that this state was made with; restore it from a backup")
    return key


def _write_key(path: Path, key: bytes) -> None:
    if read_file(path) is None:
        make_private_folder(path.parent)
        create_file(path, f"govern-key-1:{key.hex()}\n".encode())


def _read_key(path: Path) -> bytes:
    content = read_file(path)
    if content is None:
        raise GovernError(f"{path} is missing, and this state depends on it; restore it from a backup")
    if not (key := re.fullmatch(rb"govern-key-1:([0-9a-f]{64})\s*", content)):
        raise GovernError(f"{path} is damaged, or from a newer release of Govern; restore it from a backup, or upgrade")
    return bytes.fromhex(key[1].decode())


def _fingerprint(key: bytes, name: KeyName) -> str:
    # 0xff occurs in no text, so no value under the `hash` mask has this digest.
    return hmac.digest(key, b"\xfffingerprint " + name.encode(), "sha256").hex()
