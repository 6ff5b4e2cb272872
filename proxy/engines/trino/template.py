"""The rewriter's SQL, with the places that the engine fills in: parameters, the hash key and tables' names."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from proxy.catalog import Table, TableName
from proxy.engines.duckdb.quoting import identifier

_NAME = r'"((?:[^"]|"")*+)"'
_TOKEN = re.compile(
    rf"""'[^']*+'|{_NAME}\.{_NAME}\.{_NAME}|"[^"]*+"|(\b(?:LIMIT|OFFSET|FIRST|NEXT)\s+)?\$(\d+)""", re.IGNORECASE
)
_TOP_WITH = re.compile(r"[\s(]*WITH\s+(RECURSIVE\s+)?")
_BEFORE_QUERY = re.compile(rf"CREATE TABLE {_NAME}\.{_NAME}\.{_NAME}\s*(?:\((?:{_NAME}|[^\")])*\)\s*)?AS\b")
NO_DATA = " WITH NO DATA"
_KEY = 0  # the parameter that no caller can write
# The key travels as the session's path, which is in no statement's text, and so in no list of queries.
KEY_SQL = "from_hex(regexp_extract(current_path, 'key_([0-9a-f]*)', 1))"
CHECK = "govern_check"


def key_path(key: bytes) -> str:
    return f"system.key_{key.hex()}"


@dataclass(frozen=True)
class Filled:
    sql: str
    _edits: tuple[tuple[int, int, int], ...]  # each one's start and end in the template, and its new length

    def origin(self, place: tuple[int, int] | None) -> int | None:
        """Where a line and column of Trino's are in the template. None within what was merely added."""
        if not place:
            return None
        offset = sum(len(line) + 1 for line in self.sql.split("\n")[: place[0] - 1]) + place[1] - 1
        for start, end, length in self._edits:
            if offset < start:
                break
            if offset < start + length:
                return start if end > start else None
            offset -= length - (end - start)
        return offset


class Template:
    def __init__(self, sql: str, database: str) -> None:
        self.sql, self._database = sql, database
        self._parameters: list[tuple[int, int, int, bool]] = []  # start, end, number, whether it counts rows
        self._tables: list[tuple[int, int, TableName]] = []
        for token in _TOKEN.finditer(sql):
            if token[5]:
                self._parameters.append((token.start(5) - 1, token.end(), int(token[5]), bool(token[4])))
            elif token[1] == database:
                self._tables.append((*token.span(), TableName(*(token[at].replace('""', '"') for at in (2, 3)))))
        self.numbers = [number for _, _, number, _ in self._parameters if number != _KEY]
        self.row_counts = {number for _, _, number, counts_rows in self._parameters if counts_rows}
        self.needs_key = len(self.numbers) < len(self._parameters)
        self.tables = list(dict.fromkeys(name for _, _, name in self._tables))
        self._with = _TOP_WITH.match(sql)

    @property
    def takes_checks(self) -> bool:
        return self._with is not None

    def fill(
        self,
        value: Callable[[int, bool], str],
        stand_ins: Mapping[TableName, str] | None = None,
        *,
        target: str | None = None,
        checked: Iterable[Table] = (),
        around: tuple[str, str] = ("", ""),
        inserts: bool = False,
    ) -> Filled:
        """`value` takes a parameter's number, and whether it counts rows. `target` replaces the first table's name.

        `inserts` turns a CREATE TABLE AS into the INSERT that fills that table.
        """
        edits = [
            (start, end, KEY_SQL if number == _KEY else value(number, counts_rows))
            for start, end, number, counts_rows in self._parameters
        ]
        for at, (start, end, name) in enumerate(self._tables):
            if inserts and not at:
                opening = _BEFORE_QUERY.match(self.sql)
                assert opening
                edits.append((0, opening.end(), f"INSERT INTO {target}"))
            elif text := (not at and target) or (stand_ins or {}).get(name):
                edits.append((start, end, text))
        if self._with:
            edits.append((self._with.end(), self._with.end(), "".join(map(self._check, range(2**31), checked))))
        edits = [(0, 0, around[0]), *sorted(edits)]
        ends = [0, *(end for _, end, _ in edits)]
        parts = [self.sql[before:start] + text for before, (start, _, text) in zip(ends, edits, strict=False)]
        sql = "".join([*parts, self.sql[ends[-1] :], around[1]])
        return Filled(sql, tuple((start, end, len(text)) for start, end, text in edits))

    def _check(self, number: int, table: Table) -> str:
        """Trino analyzes these and never runs them. They compile only while the table has exactly these columns."""
        source = identifier(self._database, table.name.schema, table.name.name)
        names = ", ".join(identifier(column.name) for column in table.columns)
        return (
            f"{CHECK}_{number}_count({names}) AS (SELECT * FROM {source} LIMIT 0), "
            f"{CHECK}_{number}_names({names}) AS (SELECT {names} FROM {source} LIMIT 0), "
        )
