"""Tells of the rows that have a key or an identifier only inside a list, a struct or JSON, where none is searched."""

from __future__ import annotations

from collections.abc import Iterator

from govern.erasure.finding.reading import Reader
from govern.erasure.finding.routes import Route
from govern.erasure.finding.withheld import rows_of
from govern.erasure.plan import Unreached
from govern.erasure.selection import with_nulls
from govern.policy.rules import Subject, covering


def unsearched(reader: Reader, route: Route, subject: Subject) -> Iterator[Unreached]:
    tagging, names = reader.estate.tagging(route.name), {subject.key, *subject.identifiers}
    deciding = list(dict.fromkeys(column for link in route.deciding for column in link.columns))
    for position, column in enumerate(route.table.columns):
        tags = {mark.tag for mark in tagging.marks(position) if mark.path}
        tags |= tagging.column_tags(position, as_given=True) if column.nesting else set()
        if covering(tags) & names and (count := _only_in(reader, route, column.name, deciding)):
            reason = f"{rows_of(count)} can name a subject only inside {column.name}, which is not searched"
            yield Unreached(str(route.name), f"{reason}; copy the key or identifier into a column of its own")


def _only_in(reader: Reader, route: Route, column: str, others: list[str]) -> int:
    """How many rows have a value in the column, and none in the others."""
    store = reader.estate.store(route.name.source)
    nameless = store.tally(route.table, with_nulls(*others), ()).total()
    return nameless and max(0, nameless - store.tally(route.table, with_nulls(*others, column), ()).total())
