"""The constructs that the catalog statements of DBeaver, Metabase, Superset and Npgsql are made of."""

import pytest

FORMS = {
    "SELECT setting FROM pg_settings WHERE name = 'standard_conforming_strings'": [("on",)],
    "SELECT grantee FROM information_schema.routine_privileges": [],
    "SELECT who FROM (SELECT (aclexplode(nspacl)).grantee AS who FROM pg_namespace) AS rights": [],
    """SELECT attname, pg_column_is_updatable(attrelid::regclass, attnum, false) FROM pg_attribute
    WHERE attrelid = 'offices'::regclass AND attnum = 1""": [("id", False)],
    "SELECT typname FROM pg_type LEFT JOIN pg_class c ON c.oid = typrelid WHERE typrelid > 0 AND c.oid IS NULL": [],
    "SELECT d.datname, pg_database_size(d.oid) FROM pg_catalog.pg_database d WHERE datistemplate": [],
    "SELECT setting FROM pg_catalog.pg_settings WHERE name = 'max_index_keys'": [("32",)],
    "SELECT r.rolname FROM pg_roles r LEFT JOIN pg_shdescription s ON s.objoid = r.oid WHERE rolcanlogin": [("ana",)],
    "SELECT count(*) FROM (SELECT x.* FROM pg_trigger x LEFT JOIN pg_proc p ON p.oid = x.tgfoid) AS t": [(0,)],
    "SELECT count(*) > 50 FROM pg_get_keywords() WHERE word <> ALL ('{a,select}'::text[])": [(True,)],
    """SELECT note.description, pg_get_expr(c.relpartbound, c.oid), pg_get_partkeydef(c.oid), live.n_live_tup
    FROM pg_class c LEFT JOIN pg_stat_user_tables live ON live.relname = c.relname
    LEFT JOIN pg_description note ON note.objoid = c.oid AND note.objsubid = 0 AND note.classoid = 'pg_class'::regclass
    WHERE c.relname = 'client' AND c.relkind NOT IN ('i', 'I')""": [("Who banks here", None, None, None)],
    """SELECT "substring"(pg_get_constraintdef(oid), 1, 5) FROM pg_constraint WHERE contype = 'c'::char
    AND conrelid = 'branch'::regclass""": [("CHECK",)],
    """SELECT col_description(CAST(CAST(format('%I.%I', table_schema, table_name) AS regclass) AS oid),
    ordinal_position), format('"%s"', udt_schema) FROM information_schema.columns
    WHERE table_name = 'client' AND column_name = 'email' AND table_schema !~ '^pg_'""": [
        ("Where to write", '"pg_catalog"')
    ],
    """SELECT used.column_name FROM information_schema.table_constraints rule
    JOIN information_schema.key_column_usage used USING (constraint_name, table_schema, table_name)
    WHERE rule.constraint_type = 'PRIMARY KEY' AND table_name = 'account' ORDER BY used.ordinal_position""": [
        ("client",),
        ("number",),
    ],
    """SELECT a.attname FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid
    WHERE k.contype = 'f' AND a.attnum = ANY (k.conkey)""": [("branch",)],
    """SELECT trim(BOTH '"' FROM pg_get_indexdef(id, place, false)) FROM (
        SELECT indexrelid AS id, (information_schema._pg_expandarray(indkey)).n AS place FROM pg_index
        WHERE NOT indisunique AND indrelid = 'account'::regclass) AS keys WHERE place = 1""": [("balance",)],
    """SELECT tablename FROM pg_tables WHERE tablename LIKE '%t' AND schemaname = ANY (current_schemas(true))
    AND tablename < 'd' AND has_schema_privilege(current_user, schemaname, 'USAGE')
    AND has_any_column_privilege(current_user, quote_ident(schemaname) || '.' || tablename, 'SELECT') ORDER BY 1""": [
        ("account",),
        ("client",),
    ],
    """SELECT t.typname, format_type(nullif(t.typbasetype, 0), t.typtypmod) FROM pg_type t
    JOIN pg_proc reader ON reader.oid = t.typreceive WHERE reader.proname = 'array_recv' AND t.typelem = 23""": [
        ("_int4", None)
    ],
}


def test_forms(ana):
    assert {sql: ana.execute(sql).fetchall() for sql in FORMS} == FORMS


@pytest.mark.parametrize("source", ["pg15", "pg18"])
def test_a_serial_column_shows_that_it_fills_itself(ana):
    defaults = "SELECT column_default FROM information_schema.columns WHERE table_name = 'event' AND column_name = %s"
    assert "nextval('" in ana.execute(defaults, ["id"]).fetchone()[0]
    assert ana.execute(defaults, ["scored"]).fetchall() == [(None,)]


def test_a_lookup_alone_is_named_as_on_postgresql(ana):
    assert ana.execute("SELECT pg_catalog.pg_get_viewdef(1, true)").description[0].name == "pg_get_viewdef"


@pytest.mark.parametrize("source", ["duckdb"])
def test_a_namesake_of_a_catalog_relation_is_in_duckdbs_dialect(ana):
    found = ana.execute("WITH pg_class AS (SELECT 1 AS n) SELECT format('{}%s', n) AS Mixed FROM pg_class")
    assert (found.description[0].name, found.fetchall()) == ("Mixed", [("1%s",)])


def test_a_view_over_the_catalog_lists_what_the_caller_reads(ana):
    ana.execute("CREATE TEMP VIEW seen AS SELECT relname FROM pg_class WHERE relname ~ '.*(wages|offices|seen)'")
    assert ana.execute("SELECT * FROM seen ORDER BY 1").fetchall() == [("offices",), ("seen",)]


@pytest.mark.parametrize("source", ["duckdb"])
def test_kept_rows_follow_the_sessions_own_tables(bank, source, ana):
    listed = "SELECT relname FROM pg_class WHERE relname = 'mine'"
    assert ana.execute(listed).fetchall() == []
    ana.execute("BEGIN; CREATE TEMP TABLE mine (n int)")
    assert ana.execute(listed).fetchall() == [("mine",)]
    with bank.connect("ana", source) as other:
        assert other.execute(listed).fetchall() == []
    ana.execute("ROLLBACK")
    assert ana.execute(listed).fetchall() == []
