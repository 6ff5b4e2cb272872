"""Reads the SQL cases in cases/*.sql.

A case is a header, and statements that each end with `;` at the end of a line.

    -- same: NAME       gives the twin's names, types and rows, or fails as it does. It succeeds on ana's twin.
    -- fails: NAME      the same, but it fails on ana's twin. With `says`, her message must match.
    -- guard: NAME      as `same`, and it fails on the whole data: only the policy keeps it from failing.
    -- refused: NAME    fails, with a message that matches the line `-- says: PATTERN`.

`postgres`, `postgres18` or `duckdb` before the colon limits a case to those engines; so does a file named
`ENGINE_*.sql`. An outermost ORDER BY must leave no ties. These lines may stand before a statement:

    -- with: [1, "a"]   parameters, as Python; with several such lines the statement is prepared and run with each
    -- twin: SQL        what the twin is asked instead
"""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

_HEADER = re.compile(r"^-- (same|fails|guard|refused)(?: (postgres|postgres18|duckdb))?: (.+)\n", re.MULTILINE)
_DIRECTIVE = re.compile(r"^-- (with|twin|says): (.+)\n", re.MULTILINE)
_PARAMETER_TYPES = {"date": date, "datetime": datetime, "Decimal": Decimal, "UUID": UUID}


@dataclass(frozen=True)
class Statement:
    sql: str
    parameters: list | None
    twin_sql: str | None


@dataclass(frozen=True)
class Case:
    name: str
    expect: str
    engines: str  # what their names start with
    statements: list
    says: str | None


def read_cases(folder=Path(__file__).parent / "cases"):
    for path in sorted(folder.glob("*.sql")):
        prefix = path.stem.partition("_")[0]
        default = prefix if prefix in ("postgres", "duckdb") else ""
        parts = _HEADER.split(path.read_text(encoding="utf-8"))[1:]
        for expect, engines, title, body in zip(*[iter(parts)] * 4, strict=True):
            statements = [each for text in body.split(";\n") if text.strip() for each in _statements(text)]
            says = dict(_DIRECTIVE.findall(body)).get("says")
            assert statements, f"{title} has no statement"
            assert expect == "fails" or bool(says) == (expect == "refused"), f"{title}: `says` is missing or stray"
            name = f"{path.stem}-{re.sub(r'[^a-z0-9]+', '_', title.lower())}"
            yield Case(name, expect, engines or default, statements, says)


def _statements(text):
    directives = _DIRECTIVE.findall(text)
    bindings = [eval(value, dict(_PARAMETER_TYPES)) for word, value in directives if word == "with"]
    sql = _DIRECTIVE.sub("", text).strip()
    return [Statement(sql, parameters, dict(directives).get("twin")) for parameters in bindings or [None]]
