"""Secret keys: each lives in a file, and the database holds a fingerprint that tells whether it is the right one."""

from __future__ import annotations

import hmac
import re
import secrets
from pathlib import Path
from typing import Literal, get_args

from sqlalchemy import Connection, insert, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.escrow import Escrow
from govern.state.files import create_file, make_private_folder, read_file
from govern.state.schema import key_fingerprints, wrapped_keys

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
                    escrow.deposit(connection, {**_unshared(connection, folder), name: key})
                _write_key(path, key)
                fingerprint = _fingerprint(key, name)
                connection.execute(insert(key_fingerprints).values(name=name, fingerprint=fingerprint))
    if escrow and read_file(path) is None:
        with database.writing(key_fingerprints) as connection:
            copy = escrow.withdraw(connection, name)
        if copy and _fingerprint(copy, name) != fingerprint:  # before it is written: a key file is never replaced
            raise GovernError(f"the state's copy of the {name} key has been altered; restore {path} from a backup")
        if copy:
            _write_key(path, copy)
    return _read_known_key(path, name, fingerprint)


def _unshared(connection: Connection, folder: Path) -> dict[str, bytes]:
    """Keys from before there were wrapped copies. A process without them must not choose the state's root key."""
    name = key_fingerprints.c.name
    query = select(key_fingerprints).where(name.in_(get_args(KeyName)), name.not_in(select(wrapped_keys.c.name)))
    rows = connection.execute(query).all()
    return {row.name: _read_known_key(folder / f"{row.name}.key", row.name, row.fingerprint) for row in rows}


def _read_known_key(path: Path, name: KeyName, fingerprint: str) -> bytes:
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
