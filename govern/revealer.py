"""Answers the proxy's `tokenize` and `detokenize` from the project's vault."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from govern.errors import GovernError
from govern.policy.live import LivePolicies
from govern.project_vault import ProjectVault
from govern.state import State
from proxy.access import Protected
from proxy.errors import INVALID_TEXT, IO_ERROR, VaultFailure
from vault.errors import VaultError

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger("govern")


class VaultRevealer:
    """A `proxy.access.Revealer`. It imports Arrow only once it is used."""

    def __init__(self, vault: ProjectVault, state: State, policies: LivePolicies) -> None:
        self._vault, self._state, self._policies = vault, state, policies

    def token(self, tag: str, value: str) -> str | None:
        import pyarrow as pa

        with _reporting():
            token: str | None = self._vault.open().find(pa.array([value]), self._policies.current.form(tag))[0].as_py()
        return token

    def clear_type(self, column: Protected) -> pa.DataType:
        from vault.values import type_named

        with _reporting():
            return type_named(self._state.clear_types(column.table).get(column.name.casefold(), ""))

    def reveal(self, column: Protected, stored: Sequence[str | None], kind: pa.DataType) -> pa.Array:
        from vault.values import read

        with _reporting():
            texts = self._vault.open().reveal(stored, column.tag).texts
        try:
            return read(texts, kind)
        except ValueError:
            raise VaultFailure(
                INVALID_TEXT, f"a value of {column.name} is not of the type that it was loaded with"
            ) from None


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (VaultError, GovernError) as error:
        log.error("the vault cannot be used: %s", error)
        raise VaultFailure(IO_ERROR, "the vault cannot be used", hint="The cause is in Govern's log.") from error
