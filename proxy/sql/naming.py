"""Pins the names of DuckDB's result columns. It names a column after its expression, which the rewrite changes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import exp

from proxy.errors import SYNTAX_ERROR, Refusal
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import name
from proxy.sql.grammar.writer import write
from proxy.sql.relations import is_star_like
from proxy.sql.shape import HOLE

_HOLES = re.compile(f"{HOLE}([0-9]+){HOLE}")


@contextmanager
def pinned_names(root: exp.Expr, dialect: Dialect, literals: Literals) -> Iterator[None]:
    """Whatever the block changes in a select list keeps the name that it had. PostgreSQL's names never change."""
    selects = list(root.find_all(exp.Select)) if dialect.is_duckdb else []
    before = [
        (select, index, write(item))
        for select in selects
        for index, item in enumerate(select.expressions)
        if not isinstance(item, exp.Alias)
        and not is_star_like(item)
        and not (isinstance(item, exp.Column) and item.table)
    ]
    yield
    for select, index, sql in before:
        item = select.expressions[index]
        if write(item) != sql:
            alias = exp.Alias(alias=name(_name_of(_HOLES.sub(lambda hole: literals.text(int(hole[1])), sql))))
            item.replace(alias)
            alias.set("this", item)


def _name_of(sql: str) -> str:
    import duckdb  # only its parser runs; importing it is slow, and PostgreSQL sources never need it

    try:
        return duckdb.SQLExpression(sql).get_name()
    except duckdb.Error:
        raise Refusal(SYNTAX_ERROR, "DuckDB cannot name an item of the select list", hint="Give it an alias.") from None
