"""Names and strings as DuckDB's SQL spells them."""


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def string(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
