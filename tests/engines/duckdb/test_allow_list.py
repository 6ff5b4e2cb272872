"""No name on the allow-list may stand for something that reads a table, a file or a setting."""

import re

import duckdb

from proxy.sql.dialects import DIALECTS

DUCKDB = DIALECTS["duckdb"]


def definitions(kinds, names):
    listed = "SELECT function_name, function_type, macro_definition FROM duckdb_functions()"
    return [row for row in duckdb.sql(listed).fetchall() if row[1] in kinds and row[0] in names]


def test_table_functions_are_built_in_and_not_macros():
    found = definitions(("table", "table_macro"), DUCKDB.table_functions)
    assert {(name, kind) for name, kind, _ in found} == {(name, "table") for name in DUCKDB.table_functions}


def test_macros_read_nothing_but_their_arguments():
    macros = definitions(("macro",), DUCKDB.functions)
    reads = re.compile(r"query|duckdb_|pragma_|read_|current_setting|getvariable|stats\(|FROM\s+(?!\(|unnest)", re.I)
    assert len(macros) > 20
    assert [name for name, _, body in macros if reads.search(body)] == []
