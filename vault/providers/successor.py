"""A provider that takes over from a key file, if there is one."""

from __future__ import annotations

from collections.abc import Sequence

from vault.errors import RootKeyError
from vault.providers import KeyProvider
from vault.providers.file import PREFIX, KeyFile


class Successor:
    """The file's versions count as older than all of the new provider's, so one rotation completes the move."""

    def __init__(self, new: KeyProvider, old: KeyFile) -> None:
        self._new, self._old = new, old

    def prepare(self) -> None:
        self._new.prepare()

    def wrap(self, keys: Sequence[bytes]) -> list[str]:
        return self._new.wrap(keys)

    def unwrap(self, wrapped: Sequence[str]) -> list[bytes]:
        filed = [item for item in wrapped if item.startswith(PREFIX)]
        if not filed:
            return self._new.unwrap(wrapped)
        if not self._old.exists():
            raise RootKeyError(
                f"a key is wrapped under the root key file {self._old.path}, which is retired or missing; "
                "if no rotation has finished since the move, restore the file from your backup"
            )
        old = iter(self._old.unwrap(filed))
        new = iter(self._new.unwrap([item for item in wrapped if not item.startswith(PREFIX)]))
        return [next(old if item.startswith(PREFIX) else new) for item in wrapped]

    def rotate(self) -> int:
        return self._new.rotate()

    def retire(self, below: int) -> None:
        self._new.retire(below)
        if self._old.exists():
            self._old.destroy()
