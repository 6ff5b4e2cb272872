"""Evaluates a Selection with DuckDB, over a table, Parquet files or Arrow data.

Keys are joined as Arrow tables, so no SQL text holds one. DuckDB's errors may quote values: see `reporting`.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from govern.erasure.selection import BLANKS, Before, Cells, Match, Selection, columns_of, naive_utc
from govern.erasure.stores import StoreFailure
from proxy.catalog import Kind
from proxy.engines.duckdb.instance import blank_instance
from proxy.engines.duckdb.introspection import column_of
from proxy.engines.duckdb.quoting import identifier, string

_AS_IN_ARROW = re.compile(
    r"BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*|DATE|TIME(_NS)?|TIMESTAMP.*|BLOB|VARCHAR"
    r"|(STRUCT|MAP)\(.*|.*\[\d*\]",
    re.DOTALL,
)
_CAUSES = {
    "No space left": "the disk is full",
    "Out of Memory": "it ran out of memory",
    "Permission denied": "Govern's account may not use the file",
    "Violates foreign key": "a row would be left that refers by a foreign key to one that is not there",
    "Constraint Error": "the new values break a NOT NULL, UNIQUE or CHECK constraint",
    "Conversion Error": "a value does not fit its type",
    "Catalog Error": "a table or function that it needs does not exist",
    "Binder Error": "a column that it needs does not exist, or has another type",
}
_numbers = itertools.count()


def scratch() -> duckdb.DuckDBPyConnection:
    """In memory, in UTC, and spilling nothing to disk."""
    connection = blank_instance()
    connection.execute("""
        SET temp_directory = '';
        SET enable_progress_bar = false;
        SET python_enable_replacements = false;
        SET enable_external_file_cache = false;
        SET TimeZone = 'UTC';
    """)
    return connection


@contextmanager
def reporting(attempt: str) -> Iterator[None]:
    """Turns DuckDB's errors into ones that quote no value. `attempt` is, for example, "read main.customer"."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException) as error:
        cause = next((text for sign, text in _CAUSES.items() if sign in str(error)), type(error).__name__)
        raise StoreFailure(f"DuckDB could not {attempt}: {cause}") from None


class Relation:
    """`sql` is whatever may follow FROM, and the connection is in UTC. With no selection, every row is meant."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, sql: str) -> None:
        self._connection, self._sql = connection, sql
        described = connection.execute(f"DESCRIBE FROM {sql}").fetchall()
        self.types: dict[str, str] = {name: spelled for name, spelled, *_ in described}

    def predicate(self, selection: Selection | None) -> str:
        """True for the selected rows, and false OR NULL for the others. It holds as long as the connection."""
        if selection is None:
            return "true"
        wanted = (
            " AND ".join(map(self._before, term.all)) if isinstance(term, Before) else self._match(term)
            for term in selection.wanted
        )
        spared = (f" AND NOT coalesce({self._match(match)}, false)" for match in selection.spared)
        return f"(({' OR '.join(wanted) or 'false'}){''.join(spared)})"

    def tally(self, selection: Selection | None, columns: Sequence[str]) -> Counter[Cells]:
        cells = [*(as_text(identifier(name), self._type(name)) for name in columns), "count(*)"]
        query = f"SELECT {', '.join(cells)} FROM {self._sql} WHERE {self.predicate(selection)} GROUP BY ALL"
        return Counter({row[:-1]: row[-1] for row in self._connection.execute(query).fetchall() if row[-1]})

    def rows(self, selection: Selection | None, columns: Sequence[str]) -> pa.Table:
        """A type that Arrow lacks comes as text."""
        cells = (
            name if _AS_IN_ARROW.fullmatch(spelled) else f"CAST({name} AS VARCHAR) AS {name}"
            for name, spelled in zip(map(identifier, columns), map(self._type, columns), strict=True)
        )
        query = f"SELECT {', '.join(cells) or 'true'} FROM {self._sql} WHERE {self.predicate(selection)}"
        found = self._connection.sql(query).to_arrow_table()
        return found if columns else found.select([])

    def _type(self, column: str) -> str:
        if column not in self.types:
            raise StoreFailure(f"the table no longer has the column {column}; run the request again")
        return self.types[column]

    def _match(self, match: Match) -> str:
        if not match.keys:
            return "false"
        nulls = [f"{identifier(name)} IS NULL" for name in match.nulls]
        if not match.columns:
            return f"({' AND '.join(nulls) or 'true'})"
        keys = f"govern_keys_{next(_numbers)}"
        arrays = {f"k{at}": pa.array(each, pa.string()) for at, each in enumerate(zip(*match.keys, strict=True))}
        self._connection.register(keys, pa.table(arrays))
        pairs = [
            _comparison(identifier(name), key, self._type(name), match.folded)
            for name, key in zip(match.columns, arrays, strict=True)
        ]
        cells, values = (", ".join(side) for side in zip(*pairs, strict=True))
        return f"({' AND '.join([f'({cells}) IN (SELECT {values} FROM temp.main.{keys})', *nulls])})"

    def _before(self, term: Before) -> str:
        moment = naive_utc(term.moment)
        column = identifier(term.column)
        match _kind(self._type(term.column)):
            case Kind.DATE:
                return f"{column} < DATE '{moment.date()}'"
            case Kind.TIMESTAMP:
                return f"CAST({column} AS TIMESTAMP) < TIMESTAMP '{moment}'"
            case Kind.TIMESTAMPTZ:
                return f"CAST({column} AS TIMESTAMPTZ) < TIMESTAMPTZ '{moment}+00'"
        raise StoreFailure(f"the column {term.column} holds no date or time")


def mask(connection: duckdb.DuckDBPyConnection, rows: pa.Table, selection: Selection) -> pa.BooleanArray:
    """Whether each row is selected, in order, and never NULL."""
    positions = pa.arange(0, rows.num_rows)
    name = f"govern_rows_{next(_numbers)}"
    needed = [column for column in columns_of(selection) if column in rows.column_names]
    connection.register(name, rows.select(needed).append_column(name, positions))
    try:
        predicate = Relation(connection, name).predicate(selection)
        found = connection.sql(f"SELECT {name}.{name} FROM {name} WHERE {predicate}").to_arrow_table()
    finally:
        connection.unregister(name)
    return pc.is_in(positions, value_set=found.column(0))


def _kind(spelled: str) -> Kind:
    return column_of("", spelled).kind


def as_text(cell: str, spelled: str) -> str:
    """As selection.py spells a value. A column's collation would make one of several."""
    text = f"CAST({cell} AS VARCHAR)"
    match _kind(spelled):
        case Kind.DECIMAL:
            return rf"regexp_replace({text}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
        case Kind.FLOAT:
            whole = f"printf('%.0f', CAST({cell} AS DOUBLE) + 0)"
            return f"CASE WHEN isfinite({cell}) AND {cell} = trunc({cell}) THEN {whole} ELSE {text} END"
        case Kind.TIMESTAMP | Kind.TIMESTAMPTZ:
            return rf"regexp_replace(regexp_replace({text}, ' (\d\d:)', 'T\1'), '\+00$', '+00:00')"
    return f'({text} COLLATE "binary")'


def _comparison(cell: str, key: str, spelled: str, is_folded: bool) -> tuple[str, str]:
    """Both sides of an equality. The key's side is NULL unless the type holds it exactly: DuckDB's casts round."""
    kind, value = _kind(spelled), f"TRY_CAST({key} AS {spelled})"
    if kind in (Kind.INTEGER, Kind.DECIMAL):
        scale = found[1] if (found := re.search(r", ?(\d+)\)$", spelled)) else 0
        is_exact = rf"regexp_full_match({key}, '\s*[+-]?(\d+|\d*\.\d{{0,{scale}}}0*)\s*')"
    elif kind is Kind.FLOAT:
        is_exact = rf"NOT regexp_full_match({key}, '-?[1-9]\d*') OR {as_text(value, spelled)} = {key}"
    elif spelled in ("DATE", "TIMESTAMP_S", "TIMESTAMP_MS"):
        is_exact = f"TRY_CAST({key} AS TIMESTAMP) IS NOT DISTINCT FROM TRY_CAST({value} AS TIMESTAMP)"
    elif kind in (Kind.BOOLEAN, Kind.TIMESTAMP, Kind.TIMESTAMPTZ, Kind.UUID):
        is_exact = "true"
    else:
        text = as_text(cell, spelled)
        return (_folded(text), _folded(key)) if is_folded else (text, key)
    return cell, f"CASE WHEN {is_exact} THEN {value} END"


def _folded(text: str) -> str:
    """As selection.fold. Keys pass through it too, for letters that DuckDB knows and this Python does not yet."""
    is_plain = f"strlen({text}) = length({text}) AND {text} >= '!' AND {text}[-1] >= '!'"  # trim and upper are slow
    return f"CASE WHEN {is_plain} THEN lower({text}) ELSE lower(upper(trim({text}, {string(BLANKS)}))) END"
