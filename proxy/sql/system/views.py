"""Remembers what a view comes to, for the next caller who sees the same of it and of all that it reads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from proxy.access import Glance, MaskKind
from proxy.catalog import Catalog, Table
from proxy.sql.context import Context
from proxy.sql.system.listing import Readable

_VARIANTS = 8


class _Outcome(NamedTuple):
    given: Sequence[tuple[Table, Glance | None]]
    readable: Readable | None


_KNOWN = WeakKeyDictionary[Catalog, dict[object, deque[_Outcome]]]()


def readable_view(
    view: Table, context: Context, bind: Callable[[], tuple[Readable | None, Sequence[Table]]]
) -> Readable | None:
    """`bind` also gives the tables that it asked the policy about."""
    glance = context.clearance.glance
    known = _KNOWN.setdefault(context.catalog, {}).setdefault((view.name, context.admitted), deque(maxlen=_VARIANTS))
    for outcome in known.copy():
        if all(glance(table) == seen for table, seen in outcome.given):
            return outcome.readable
    readable, asked = bind()
    given = [(table, glance(table)) for table in (view, *asked) if not context.is_system(table)]
    # Masks on fields combine by their paths, which a glance does not tell.
    if not any(seen and MaskKind.FIELDS in seen.masks.values() for _, seen in given):
        known.appendleft(_Outcome(given, readable))
    return readable
