"""Reads a bounded sample of a table's values, as text."""

from __future__ import annotations

from collections.abc import Mapping

from govern.scan.forms import Form, form_of
from proxy.catalog import Catalog, Column, Kind, Nesting, Table
from proxy.engines import Engine, Query
from proxy.engines.duckdb.quoting import string
from proxy.reads import Read
from proxy.sql.grammar.writer import quote_name
from proxy.wire.results import Collector

ROWS = 500
_SEARCHED_ROWS = 50_000  # for the values of a column that is empty in the first rows
_TEXT_LENGTH, JSON_LENGTH = 4_000, 20_000
_PATIENCE = "30s"
_VIEW = "govern_sampled"
_UNTELLING = (Form.FLAG, Form.MOMENT, Form.DURATION, Form.UUID)
_FIRST_BYTES = {"postgres": "encode(substring({} FROM 1 FOR 8), 'hex')", "duckdb": "lower(left(hex({}), 16))"}


async def sample(engine: Engine, catalog: Catalog, table: Table) -> dict[str, list[str]]:
    """Each column's values that are not NULL. Raises SqlError, whose text may quote a value."""
    texts = {column.name: text for column in table.columns if (text := _as_text(column, engine.dialect))}
    name = ".".join(map(quote_name, (catalog.database, table.name.schema, table.name.name)))
    reads = [Read(_VIEW, table)] if catalog.is_lake else []
    name = f"temp.main.{_VIEW}" if reads else name
    connection = await engine.connect()

    async def values(wanted: Mapping[str, str], rows: str) -> tuple[dict[str, list[str]], int]:
        found = Collector()
        sql = f"SELECT {', '.join(wanted.values()) or '1'} FROM {rows} LIMIT {ROWS}"
        await connection.run(Query(sql, reads=reads), found, describe=True)
        cells = {name: [row[at] for row in found.rows] for at, name in enumerate(wanted)}
        texts = {name: [cell.decode(errors="replace") for cell in each if cell] for name, each in cells.items()}
        return texts, len(found.rows)

    try:
        await connection.configure("statement_timeout", _PATIENCE)
        samples, count = await values(texts, name)
        if count == ROWS and (sparse := {column: texts[column] for column in texts if len(samples[column]) < 10}):
            filled = " OR ".join(f"{text} <> ''" for text in sparse.values())
            further, _ = await values(sparse, f"(SELECT * FROM {name} LIMIT {_SEARCHED_ROWS}) AS head WHERE {filled}")
            samples = {column: max(own, further.get(column, []), key=len) for column, own in samples.items()}
        return samples
    finally:
        await connection.close()


def _as_text(column: Column, dialect: str) -> str | None:
    name, form = quote_name(column.name), form_of(column.type)
    if form in _UNTELLING or column.kind is Kind.FLOAT:
        return None
    if dialect == "trino":
        return _on_trino(column, name)
    if column.kind is not Kind.OTHER:
        return f"left(CAST({name} AS text), {_TEXT_LENGTH})"
    if form is Form.BYTES and not column.type.endswith("]"):
        return rf"'\x' || {_FIRST_BYTES[dialect].format(name)}"
    return f"left(CAST(to_json({name}) AS text), {JSON_LENGTH})"


def _on_trino(column: Column, name: str) -> str:
    if column.nesting:
        return f"substr(json_format({_trino_json(column, name)}), 1, {JSON_LENGTH})"
    if form_of(column.type) is Form.BYTES:
        return rf"'\x' || lower(to_hex(substr({name}, 1, 8)))"
    return f"substr(CAST({name} AS varchar), 1, {_TEXT_LENGTH})"


def _trino_json(column: Column, value: str) -> str:
    """Trino's own cast refuses a value with a part of a type that JSON lacks."""
    match column.nesting:
        case Nesting.STRUCT:
            names = ", ".join(string(part.name) for part in column.parts)
            parts = ", ".join(_trino_json(part, f"{value}[{at}]") for at, part in enumerate(column.parts, 1))
            value = f"IF({value} IS NOT NULL, MAP(ARRAY[{names}], ARRAY[{parts}]))"
        case Nesting.LIST:
            value = f"transform({value}, v -> {_trino_json(column.parts[0], 'v')})"
        case Nesting.MAP:
            key, item = _on_trino(column.parts[0], "k"), _trino_json(column.parts[1], "v")
            value = f"transform_values(transform_keys({value}, (k, v) -> {key}), (k, v) -> {item})"
        case None if column.kind not in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.BOOLEAN):
            value = _on_trino(column, value)
    return f"CAST({value} AS json)"
