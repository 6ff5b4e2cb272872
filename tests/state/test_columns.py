"""The history of a table's columns, over a series of catalogs."""

import pytest
from sqlalchemy import Engine, event

from govern.state import open_state
from proxy.catalog import Catalog, Column, Kind, Table, TableName


def table(table_name, table_id, definition=None, **column_ids):
    columns = tuple(Column(name, "text", Kind.TEXT, column_id) for name, column_id in column_ids.items())
    return Table(TableName("public", table_name), columns, definition, id=table_id)


def remember(state, *tables, source="shop"):
    catalog = Catalog("shop", {each.name: each for each in tables}, ("public",))
    return {name.name: history[:2] for name, history in state.remember_columns(source, catalog).items()}


# The tables of each catalog in turn, and the history after the last.
SERIES = {
    "an added column": ([[table("t", 7, a=1)], [table("t", 7, a=1, b=2)]], {}),
    "a dropped column": ([[table("t", 7, a=1, b=2)], [table("t", 7, a=1)]], {"t": ({}, {"b"})}),
    "two renames": (
        [[table("t", 7, a=1)], [table("t", 7, b=1)], [table("t", 7, c=1)]],
        {"t": ({"c": {"a", "b"}}, {"a", "b"})},
    ),
    "a rename undone": (
        [[table("t", 7, a=1)], [table("t", 7, b=1)], [table("t", 7, a=1)]],
        {"t": ({"a": {"b"}}, {"b"})},
    ),
    "swapped names": (
        [[table("t", 7, a=1, b=2)], [table("t", 7, b=1, a=2)]],
        {"t": ({"a": {"b"}, "b": {"a"}}, set())},
    ),
    "a new column under the old name": (
        [[table("t", 7, a=1)], [table("t", 7, b=1, a=2)]],
        {"t": ({"b": {"a"}}, set())},
    ),
    "an engine without ids": ([[table("t", None, a=None)], [table("t", None, b=None)]], {"t": ({}, {"a"})}),
    "column ids without a table id": ([[table("t", None, a=1)], [table("t", None, b=1)]], {"t": ({}, {"a"})}),
    "a table made again": (
        [[table("t", 7, a=1)], [table("t", 7, b=1)], [], [table("t", 8, c=1)]],
        {"t": ({}, {"a", "b"})},
    ),
    "a renamed table": (
        [[table("t", 7, a=1)], [table("t", 7, b=1)], [table("u", 7, b=1)]],
        {"u": ({"b": {"a"}}, set())},
    ),
    "an id that a restore gave to another table": ([[table("t", 7, a=1)], [table("u", 7, b=1)]], {}),
    "a dropped table": ([[table("t", 7, a=1)], [table("t", 7, b=1)], []], {}),
    "a view": ([[table("v", 7, "SELECT 1", a=1)], [table("v", 7, "SELECT 1", b=1)]], {}),
}


@pytest.mark.parametrize(("catalogs", "expected"), SERIES.values(), ids=SERIES)
def test_history(config, state, catalogs, expected):
    for tables in catalogs:
        history = remember(state, *tables)
    assert history == expected
    with open_state(config) as again:
        assert remember(again, *catalogs[-1]) == expected


def test_sources_are_kept_apart(state):
    remember(state, table("t", 7, a=1))
    assert remember(state, table("t", 7, b=1), source="crm") == {}


def test_only_changes_are_written(state):
    tables = [table(f't"{number}é', number, a=1, b=2) for number in range(10_000)]
    remember(state, *tables)
    written = []

    def note(connection, cursor, statement, *_):
        if statement.startswith("INSERT"):
            written.append(cursor.rowcount)

    event.listen(Engine, "after_cursor_execute", note)
    try:
        remember(state, *tables)
        history = remember(state, table('t"0é', 0, a=1), *tables[1:])
    finally:
        event.remove(Engine, "after_cursor_execute", note)
    assert written == [1]
    assert history == {'t"0é': ({}, {"b"})}
