"""Queries whose rows an engine may keep from one statement to the next: the large parts of a caller's catalog."""

from __future__ import annotations

import re
import secrets
import threading
from dataclasses import dataclass
from weakref import WeakValueDictionary

from proxy.catalog import Catalog

PREFIX = "govern_kept_"
_REFERENCE = re.compile(rf"{PREFIX}\w+")
# They last as long as the planner holds them.
_BY_VIEW: WeakValueDictionary[str, Kept] = WeakValueDictionary()
_BY_QUERY: WeakValueDictionary[tuple[Catalog, str], Kept] = WeakValueDictionary()
_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class Kept:
    view: str  # in which the engine is to offer the rows
    sql: str  # which may read others of its kind


def keep(sql: str, catalog: Catalog) -> Kept:
    """Callers who see the same get the same object."""
    with _LOCK:
        kept = _BY_QUERY.setdefault((catalog, sql), Kept(PREFIX + secrets.token_hex(16), sql))
        return _BY_VIEW.setdefault(kept.view, kept)


def kept_in(sql: str) -> list[Kept]:
    return [kept for view in _REFERENCE.findall(sql) if (kept := _BY_VIEW.get(view))]
