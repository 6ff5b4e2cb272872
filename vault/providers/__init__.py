"""The protocol of whatever holds the root key. Every method blocks, is thread-safe, and raises only RootKeyError."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol


class KeyProvider(Protocol):
    def prepare(self) -> None:
        """Is called for a new, empty vault, and never again. Nothing else may make a root key that is missing."""

    def wrap(self, keys: Sequence[bytes]) -> list[str]:
        """In order, under the newest version, even if another process has just made it. Each is ASCII."""

    def unwrap(self, wrapped: Sequence[str]) -> list[bytes]:
        """In order. Raises if any is under a retired version or another root key, and says which of the two."""

    def rotate(self) -> int:
        """Durably adds a version, and gives its number. The older ones still unwrap."""

    def retire(self, below: int) -> None:
        """Destroys the versions before this one. Doing it again, or with a lower number, changes nothing."""
