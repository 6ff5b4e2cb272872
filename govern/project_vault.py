"""Opens a project's vault when it is first needed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import IO, TYPE_CHECKING, Self

from govern.config import Config
from govern.errors import GovernError
from govern.root_key import open_provider
from govern.state import State, open_database
from govern.state.database import Database
from vault.store import Store

if TYPE_CHECKING:
    from vault.backup import Restored
    from vault.providers import KeyProvider
    from vault.rotation import Rotated
    from vault.vault import Vault

# A shred rewrites the store, and writers wait for that.
_LOCK_SECONDS = 120


class ProjectVault:
    """May be shared between threads."""

    def __init__(self, config: Config, state: State) -> None:
        self._config, self._state = config, state
        self._opening = threading.RLock()
        self._database: Database | None = None
        self._vault: Vault | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            self._database.close()

    def store(self) -> Store:
        """Never an empty one in the place of one that is lost: its tokens would not join."""
        known, store = self._state.vault_id(), self._any_store()
        if known and known != store.vault_id():
            raise GovernError("the vault's store is missing or is another's; use `govern vault restore`")
        return store

    def open(self) -> Vault:
        """Makes the vault on first use."""
        from vault.vault import Vault  # with Arrow, slow to import

        with self._opening:
            if not self._vault:
                if not self._state.vault_id():
                    self._state.share_keys()  # so that it is never made under another root key than the state's
                vault = Vault(self.store(), self._provider())
                if not self._state.vault_id():
                    self._state.set_vault_id(vault.id)
                self._vault = vault
            return self._vault

    def rotate(self, progress: Callable[[int], object]) -> Rotated:
        from vault.rotation import rotate

        return rotate(self.open(), progress, self._state.share_keys)

    def restore(self, file: IO[bytes] | None, shreds: Sequence[int]) -> Restored:
        from vault.backup import restore

        store = self._any_store() if file else self.store()

        def note_vault() -> None:
            if restored := store.vault_id():
                self._state.set_vault_id(restored)

        restored = restore(store, self._provider(), file, shreds, note_vault)
        self._state.share_keys()  # the backup may have come with its own root key
        return restored

    def _provider(self) -> KeyProvider:
        return self._state.escrow.provider if self._state.escrow else open_provider(self._config, self._state.folder)

    def _any_store(self) -> Store:
        with self._opening:
            self._database = self._database or open_database(self._config, "vault.db", _LOCK_SECONDS)
            return Store(self._database)
