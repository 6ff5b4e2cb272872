"""Names and strings as DuckDB's SQL spells them."""

from proxy.sql.grammar.writer import quote_name


def identifier(*parts: str) -> str:
    return ".".join(map(quote_name, parts))


def string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
