"""What the vault raises. No message holds a value or a key."""

from __future__ import annotations


class VaultError(Exception):
    """The vault could not do what was asked. Its text is a message for the operator."""


class RootKeyError(VaultError):
    """The root key's provider is out of reach, refuses, or does not hold the key that is needed."""


class UnfitInput(VaultError):
    """The caller's batch cannot be taken as it is. `position` counts its items from 0."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position
