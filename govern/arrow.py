"""The vault on Arrow arrays, for Spark, Polars and pandas jobs. The names in `__all__` are Govern's Python API."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from govern.audit import AuditLog
from govern.config import load_config
from govern.custody import Custody, Refused, Requester
from govern.errors import GovernError
from govern.policy.live import LivePolicies
from govern.project_vault import ProjectVault
from govern.shell import operator
from govern.state import open_state
from vault.errors import UnfitInput, VaultError
from vault.revealed import Revealed
from vault.values import spell

__all__ = ["GovernError", "Refused", "open_vault"]

_BATCH = 20_000


@contextmanager
def open_vault(project: str | os.PathLike[str], user: str, purpose: str | None = None) -> Iterator[JobVault]:
    """Acts as a user in the project's policies. Leaving the block waits for the audit records."""
    config = load_config(Path(project))
    policies = LivePolicies(config.policies, config.folder, config.sources)
    with open_state(config) as state, AuditLog(state) as audit, ProjectVault(config, state) as vault:
        yield JobVault(Custody(policies, vault, audit), Requester(user, purpose, f"python:{operator()}"))


class JobVault:
    """A column is an Arrow array, a Polars or pandas series, or a list. Every failure is a GovernError."""

    def __init__(self, custody: Custody, who: Requester) -> None:
        self._custody, self._who = custody, who

    def tokenize(self, values: Any, tag: str, subjects: Mapping[str, Any] | None = None) -> pa.Array:
        """`subjects` maps the tag of a subject's key or identifier to the column that holds it for each row."""
        return self._protect(self._custody.tokenize, values, tag, subjects or {})

    def encrypt(self, values: Any, tag: str, subjects: Mapping[str, Any]) -> pa.Array:
        return self._protect(self._custody.encrypt, values, tag, subjects)

    def detokenize(self, stored: Any, tag: str) -> Revealed:
        """Gives `values`, an Arrow array, and `statuses`, a list of `ok`, `shredded` and `unknown`."""
        with _reporting():
            texts = spell(_array(stored)).texts
            parts = [self._custody.detokenize(self._who, texts[at : at + _BATCH], tag) for at in _starts(len(texts))]
        return Revealed([item for part in parts for item in part.items], [s for part in parts for s in part.statuses])

    decrypt = detokenize

    def shred(self, values: Any, tag: str) -> list[bool]:
        """Destroys the keys of the subjects whom these values name, and tells which had one."""
        with _reporting():
            texts = spell(_array(values)).texts
            if None in texts:
                raise UnfitInput("NULL names no subject", texts.index(None))
            return self._custody.shred(self._who, [(tag, text or "") for text in texts]).found

    def _protect(self, verb: Callable[..., pa.Array], values: Any, tag: str, subjects: Mapping[str, Any]) -> pa.Array:
        with _reporting():
            column, named = _array(values), {name: _array(each) for name, each in subjects.items()}
        if any(len(each) != len(column) for each in named.values()):
            raise GovernError("the values and their subjects differ in number")
        parts = []
        for at in _starts(len(column)):
            with _reporting(at):
                rows = slice(at, at + _BATCH)
                parts.append(verb(self._who, column[rows], tag, {name: each[rows] for name, each in named.items()}))
        return pa.concat_arrays(parts)


def _starts(count: int) -> range:
    return range(0, max(count, 1), _BATCH)


def _array(column: Any) -> pa.Array:
    if isinstance(column, str | bytes) or not isinstance(column, Iterable):
        raise UnfitInput("give a column of values, not a single one")
    try:
        if hasattr(column, "__arrow_c_stream__"):
            column = pa.chunked_array(column)
        elif not isinstance(column, pa.Array):
            column = pa.array(column, from_pandas=True)  # NaN is how pandas' lists and arrays say NULL
    except (pa.ArrowException, UnicodeError, OverflowError):  # its text quotes a value
        raise UnfitInput("the values are not all of one type that Arrow has") from None
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@contextmanager
def _reporting(offset: int = 0) -> Iterator[None]:
    try:
        yield
    except VaultError as error:
        position = error.position if isinstance(error, UnfitInput) else None
        raise GovernError(str(error) if position is None else f"at index {offset + position}: {error}") from None
