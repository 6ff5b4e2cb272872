"""The same bytes go to Govern and to PostgreSQL on the caller's twin, and the answers must be the same."""

import pytest

from tests.server.raw import (
    FLUSH,
    SYNC,
    Client,
    bind,
    close_portal,
    close_statement,
    describe_portal,
    describe_statement,
    execute,
    message,
    parse,
    query,
    rows,
    run,
    sqlstates,
)
from tests.server.shop import FAILING, TABLES

TWIN = """
DELETE FROM customer WHERE country NOT IN ('Germany', 'France');
UPDATE customer SET email = left(email, 1) || '***@' || split_part(email, '@', 2);
DROP TABLE payroll;
"""
ALL = "SELECT id, email FROM customer ORDER BY id"
ONE = "SELECT name, email FROM customer WHERE id = $1"
ZONE, NAME = "SHOW TimeZone", "SHOW application_name"
CURSOR = f"DECLARE c CURSOR FOR {ALL}"
INT4, INT8, TEXT = 23, 20, 25

# Each step is answered up to one ReadyForQuery. Text is a simple query; bytes get a Sync.
SIMPLE = {
    "rows": [ALL, "SELECT * FROM contact ORDER BY id"],
    "no rows": ["SELECT id FROM customer WHERE id = 2"],
    "several statements": [f"{ALL}; SELECT 1 AS a;; SELECT ';' AS b;"],
    "empty": ["", " ; ; ", "-- nothing", "/* nothing */"],
    "an error midway": [f"SELECT 1 AS a; {FAILING}; SELECT 2 AS b", ALL],
    "an unknown table midway": ["SELECT 1 AS a; SELECT * FROM nowhere; SELECT 2 AS b", ALL],
    "an unknown column": ["SELECT nothing FROM customer"],
    "syntax errors": ["SELECT FROM WHERE", "SELEC 1", "SELECT 'open", 'SELECT "open', "SELECT /* open", ALL],
    "a parameter": ["SELECT name FROM customer WHERE id = $1", ALL],
}
EXTENDED = {
    "unnamed": [run(ALL), run(ONE, values=[b"3"])],
    "no describe": [parse(ALL) + bind() + execute()],
    "named": [parse(ONE, "s"), *(bind("s", values=[value]) + execute() for value in (b"1", b"2", b"4", None))],
    "the unnamed statement outlives a sync": [parse(ONE), bind(values=[b"1"]) + execute()],
    "describe a statement": [parse(ONE, "s") + describe_statement("s"), describe_statement("s")],
    "declared types": [parse(ONE, "s", [INT8]) + describe_statement("s"), bind("s", values=[b"1"]) + execute()],
    "an unused declared type": [parse(ONE, "", [INT4, TEXT]) + describe_statement() + bind(values=[b"1", b"x"])],
    "describe a portal alone": [parse(ALL) + bind(portal="p", results=[1]) + describe_portal("p")],
    "describe one portal and run another": [
        parse(ALL) + bind(portal="p") + bind(portal="pp", results=[1]) + describe_portal("p") + execute("pp")
    ],
    "describe commands": [parse(sql) + describe_statement() + bind() + describe_portal() for sql in ("BEGIN", NAME)],
    "binary results": [run(ALL, results=[1]), run(ALL, results=[1, 0]), run(NAME, results=[1])],
    "binary parameters": [
        parse(ONE, "", types) + bind(values=[(3).to_bytes(4)], formats=[1]) + execute() for types in ([INT4], [])
    ],
    "a bad parameter": [run(ONE, values=[b"x"]), run(ONE, values=[b"1"])],
    "too few or many parameters": [run(ONE), run(ONE, values=[b"1", b"2"]), run(ALL, values=[b"1"])],
    "too many formats": [run(ALL, results=[0, 1, 0]), run(ONE, values=[b"1"], formats=[0, 0]), ALL],
    "empty": [parse("") + describe_statement() + bind() + describe_portal() + execute()],
    "a sync alone": [b"", FLUSH],
    "two statements in one": [run("SELECT 1; SELECT 2"), run(f"{ALL};")],
    "a name taken": [parse(ALL, "s"), parse(ONE, "s"), bind("s") + execute()],
    "a portal's name taken": [parse(ALL) + bind(portal="p") + bind(portal="p")],
    "unknown names": [bind("s"), execute("p"), describe_statement("s"), describe_portal("p"), bind(), execute()],
    "close": [parse(ALL, "s") + close_statement("s") + close_statement("s") + close_portal("p"), bind("s")],
    "a closed portal": [parse(ALL) + bind(portal="p") + execute("p", 1) + close_portal("p") + execute("p")],
    "a failed parse leaves no statement": [parse("SELECT * FROM nowhere", "s"), parse(ALL, "s")],
    "a failed parse and describe leave no statement": [
        parse("SELECT * FROM nowhere", "s") + describe_statement("s"),
        parse(ALL, "s"),
    ],
    "a failed parse and bind leave no statement": [
        parse("SELECT * FROM nowhere", "s") + bind("s") + execute(),
        parse(ALL, "s"),
    ],
    "a bad parse before another's bind": [parse(ALL, "s"), parse("SELECT * FROM nowhere", "t") + bind("s") + execute()],
    "an error skips to the sync": [run(ALL) + run(FAILING) + run(ALL) + parse(ALL, "s") + query(ALL), bind("s"), ALL],
    "a pipeline": [b"".join(run(ONE, values=[b"%d" % (number % 7)]) for number in range(150))],
    "a suspended portal": [parse(ALL) + bind() + describe_portal() + execute(limit=3) * 3],
    "a limit that fits exactly": [parse(ALL) + bind() + execute(limit=4) * 2],
    "the rest of a suspended portal": [parse(ALL) + bind() + execute(limit=1) + describe_portal() + execute()],
    "a finished portal": [run(ALL) + execute() + describe_portal() + execute()],
    "a sync ends a portal": [parse(ALL) + bind(portal="p") + execute("p", 1), execute("p"), ALL],
    "portals in turn": [
        "BEGIN",
        parse(ALL) + bind(portal="p") + bind(portal="q", results=[1]) + execute("p", 1) + execute("q", 2),
        ALL,
        execute("p", 2) + execute("q"),
        "COMMIT",
        execute("p"),
    ],
    "an error beside a suspended portal": [
        parse(ALL) + bind(portal="p") + execute("p", 1) + run(FAILING),
        ALL,
    ],
    "a limit on a command": [parse("BEGIN") + bind() + execute(limit=1), "ROLLBACK"],
    "copy data out of place": [message(b"d", b"1\n") + message(b"c") + run(ALL)],
}
TRANSACTIONS = {
    "spellings": ["BEGIN", ALL, "COMMIT", "START TRANSACTION READ ONLY", "END", "BEGIN WORK", "ABORT"],
    "out of place": ["COMMIT", "ROLLBACK", "BEGIN", "BEGIN", "COMMIT", "SAVEPOINT a", "RELEASE a", "ROLLBACK TO a"],
    "in one message": [f"BEGIN; {ALL}; COMMIT; BEGIN", f"{FAILING}; COMMIT", "ROLLBACK"],
    "extended": [run("BEGIN") + run(ALL), run(FAILING), run(ALL), run("ROLLBACK") + run(ALL)],
    "failed": ["BEGIN", FAILING, ALL, NAME, "SAVEPOINT a", "BEGIN", "", "COMMIT", ALL],
    "failed by a syntax error": ["BEGIN", "SELEC", ALL, "ROLLBACK", ALL],
    "failed by an unknown portal": ["BEGIN", execute("p"), ALL, "ROLLBACK"],
    "parse while failed": ["BEGIN", FAILING, parse(ALL, "s"), "ROLLBACK", bind("s")],
    "savepoints": ["BEGIN", "SAVEPOINT a", FAILING, "RELEASE a", "ROLLBACK TO a", ALL, "RELEASE SAVEPOINT a", "END"],
    "an unknown savepoint": ["BEGIN", "SAVEPOINT a", "ROLLBACK TO b", ALL, "ROLLBACK TO A", ALL],
    "savepoints of one name": ["BEGIN; SAVEPOINT a; SAVEPOINT a", "RELEASE a", "RELEASE a", "RELEASE a"],
    "inner savepoints go": ["BEGIN; SAVEPOINT a; SAVEPOINT b", "ROLLBACK TO a", "ROLLBACK TO a", "ROLLBACK TO b"],
    "isolation": [
        "BEGIN ISOLATION LEVEL REPEATABLE READ",
        "SHOW transaction_isolation",
        "COMMIT",
        "SHOW TRANSACTION ISOLATION LEVEL",
        "BEGIN; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SHOW transaction_isolation; COMMIT",
        "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE",
        "BEGIN; SHOW transaction_isolation",
    ],
    "begin after a suspended portal": [
        parse(ALL) + bind(portal="p") + execute("p", 1) + run("BEGIN"),
        execute("p"),
        "COMMIT",
    ],
}
CURSORS = {
    "fetch": ["BEGIN", CURSOR, "FETCH c", "FETCH 2 FROM c", "FETCH ALL IN c", "FETCH NEXT FROM c", "CLOSE c", "END"],
    "move": ["BEGIN", CURSOR, "MOVE 2 IN c", "FETCH FORWARD 5 c", "MOVE ALL c"],
    "outside a transaction": [CURSOR, "FETCH c", "CLOSE c", "CLOSE ALL"],
    "a name taken": ["BEGIN", CURSOR, CURSOR],
    "closed": ["BEGIN", CURSOR, "CLOSE ALL", CURSOR, "FETCH c", "COMMIT", "FETCH c"],
    "with a parameter": ["BEGIN", run(f"DECLARE c CURSOR FOR {ONE}", values=[b"3"]), run("FETCH c", results=[1])],
    "as a portal": ["BEGIN", CURSOR, describe_portal("c") + execute("c", 1), "FETCH c"],
    "a portal as a cursor": ["BEGIN", parse(ALL) + bind(portal="p") + execute("p", 1), "FETCH 2 p"],
    "a finished portal as a cursor": ["BEGIN", parse(ALL) + bind(portal="p") + execute("p"), "FETCH 2 p"],
    "from before a savepoint": [f"BEGIN; {CURSOR}; FETCH c; SAVEPOINT a; FETCH c", FAILING, "ROLLBACK TO a; FETCH c"],
    "from after a savepoint": ["BEGIN", "SAVEPOINT a", CURSOR, "FETCH c", "ROLLBACK TO a", CURSOR, "FETCH c"],
}
SETTINGS = {
    "set and reset": [
        "SET TimeZone = 'Asia/Tokyo'",
        ZONE,
        "RESET TimeZone",
        "SET TIME ZONE 'Europe/Oslo'",
        "RESET ALL",
    ],
    "the zone has effect": ["SET TIME ZONE 'Asia/Tokyo'", "SELECT TIMESTAMPTZ '2030-01-01 00:00+00' AS t"],
    "back to the login's": ["SET application_name TO other", NAME, "SET application_name TO DEFAULT", NAME],
    "a bad value": ["SET TimeZone = 'Nowhere/Land'", "SET statement_timeout = 'long'", "SHOW statement_timeout"],
    "units": ["SET statement_timeout = 120000", "SHOW statement_timeout"],
    "commit": ["BEGIN; SET application_name = a; SET LOCAL TimeZone = 'Asia/Tokyo'", "COMMIT", NAME],
    "rollback": ["BEGIN; SET application_name = a; SET TimeZone = 'Asia/Tokyo'", "ROLLBACK", NAME],
    "savepoint": ["BEGIN; SET application_name = a; SAVEPOINT s; SET application_name = b", "ROLLBACK TO s", "END"],
    "local outside a transaction": ["SET LOCAL application_name = a", NAME],
    "local in one message": [f"SET LOCAL application_name = a; {NAME}", NAME],
    "an error undoes its message": [f"SET application_name = a; {FAILING}", NAME],
    "an error undoes its pipeline": [run("SET application_name = a") + run(FAILING), NAME],
    "escapes": ["SET standard_conforming_strings = on", r"SELECT 'a\n' AS a, E'a\n' AS b"],
    "search path": ["SET search_path = nowhere", "SHOW search_path", "SET search_path = public, main", ALL],
}
PREPARED = {
    "execute": [f"PREPARE s AS {ONE}", "EXECUTE s(1)", "EXECUTE s(1 + 2)", "EXECUTE s(NULL)", run("EXECUTE s(4)")],
    "types": [f"PREPARE s(bigint) AS {ONE}", describe_statement("s"), "EXECUTE S('3')"],
    "literals stay": ["PREPARE s AS SELECT 'x' AS a, 7 AS b", "PREPARE t AS SELECT 'y' AS a, 8 AS b", "EXECUTE s"],
    "wrong count": [f"PREPARE s AS {ONE}", "EXECUTE s", "EXECUTE s(1, 2)"],
    "shared with the protocol": [parse(ALL, "s"), "EXECUTE s", f"PREPARE s AS {ALL}", "DEALLOCATE s", bind("s")],
    "deallocate": [f"PREPARE s AS {ALL}", "DEALLOCATE PREPARE s", "DEALLOCATE s", "EXECUTE s"],
    "deallocate all": [f"PREPARE s AS {ALL}", parse(ALL, "t"), "DEALLOCATE ALL", "EXECUTE s", bind("t")],
    "a rollback keeps it": [f"BEGIN; PREPARE s AS {ALL}; ROLLBACK", "EXECUTE s"],
    "a bad query": ["PREPARE s AS SELECT * FROM nowhere", "EXECUTE s"],
    "with a limit": [f"PREPARE s AS {ALL}", parse("EXECUTE s") + bind() + execute(limit=3) + execute()],
    "discard": [f"PREPARE s AS {ALL}; SET application_name = a", "DISCARD ALL", "EXECUTE s", "BEGIN", "DISCARD ALL"],
}
GROUPS = {
    "simple": SIMPLE,
    "extended": EXTENDED,
    "transactions": TRANSACTIONS,
    "cursors": CURSORS,
    "settings": SETTINGS,
    "prepared": PREPARED,
}
SCRIPTS = {f"{group}: {name}": steps for group, scripts in GROUPS.items() for name, steps in scripts.items()}


@pytest.fixture(scope="module")
def twin(postgres18):
    with postgres18.create("twin_of_ana") as owner:
        owner.execute(TABLES + TWIN)
    return postgres18


def transcript(client, steps):
    return [essence(client.ask(query(step) if isinstance(step, str) else step + SYNC)) for step in steps]


def essence(answers):
    """Leaves out notices, an error's words, the order of settings, and how far a statement got before it failed."""
    kept = []
    for kind, content in answers:
        while kind == "E" and kept and kept[-1][0] in "12Tn":
            kept.pop()
        if kind not in "NS":
            kept.append((kind, content["C"] if kind == "E" else content))
    return kept + sorted(content for kind, content in answers if kind == "S")


@pytest.mark.parametrize("steps", SCRIPTS.values(), ids=SCRIPTS)
def test_script(shop, source, twin, steps):
    settings = {"application_name": "script", "TimeZone": "UTC"}
    with Client(twin.port).logged_in(None, user="owner", database="twin_of_ana", **settings) as direct:
        expected = transcript(direct, steps)
    with shop.client("ana", source, **settings) as governed:
        for number, (got, wanted) in enumerate(zip(transcript(governed, steps), expected, strict=True)):
            assert got == wanted, f"step {number}: {steps[number]!r}"


def test_unlike_postgresql_a_cursor_belongs_to_the_savepoint_of_its_first_fetch(client):
    client.ask(query(f"BEGIN; {CURSOR}; SAVEPOINT a; FETCH c; ROLLBACK TO a"))
    assert sqlstates(client.ask(query("FETCH c"))) == ["34000"]


def test_unlike_postgresql_the_default_search_path_names_the_schemas_found(client, source):
    answers = client.ask(query("SET search_path = nowhere; RESET search_path; SHOW search_path"))
    assert rows(answers) == [[b"public" if source == "postgres" else b"main"]]
