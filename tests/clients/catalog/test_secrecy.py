"""Nothing hidden shows in any relation or function, and a hidden object acts as a missing one."""

import re
import zlib

import pytest

from proxy.sql.system.library import library
from tests.server.shop import column, failure

MISSING = 3_999_999_999
HIDDEN_IDS = """
SELECT oid::int8 FROM pg_class
    WHERE relname ~ 'secret|client_partly|client_by_sign|client_name_key|event_id_seq'
UNION SELECT oid::int8 FROM pg_type WHERE typname ~ 'secret'
UNION SELECT oid::int8 FROM pg_proc WHERE proname ~ 'secret'
UNION SELECT oid::int8 FROM pg_namespace WHERE nspname ~ 'secret'
UNION SELECT oid::int8 FROM pg_roles WHERE rolname ~ 'secret'
UNION SELECT oid::int8 FROM pg_constraint WHERE conname ~ 'secret|country|adviser|account_client_fkey|client_check'
UNION SELECT oid::int8 FROM pg_trigger UNION SELECT oid::int8 FROM pg_policy
UNION SELECT oid::int8 FROM pg_statistic_ext
UNION SELECT oid::int8 FROM pg_database WHERE oid >= 16384
UNION SELECT oid::int8 FROM pg_rewrite WHERE rulename ~ 'secret'
"""
OTHER_ARGUMENTS = {"text": "'select'", "int4": "1", "bool": "true"}
CASTS = [f"id::{kind}::text" for kind in ("regclass", "regtype", "regproc", "regnamespace", "regrole")]


def served(source):
    return library("duckdb" if source == "duckdb" else "postgres")


def calls(source):
    """Each function, with `id` in each place that could take one."""
    for function, forms in served(source).functions.items():
        for form in forms:
            places = [at for at, kind in enumerate(form.types) if kind not in ("int4", "bool")]
            for place in places if function not in ("current_setting", "quote_ident", "quote_literal") else ():
                others = [OTHER_ARGUMENTS.get(kind, "1259") for kind in form.types]
                yield f"{function}({', '.join([*others[:place], 'id', *others[place + 1 :]])})"


def hidden_ids(bank, source):
    if source == "duckdb":
        slots = (zlib.crc32(name.encode()) % 8_000_000 for name in ("main.secret_staff", "main.secret_wages"))
        return [16384 + slot * 256 + offset for slot in slots for offset in (0, 1, 128)]
    with bank.servers[source].connect(bank.database) as owner:
        return column(owner, HIDDEN_IDS)


def test_no_relation_holds_a_hidden_name_or_value(ana, source):
    row = "CAST(r AS text)"
    parts = (f"SELECT '{name}', {row} FROM {name} r" for name in served(source).relations)
    rows = ana.execute(" UNION ALL ".join(parts)).fetchall()
    assert {"pg_catalog.pg_constraint", "information_schema.columns"} <= {name for name, _ in rows}
    assert [each for each in rows if re.search(r"secret|1999-|\bowner\b", each[1])] == []


def test_no_function_tells_a_hidden_id_from_a_missing_one(bank, ana, source):
    ids = ", ".join(f"({each})" for each in [*hidden_ids(bank, source), MISSING])
    asked = [*CASTS, *calls(source)]
    rows = ana.execute(f"SELECT id, {', '.join(asked)} FROM (VALUES {ids}) AS ids(id)").fetchall()
    assert len(rows) > 6
    assert len({repr(row).replace(str(row[0]), "id") for row in rows}) == 1


def test_no_function_says_anything_hidden_of_a_visible_id(ana, source):
    ids = " UNION ".join(
        f"SELECT oid FROM {name} WHERE oid >= 16384" for name in ("pg_class", "pg_constraint", "pg_type")
    )
    asked = [each for each in calls(source) if each.startswith(("pg_get", "format", "obj", "col"))]
    printed = repr(ana.execute(f"SELECT {', '.join([*CASTS, *asked])} FROM ({ids}) AS ids(id)").fetchall())
    assert "PRIMARY KEY" in printed
    assert "secret" not in printed


@pytest.mark.parametrize(
    "form",
    [
        "'{}'::regclass",
        "('{}' || '')::regtype",
        "has_table_privilege('{}', 'select')",
        "coalesce(NULL::regclass, '{}')",
    ],
)
def test_a_hidden_name_fails_as_a_missing_one(ana, form):
    hidden, missing = (failure(ana, f"SELECT {form.format(name)}") for name in ("secret_staff", "absent_staff"))
    assert (hidden.sqlstate, hidden.message_primary) == (
        missing.sqlstate,
        missing.message_primary.replace("absent", "secret"),
    )


def test_names_resolve_as_on_the_twin(ana):
    names = "to_regclass('secret_staff'), to_regtype('secret_grade'), to_regnamespace('secret_schema')"
    assert ana.execute(f"""SELECT {names}, to_regclass('archive."Old Loan"')""").fetchone() == (
        *(None, None, None),
        'archive."Old Loan"',
    )
    ana.execute("SET search_path = secret_schema, public, main")
    assert column(ana, "SELECT attname FROM pg_attribute WHERE attrelid = 'branch'::regclass AND attnum = 1") == ["id"]
    keys = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'"
    assert column(ana, keys) == ["FOREIGN KEY (branch) REFERENCES branch(id)"]
    assert column(ana, "SELECT coalesce(pg_typeof(1), 'absent_staff')") == ["integer"]
    assert failure(ana, "SELECT 'secret_staff'::regclass").sqlstate == "42P01"
    assert column(ana, "SELECT has_column_privilege('client', 'secret_note', 'select')") == [None]
    assert ana.execute(
        "SELECT has_table_privilege('client', 'SELECT'), has_table_privilege('client', 'update')"
    ).fetchone() == (
        True,
        False,
    )


def test_no_condition_or_argument_meets_a_hidden_row(ana):
    for relation, name in (("pg_class", "relname"), ("pg_attribute", "attname"), ("pg_constraint", "conname")):
        fails_on_secret = f"CAST(CASE WHEN {name} LIKE '%secret%' THEN {name} ELSE '1' END AS int)"
        assert column(ana, f"SELECT count(*) > 0 FROM {relation} WHERE {fails_on_secret} = 1") == [True]
    assert failure(ana, "SELECT pg_get_constraintdef(k.oid)").sqlstate in ("42P01", "42703")
    assert failure(ana, "SELECT * FROM govern_listed, pg_class").sqlstate == "42P01"


def test_no_count_of_rows_shows(ana):
    sizes = "SELECT reltuples, relpages, pg_total_relation_size(oid) FROM pg_class WHERE relname = 'client'"
    assert ana.execute(sizes).fetchall() == [(None, None, None)]


def test_a_view_cannot_keep_the_engines_own_lookup(ana):
    for value in ("'secret_staff'::regclass", "pg_get_viewdef(1)", "aclexplode((SELECT 1 FROM secret_staff))"):
        assert failure(ana, f"CREATE VIEW archive.peek AS SELECT {value} AS seen").sqlstate == "0A000"


def test_what_one_caller_was_shown_is_not_shown_to_the_next(bank, source, ana):
    listed = "SELECT relname FROM pg_class WHERE relname IN ('client', 'offices') ORDER BY 1"
    assert column(ana, listed) == ["client", "offices"]
    with bank.connect("out", source) as outsider:
        assert column(outsider, listed) == []
