"""The catalog lists what the caller may read, and nothing else."""

import pytest

from tests.server.shop import column, failure

OURS = "IN ('public', 'main')"
COLUMNS = ["id", "name", "email", "country"]
LISTINGS = {
    f"SELECT table_name FROM information_schema.tables WHERE table_schema {OURS} ORDER BY 1": ["contact", "customer"],
    f"SELECT table_name FROM information_schema.views WHERE table_schema {OURS}": ["contact"],
    f"SELECT tablename FROM pg_tables WHERE schemaname {OURS}": ["customer"],
    f"SELECT viewname FROM pg_catalog.pg_views WHERE schemaname {OURS}": ["contact"],
    f"SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname {OURS} ORDER BY 1": [
        "contact",
        "customer",
    ],
    "SELECT column_name FROM information_schema.columns WHERE table_name = 'customer'"
    " ORDER BY ordinal_position": COLUMNS,
    "SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relname = 'customer' AND attnum > 0"
    " ORDER BY attnum": COLUMNS,
}
SERVED = [
    *(f"information_schema.{name}" for name in ("schemata", "tables", "views", "columns")),
    *("pg_class", "pg_attribute", "pg_namespace", "pg_type", "pg_tables", "pg_views", "pg_am", "pg_enum"),
]


def test_listings(ana):
    assert {sql: column(ana, sql) for sql in LISTINGS} == LISTINGS


@pytest.mark.parametrize("table", SERVED)
def test_no_cell_names_a_table_without_a_grant(ana, table):
    cells = repr(ana.execute(f"SELECT * FROM {table}").fetchall())
    assert "payroll" not in cells
    assert "salary" not in cells


def test_a_failing_predicate_does_not_meet_a_hidden_name(ana):
    assert column(ana, "SELECT 1 FROM pg_class WHERE CAST(substr(relname, 1) AS int) = 1 AND relname LIKE 'pay%'") == []


def test_statistics_and_definitions_are_blank(ana):
    assert column(ana, "SELECT reltuples FROM pg_class WHERE relname = 'customer'") == [None]
    assert column(ana, "SELECT definition FROM pg_views WHERE viewname = 'contact'") == [None]
    assert column(ana, "SELECT view_definition FROM information_schema.views WHERE table_name = 'contact'") == [None]


@pytest.mark.parametrize("table", ["pg_stats", "pg_stat_activity", "pg_settings", "pg_authid", "duckdb_tables"])
def test_the_rest_is_refused(ana, table):
    assert failure(ana, f"SELECT * FROM {table}").sqlstate in ("42501", "42P01")
