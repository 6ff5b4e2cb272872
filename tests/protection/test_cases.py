"""Runs the statements in cases/*.sql, one a line, as a caller with the mask `clear` on `pii`.

`-- same: NAME` must give the twin's rows, and `-- refused: PATTERN` must fail with such a message. A source's name
before the colon limits what follows to it; `duckdb` covers `files`, and `views` is all but `files`. HIDDEN stands for
the token of an address in a row that the caller does not see.
"""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import psycopg
import pytest

from tests.protection.estate import SOURCES
from tests.protection.twins import twin_of

_HEADER = re.compile(r"-- (same|refused)(?: (\w+))?: (.+)")
_GROUPS = {None: SOURCES, "postgres": ["postgres"], "duckdb": ["duckdb", "files"], "views": ["postgres", "duckdb"]}


def cases(wanted):
    for path in sorted((Path(__file__).parent / "cases").glob("*.sql")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if header := _HEADER.fullmatch(line):
                expect, group, text = header.groups()
            elif line and not line.startswith("--") and expect == wanted:
                for source in _GROUPS[group]:
                    yield pytest.param(source, line, text, id=f"{path.stem}:{number}-{source}")


@pytest.fixture(scope="module")
def ask(estate):
    [(hidden,)] = estate.rows("ida", "postgres", "SELECT email FROM cold.people WHERE country = 'Brazil'")
    opened = []

    @cache
    def connection(source, twin):
        opened.append(twin_of(estate, "fay", source) if twin else estate.connect("fay", source))
        opened[-1].execute("SET search_path = " + ("'cold,main'" if twin and source != "postgres" else "cold, public"))
        return opened[-1]

    def ask(source, sql, twin=False):
        rows = connection(source, twin).execute(sql.replace("HIDDEN", f"'{hidden}'")).fetchall()
        texts = [tuple(map(str, row)) for row in rows]
        return texts if "ORDER BY" in sql.rpartition(")")[2] else Counter(texts)

    yield ask
    for each in opened:
        each.close()


@pytest.mark.parametrize(("source", "sql", "name"), list(cases("same")))
def test_gives_what_the_twin_gives(ask, source, sql, name):
    assert ask(source, sql) == ask(source, sql, twin=True), name


@pytest.mark.parametrize(("source", "sql", "message"), list(cases("refused")))
def test_is_refused(ask, source, sql, message):
    with pytest.raises(psycopg.Error, match=message):
        pytest.fail(f"it gave {ask(source, sql)}")
