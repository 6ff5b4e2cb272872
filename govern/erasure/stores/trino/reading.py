"""Reads selected rows, as counts of texts or as Arrow. Trino does the selecting and the counting."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from govern.erasure.selection import Cells, Selection, columns_of
from govern.erasure.stores.trino.cells import as_arrow, selected, spelled
from govern.erasure.stores.trino.conditions import column_of, conditions
from govern.erasure.stores.trino.session import Page, Session
from proxy.catalog import Kind, Table
from proxy.engines.duckdb.quoting import string
from proxy.sql.grammar.writer import quote_name

BATCH_ROWS = 10_000


def tally(
    session: Session, table: Table, selection: Selection | None, names: Sequence[str], further: str = "true"
) -> Counter[Cells]:
    """`further` is a condition that the rows must meet as well."""
    counts: Counter[Cells] = Counter()
    for types, rows in _pages(session, table, selection, names, further, is_counted=True):
        for *values, count in rows:
            counts[tuple(map(spelled, values[: len(names)], types))] += count
    return +counts


def rows(session: Session, table: Table, selection: Selection | None, names: Sequence[str]) -> pa.Table:
    pages = list(_pages(session, table, selection, names, "true", is_counted=False))
    found = [row for page in pages for row in page.rows]
    return _table(found, pages[0], names) if names else pa.table({"row": pa.nulls(len(found))}).select([])


def combinations(
    session: Session, table: Table, selection: Selection | None, names: Sequence[str], start: str
) -> Iterator[pa.Table]:
    first = column_of(table, names[0])
    is_narrowed = start and first.kind is Kind.TEXT
    further = f"starts_with({quote_name(first.name)}, {string(start)})" if is_narrowed else "true"
    pages = _pages(session, table, selection, names, further, is_counted=True)
    head = next(pages)
    found = (row for page in chain([head], pages) for row in page.rows)
    while batch := list(islice(found, BATCH_ROWS)):
        yield _table(batch, head, names)


def _pages(
    session: Session, table: Table, selection: Selection | None, names: Sequence[str], further: str, *, is_counted: bool
) -> Iterator[Page]:
    """Each row starts with the named columns, and ends with a count if `is_counted`.

    With several statements a row can be found twice. It is known again by the cells that select it.
    """
    written = conditions(table, selection)
    deciding = columns_of(selection) if selection and len(written) > 1 else []
    cells = [selected(column_of(table, name)) for name in (*names, *deciding)]
    listed = ", ".join([*cells, "count(*)" if is_counted else "true"])
    groups = f" GROUP BY {', '.join(str(at + 1) for at in range(len(cells)))}" if is_counted and cells else ""
    seen: set[str] = set()
    for condition in written:
        met: set[str] = set()
        for page in session.pages(
            f"SELECT {listed} FROM {session.name(table.name)} WHERE {condition} AND {further}{groups}"
        ):
            if deciding:
                marked = [(repr(row[len(names) : -1]), row) for row in page.rows]
                met.update(mark for mark, _ in marked)
                page.rows[:] = [row for mark, row in marked if mark not in seen]
            yield page
        seen |= met


def _table(found: Sequence[Sequence[Any]], page: Page, names: Sequence[str]) -> pa.Table:
    return pa.table([as_arrow([row[at] for row in found], page.types[at]) for at in range(len(names))], list(names))
