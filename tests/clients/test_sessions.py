"""What tools and pools send around their queries."""

import pytest

from tests.server.shop import CLEAR, FIRST_EMAIL, MASKED, column, failure

SCRIPTS = {
    "pg_dump": [
        "SELECT pg_catalog.set_config('search_path', '', false)",
        *("SET DATESTYLE = ISO", "SET INTERVALSTYLE = POSTGRES", "SET extra_float_digits TO 3"),
        *("SET synchronize_seqscans TO off", "SET row_security = off", "SET transaction_timeout = 0"),
        "SELECT set_config(name, 'view', false) FROM pg_settings WHERE name = 'restrict_nonsystem_relation_kind'",
        *("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", "RESET search_path"),
        "LOCK TABLE customer, contact IN ACCESS SHARE MODE",
        *("PREPARE one(pg_catalog.int8) AS SELECT $1", "EXECUTE one('16384')", "COMMIT"),
    ],
    "DBeaver": [
        *("SET application_name = 'DBeaver - Main <shop>'", "SHOW search_path", "SELECT current_schema(),session_user"),
        *("SELECT version()", "SHOW TRANSACTION ISOLATION LEVEL", "SHOW ALL", "RESET ROLE"),
        'SET search_path = "public","main","$user"',
    ],
    "Metabase": [
        *("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "show timezone;"),
        *("SET SESSION TIMEZONE TO 'Europe/Oslo';", "SET ROLE NONE;", "BEGIN READ ONLY", "ROLLBACK"),
        "-- Metabase:: userID: 1\nSELECT 1",
    ],
    "Superset": [
        *("select pg_catalog.version()", "select current_schema()", "show standard_conforming_strings"),
        *("show transaction isolation level", 'set search_path = "public", "main"', "EXPLAIN SELECT * FROM customer"),
    ],
    "Npgsql": [
        *("SET SESSION AUTHORIZATION DEFAULT", "RESET ALL", "CLOSE ALL", "UNLISTEN *", "DISCARD ALL"),
        *("SELECT pg_advisory_unlock_all()", "DISCARD SEQUENCES", "DISCARD TEMP", "SHOW default_transaction_read_only"),
    ],
}


@pytest.mark.parametrize("tool", SCRIPTS)
def test_a_tool_gets_postgresqls_answers(clients_shop, ana, tool):
    with clients_shop.owner() as owner:
        for sql in SCRIPTS[tool]:
            got, expected = (each.execute(sql).statusmessage.rstrip("01") for each in (ana, owner))
            assert got == expected, sql
    assert column(ana, FIRST_EMAIL) == [MASKED]


def test_set_config_is_set(clients_shop, source):
    with clients_shop.connect("fay", source) as fay:
        with fay.transaction():
            stated = column(fay, "SELECT set_config('govern.purpose', %s, true)", ["fraud-review"])
            assert (stated, column(fay, FIRST_EMAIL)) == (["fraud-review"], [CLEAR])
        assert column(fay, FIRST_EMAIL) == [MASKED]
        for name in ("govern.purpose", "govern.hash_inner", "role"):
            assert failure(fay, "SELECT set_config(%s, 'other', false)", [name]).sqlstate == "42501"
        assert failure(fay, "SELECT set_config('application_name', name, false) FROM customer").sqlstate == "42501"


def test_a_zone_as_an_interval_counts_east(ana):
    for written, hours in {"+00:00": 0, "02:00": 2, "-03:00": -3}.items():
        ana.execute(f"SET TIME ZONE INTERVAL '{written}' HOUR TO MINUTE")
        assert column(ana, "SELECT date_part('timezone_hour', now())") == [hours]


def test_the_version_reads_alike_both_ways(ana):
    assert column(ana, "SELECT current_setting('server_version_num')") == column(ana, "SHOW server_version_num")


def test_the_sessions_own_settings_read_alike_both_ways(ana):
    asked = "SELECT current_setting('transaction_isolation'), current_setting('standard_conforming_strings')"
    assert ana.execute(asked).fetchone() == ("read committed", "on")
    ana.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert ana.execute(asked).fetchone() == ("repeatable read", "on")
    ana.execute("COMMIT; SET standard_conforming_strings = off")
    assert ana.execute(asked).fetchone() == ("read committed", "off")


def test_row_security_does_not_lift_a_filter(ana):
    ana.execute("SET row_security = off")
    assert column(ana, "SELECT count(*) FROM customer") == [4]


def test_only_the_lock_that_a_query_takes(ana):
    assert failure(ana, "LOCK customer IN ACCESS SHARE MODE").sqlstate == "25P01"
    for sql, sqlstate in {"LOCK customer": "0A000", "LOCK payroll IN ACCESS SHARE MODE": "42P01"}.items():
        with ana.transaction(force_rollback=True):
            assert failure(ana, sql).sqlstate == sqlstate


def test_a_lock_keeps_the_table_from_being_altered(clients_shop):
    with clients_shop.connect("ana", "postgres") as ana, clients_shop.owner() as owner, ana.transaction():
        ana.execute("LOCK sample IN ACCESS SHARE MODE")
        assert failure(owner, "BEGIN; LOCK sample NOWAIT").sqlstate == "55P03"


@pytest.mark.parametrize("what", ["ALL", "TEMP"])
def test_discard_drops_temporary_tables(ana, what):
    ana.execute('CREATE TEMP TABLE "Kept" AS SELECT 1 AS n; CREATE TEMP VIEW over_it AS SELECT n FROM "Kept"')
    ana.execute(f"DISCARD {what}")
    assert [failure(ana, f"TABLE {name}").sqlstate for name in ('"Kept"', "over_it")] == ["42P01", "42P01"]
