"""Splits a shape into its statements, and tells queries and writes from the commands that the proxy carries out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from sqlglot.tokenizer_core import Token, TokenType

from proxy.evidence import Footprint
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.queries import ROW_VERBS
from proxy.sql.grammar.tokens import keyword, tokenize

_QUERY_WORDS = frozenset({"SELECT", "WITH", "VALUES", "TABLE", "("})
_DUCKDB_QUERY_WORDS = frozenset({"FROM", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER", "DESCRIBE", "SUMMARIZE"})
_OTHER_WRITES = frozenset({"CREATE", "ALTER", "DROP", "COMMENT", "TRUNCATE", "COPY"})
_SHOW_TABLES = (
    "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = current_schema() ORDER BY name"
)
_TRINO_LISTINGS = frozenset(
    {
        "CATALOGS",
        "SCHEMAS",
        "TABLES",
        "COLUMNS",
        "CREATE",
        "STATS",
        "SESSION",
        "FUNCTIONS",
        "GRANTS",
        "ROLES",
        "CURRENT",
    }
)
_ARGUMENT = r"(\?|TRUE|FALSE|NULL)( :: (TEXT|VARCHAR|BOOL|BOOLEAN))?"
_SET_CONFIG = re.compile(
    rf"SELECT SET_CONFIG \( (?:(?P<listed>NAME)|{_ARGUMENT})( , {_ARGUMENT}){{2}} \)( AS \S+)?"
    r"(?(listed) FROM PG_SETTINGS WHERE NAME = \?)"
)
COPIED_TABLE = "copied table"  # the role of a part that is only a table's name, with or without columns
SHOWN = "shown"  # of Trino's SHOW or DESCRIBE
OUTLINED = "outlined"  # of a query that is planned on empty stand-ins for its tables, and never run


@dataclass(eq=False)
class Statement:
    """Compared by identity: every statement of one shape is the same object for as long as that is cached."""

    tokens: Sequence[Token]
    is_query: bool
    is_write: bool = False
    footprint: Footprint | None = None  # for the audit log, where there is no plan to give one
    role: str = ""  # of a part
    whole: Sequence[Token] = ()  # of a part that the audit log shows as the command around it
    _parts: dict[str, Statement] = field(default_factory=dict)

    def part(self, role: str, tokens: Sequence[Token], *, audited_whole: bool = False) -> Statement:
        """A query or a write inside this command."""
        is_write = role != COPIED_TABLE and _changes_rows(tokens)
        whole = self.tokens if audited_whole else ()
        return self._parts.setdefault(role, Statement(tokens, not is_write, is_write, role=role, whole=whole))

    @cached_property
    def is_returning(self) -> bool:
        return self.is_write and "RETURNING" in _outer_words(self.tokens)


def statements(shape: str, dialect: Dialect) -> tuple[Statement, ...]:
    runs = groupby(tokenize(shape), lambda token: token.token_type == TokenType.SEMICOLON)
    return tuple(_statement(list(run), dialect) for is_semicolon, run in runs if not is_semicolon)


def _statement(tokens: list[Token], dialect: Dialect) -> Statement:
    first = keyword(tokens[0])
    if dialect.is_duckdb and [*map(keyword, tokens[:3])] == ["SHOW", "TABLES"]:
        return Statement(tokenize(_SHOW_TABLES), is_query=True)
    if dialect.is_trino and (first in ("DESCRIBE", "DESC") or (first == "SHOW" and _is_trino_listing(tokens))):
        return Statement(tokens, is_query=True, role=SHOWN)
    if (first == "COPY" and "FROM" not in _outer_words(tokens)) or _is_set_config(tokens):
        return Statement(tokens, is_query=False)
    if first in _OTHER_WRITES or _changes_rows(tokens):
        return Statement(tokens, is_query=False, is_write=True)
    return Statement(tokens, first in _QUERY_WORDS or (dialect.is_duckdb and first in _DUCKDB_QUERY_WORDS))


def _is_trino_listing(tokens: Sequence[Token]) -> bool:
    """Any other SHOW is of a setting."""
    return len(tokens) > 1 and keyword(tokens[1]) in _TRINO_LISTINGS


def _is_set_config(tokens: Sequence[Token]) -> bool:
    """Whether it is a SET, written as a query."""
    values = (TokenType.STRING, TokenType.PARAMETER)
    words = ("?" if token.token_type in values else keyword(token) or '"' for token in tokens)
    return len(tokens) < 32 and _SET_CONFIG.fullmatch(" ".join(words).replace("PG_CATALOG . ", "")) is not None


def _changes_rows(tokens: Sequence[Token]) -> bool:
    words = _outer_words(tokens)
    verb = next(words, "")
    if verb == "WITH":
        verb = next((word for word in words if word in (*ROW_VERBS, "SELECT", "VALUES", "TABLE", "FROM")), "")
    return verb in ROW_VERBS


def _outer_words(tokens: Sequence[Token]) -> Iterator[str]:
    """Those outside all parentheses."""
    depth = 0
    for word in map(keyword, tokens):
        if not depth:
            yield word
        depth += (word == "(") - (word == ")")
