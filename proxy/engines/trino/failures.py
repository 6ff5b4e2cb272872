"""Words Trino's failures for a caller. Its messages may print a plan, a file's path or a hidden name."""

from __future__ import annotations

import logging
import re

from proxy import errors
from proxy.engines.trino.client import TrinoFailure, Unreachable
from proxy.errors import SqlError

# Of values that the statement has met. Their messages quote no more than the value.
_OF_VALUES = {
    "DIVISION_BY_ZERO": "22012",
    "NUMERIC_VALUE_OUT_OF_RANGE": "22003",
    "INVALID_CAST_ARGUMENT": errors.INVALID_TEXT,
    "INVALID_LITERAL": errors.INVALID_TEXT,
    "INVALID_FUNCTION_ARGUMENT": errors.INVALID_PARAMETER_VALUE,
    "INVALID_WINDOW_FRAME": "22013",
    "SUBQUERY_MULTIPLE_ROWS": "21000",
    "JSON_INPUT_CONVERSION_ERROR": "22032",
    "PATH_EVALUATION_ERROR": "22033",
}
# Of the statement's text. Their messages are shown only if they say where, so that it is known whose text that is.
_OF_TEXT = {
    "SYNTAX_ERROR": errors.SYNTAX_ERROR,
    "NOT_SUPPORTED": errors.NOT_SUPPORTED,
    "UNSUPPORTED_SUBQUERY": errors.NOT_SUPPORTED,
    "COLUMN_NOT_FOUND": errors.UNDEFINED_COLUMN,
    "AMBIGUOUS_NAME": errors.AMBIGUOUS_COLUMN,
    "DUPLICATE_COLUMN_NAME": "42701",
    "DUPLICATE_NAMED_QUERY": errors.DUPLICATE_ALIAS,
    "FUNCTION_NOT_FOUND": "42883",
    "AMBIGUOUS_FUNCTION_CALL": "42725",
    "TYPE_NOT_FOUND": "42704",
    "TYPE_MISMATCH": "42804",
    "EXPRESSION_NOT_AGGREGATE": "42803",
    "EXPRESSION_NOT_SCALAR": "42803",
    "NESTED_AGGREGATION": "42803",
    "EXPRESSION_NOT_IN_DISTINCT": "42P10",
    "INVALID_COLUMN_REFERENCE": "42P10",
    "MISMATCHED_COLUMN_ALIASES": "42P10",
}
_IN_OWN_WORDS = {
    "PERMISSION_DENIED": (errors.INSUFFICIENT_PRIVILEGE, "Trino denies Govern's user something that this needs"),
    "CATALOG_NOT_FOUND": (errors.UNDEFINED_DATABASE, "Trino has no catalog of the name in govern.yaml"),
    "SCHEMA_NOT_FOUND": (errors.UNDEFINED_SCHEMA, "the schema does not exist"),
    "SCHEMA_ALREADY_EXISTS": ("42P06", "the schema already exists"),
    "SCHEMA_NOT_EMPTY": ("2BP01", "the schema is not empty"),
    "TABLE_NOT_FOUND": (errors.UNDEFINED_TABLE, "Trino does not find a table of this statement"),
    "TABLE_ALREADY_EXISTS": (errors.DUPLICATE_TABLE, "the table already exists"),
    "CONSTRAINT_VIOLATION": ("23502", "a value violates a constraint of its column, such as NOT NULL"),
    "TRANSACTION_CONFLICT": (errors.SCHEMA_CHANGED, "another writer has changed the table meanwhile"),
    "QUERY_TEXT_TOO_LARGE": (errors.TOO_LARGE, "the statement is too long for Trino"),
    "TOO_MANY_ARGUMENTS": ("54023", "a function or an ARRAY[...] has more arguments than Trino takes"),
    "USER_CANCELED": (errors.CANCELED, "the statement was canceled on Trino"),
    "ADMINISTRATIVELY_KILLED": (errors.CANCELED, "the statement was canceled on Trino"),
    "ABANDONED_QUERY": (errors.CANCELED, "Trino gave the statement up, as its rows were not fetched in time"),
    "EXCEEDED_TIME_LIMIT": (errors.CANCELED, "the statement exceeded Trino's own time limit"),
    "SERVER_STARTING_UP": (errors.CANNOT_CONNECT_NOW, "Trino is starting up"),
    "SERVER_SHUTTING_DOWN": (errors.CANNOT_CONNECT_NOW, "Trino is shutting down"),
}
# By how they begin: these come without a place.
_OF_INSERT = "the INSERT's values do not match its columns in number or type; Trino converts no text by itself"
_OF_ICEBERG = "Iceberg lacks the type of a new column, as it does char, tinyint, smallint and json; cast it to another"
_BY_OPENING = {
    "Time zone not supported": (errors.INVALID_PARAMETER_VALUE, "Trino does not know the session's time zone"),
    "Type not supported for Iceberg": (errors.NOT_SUPPORTED, _OF_ICEBERG),
    "Insert query has mismatched column types": (_OF_TEXT["TYPE_MISMATCH"], _OF_INSERT),
}
_BY_KIND = {"USER_ERROR": "42000", "INSUFFICIENT_RESOURCES": "53000", "EXTERNAL": errors.IO_ERROR}
_PLACE = re.compile(r"^line \d+:\d+: ")
_GOVERNS_OWN = re.compile(r"govern_(row|check|staged)|current_path|key_[0-9a-f]{16}", re.IGNORECASE)

_log = logging.getLogger(__name__)


def translate(failure: TrinoFailure, offset: int | None = None) -> SqlError:
    """`offset` is where it is in the rewriter's SQL."""
    name, message = failure.name, _PLACE.sub("", failure.message)
    if isinstance(failure, Unreachable):
        return SqlError(errors.CONNECTION_FAILURE, message)
    if own := _IN_OWN_WORDS.get(name) or _BY_OPENING.get(message.partition(":")[0]):
        return SqlError(*own)
    if name == "DIVISION_BY_ZERO":
        return SqlError(_OF_VALUES[name], "division by zero", offset=offset)
    sqlstate = _OF_VALUES.get(name) or _OF_TEXT.get(name) or _BY_KIND.get(failure.kind, errors.INTERNAL_ERROR)
    is_quotable = failure.kind == "USER_ERROR" and (name in _OF_VALUES or offset is not None)
    if is_quotable and not _GOVERNS_OWN.search(message):
        return SqlError(sqlstate, message, offset=offset)
    _log.warning("Trino failed with %s in its query %s", name, failure.query)
    hint = f"Its message is withheld, as it may quote what is hidden. An administrator finds it under {failure.query}."
    return SqlError(sqlstate, f"Trino failed with {name}", hint=hint, offset=offset)
