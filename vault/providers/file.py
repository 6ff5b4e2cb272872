"""A root key whose versions are kept in a local file."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from vault.errors import RootKeyError
from vault.randomness import random_pieces

PREFIX = "file:"
_NONCE = 12
_VERSION_LINE = re.compile(r"^v([0-9]{1,9}):([0-9a-f]{64})$", re.MULTILINE)
_LABEL = re.compile(r"file:v([0-9]{1,9})")
_RESTORE = "restore it from your backup: a new key could not open the vault"


class KeyFile:
    """Reads the file at every call, so that no process wraps under an old version or remembers a retired one."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def prepare(self) -> None:
        with self._reporting():
            _make_folder(self.path.parent)
        with self._locked(fcntl.LOCK_EX) as file:
            if file.exists():
                self._read(file)
            else:
                _write(file, {1: os.urandom(32)})

    def wrap(self, keys: Sequence[bytes]) -> list[str]:
        versions = self._versions()
        label = f"{PREFIX}v{max(versions)}"
        encrypt, bound = AESGCM(versions[max(versions)]).encrypt, label.encode()
        wrapped = []
        for key, nonce in zip(keys, random_pieces(len(keys), _NONCE), strict=True):
            wrapped.append(f"{label}:{b2a_base64(nonce + encrypt(nonce, key, bound), newline=False).decode()}")
        return wrapped

    def unwrap(self, wrapped: Sequence[str]) -> list[bytes]:
        versions = self._versions()
        ciphers = {f"{PREFIX}v{number}": AESGCM(key) for number, key in versions.items()}
        keys = []
        for item in wrapped:
            label, _, text = item.rpartition(":")
            try:
                sealed = a2b_base64(text, strict_mode=True)
                keys.append(ciphers[label].decrypt(sealed[:_NONCE], sealed[_NONCE:], label.encode()))
            except (KeyError, ValueError, InvalidTag):
                raise self._refusal(label, min(versions), max(versions)) from None
        return keys

    def rotate(self) -> int:
        with self._locked(fcntl.LOCK_EX) as file:
            versions = self._read(file)
            newest = max(versions) + 1
            _write(file, versions | {newest: os.urandom(32)})
        return newest

    def retire(self, below: int) -> None:
        with self._locked(fcntl.LOCK_EX) as file:
            versions = self._read(file)
            if below > max(versions):
                raise RootKeyError(f"cannot retire version {max(versions)} of {self.path}: it is the newest")
            # Even with nothing to drop: the write takes with it whatever a killed process left undone.
            _write(file, {number: key for number, key in versions.items() if number >= below})

    def exists(self) -> bool:
        with self._reporting():
            return self.path.exists()

    def destroy(self) -> None:
        """Removes every version, once another provider has taken over."""
        with self._locked(fcntl.LOCK_EX) as file:
            _draft_of(file).unlink(missing_ok=True)
            file.unlink(missing_ok=True)
            _sync(file.parent)

    def _versions(self) -> dict[int, bytes]:
        # The lock keeps a version out of use until it is on the disk.
        with self._locked(fcntl.LOCK_SH) as file:
            return self._read(file)

    def _read(self, file: Path) -> dict[int, bytes]:
        text = file.read_text("ascii", errors="replace")
        versions = {int(number): bytes.fromhex(key) for number, key in _VERSION_LINE.findall(text)}
        if not versions or text.split() != _render(versions).split():
            raise RootKeyError(f"the root key file {self.path} is damaged; {_RESTORE}")
        return versions

    def _refusal(self, label: str, oldest: int, newest: int) -> RootKeyError:
        named = _LABEL.fullmatch(label)
        if named and int(named[1]) < oldest:
            return RootKeyError(f"a key is wrapped under version {named[1]} of {self.path}, which is retired")
        cause = "this file is an old copy" if named and int(named[1]) > newest else "it is damaged"
        return RootKeyError(f"a key is wrapped under another root key than {self.path}, or {cause}")

    @contextmanager
    def _locked(self, how: int) -> Iterator[Path]:
        """Gives the file behind any link: to replace the link would leave retired versions in its target."""
        with self._reporting():
            file = Path(os.path.realpath(self.path))
            with _opened(file.parent) as folder:
                fcntl.flock(folder, how)
                yield file

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise RootKeyError(f"the root key file {self.path} is missing; {_RESTORE}") from None
        except OSError as error:
            raise RootKeyError(f"cannot use the root key file {self.path}: {error.strerror}") from None


def _render(versions: Mapping[int, bytes]) -> str:
    # Without the checksum, a file with a changed digit or a lost line would go on wrapping keys.
    text = "govern-root-key-1\n" + "".join(f"v{number}:{key.hex()}\n" for number, key in sorted(versions.items()))
    return f"{text}sha256:{hashlib.sha256(text.encode()).hexdigest()}\n"


def _draft_of(file: Path) -> Path:
    """Always the same name, so that each change removes the draft of one that was killed."""
    return file.with_name(f".{file.name}.draft")


def _write(file: Path, versions: Mapping[int, bytes]) -> None:
    draft = _draft_of(file)
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(_render(versions).encode())
        stream.flush()
        os.fsync(stream)
    draft.replace(file)
    _sync(file.parent)


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
