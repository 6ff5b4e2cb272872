"""Turns DuckDB's errors into SqlErrors that show no statement text, no file and no name from the catalog."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from proxy.errors import INTERNAL_ERROR, SqlError

# By DuckDB's kind of error: patterns of its message, of which the first that matches counts.
_SQLSTATES = {
    "Parser": {"[Mm]ax expression depth": "54001", "": "42601"},
    "Syntax": {"": "42601"},
    "Catalog": {
        "^(Table|View) with name": "42P01",
        "^[\\w ]*(Function|Macro) with name": "42883",
        "^Schema with name": "3F000",
        "": "42704",
    },
    "Binder": {
        "^Referenced table|^Catalog .* does not exist": "42P01",
        "^Referenced column|does not have a column named|^Could not find key|^Column .* (not found|not exist)": "42703",
        "^Ambiguous reference to column": "42702",
        "^Ambiguous reference to table": "42712",
        "^No function matches|^Macro .* does not support": "42883",
        "^Could not choose a best candidate": "42725",
        "GROUP BY clause|aggregate": "42803",
        "window function": "42P20",
        "^Cannot (compare|mix|deduce|combine|concatenate|create a list)": "42804",
        "term out of range": "42P10",
        "[Mm]ax expression depth": "54001",
        "": "42000",
    },
    "Conversion": {
        "^\\w+ field value out of range|^(Date|Timestamp) out of range": "22008",
        "^invalid (date|time|timestamp) field format": "22007",
        "^Unimplemented type for cast": "42846",
        "^Could not convert string|^Malformed JSON": "22P02",
        "out of range|[Oo]verflow|^Could not cast value": "22003",
        "": "22P02",
    },
    "Invalid Input": {
        "^Division by zero": "22012",
        "^More than one row returned": "21000",
        "^Malformed JSON": "22P02",
        "^Could not parse string": "22007",
        "": "22023",
    },
    "Out of Range": {"": "22003"},
    "Decimal": {"": "22003"},
    "Divide by Zero": {"": "22012"},
    "Mismatch Type": {"": "42804"},
    "Invalid type": {"": "42804"},
    "Parameter Not Allowed": {"": "42P02"},
    "Parameter Not Resolved": {"": "42P18"},
    "Not implemented": {"": "0A000"},
    "TransactionContext": {"": "25000"},
    "Sequence": {"": "2200H"},
}
# These messages name files, settings or DuckDB's insides, so they are replaced whole.
_WITHHELD = {
    "INTERRUPT": ("57014", "canceling statement due to user request"),
    "Out of Memory": ("53200", "out of memory"),
    "IO": ("58030", "DuckDB could not read or write a file"),
    "Permission": ("42501", "access to files and extensions is turned off"),
    **dict.fromkeys(("Missing Extension", "Extension Autoloading"), ("0A000", "DuckDB's extensions are turned off")),
}
_SUGGESTION = re.compile(r"\s*(Did you mean|Candidate \w+:|\n\nLINE \d+:|Please try installing|Use TRY\(|Use \"SET )")
_SAFE_SUGGESTION = re.compile(r"Candidate (bindings|functions):.*?(?=\n\nLINE \d+:|\Z)", re.DOTALL)
_ARGUMENT = re.compile(r"\$argument_(?=\d)")


def translate(error: Exception, locate: Callable[[int], int | None] | None) -> SqlError:
    """`locate` turns a byte's position in the text that DuckDB got into an offset in the caller's."""
    kind, details = _parse(error)
    if kind not in _SQLSTATES:
        return SqlError(*_WITHHELD.get(kind, (INTERNAL_ERROR, "DuckDB failed with an internal error")))
    text = _ARGUMENT.sub("$", details["exception_message"])
    message = _SUGGESTION.split(text, maxsplit=1)[0].strip()
    sqlstate = next(state for pattern, state in _SQLSTATES[kind].items() if re.search(pattern, message))
    hint = _SAFE_SUGGESTION.search(text)
    offset = locate(int(details["position"])) if locate and "position" in details else None
    return SqlError(sqlstate, message, hint=hint[0].strip() if hint else None, offset=offset)


def is_fatal(error: SqlError) -> bool:
    return error.sqlstate == INTERNAL_ERROR


def _parse(error: Exception) -> tuple[str, dict[str, str]]:
    kind, _, rest = str(error).partition(" Error: ")
    if isinstance(error, MemoryError):
        kind = "Out of Memory"
    try:
        details = json.loads(rest)
    except ValueError:
        details = None
    return kind, details if isinstance(details, dict) and "exception_message" in details else {
        "exception_message": rest
    }
