"""Finds the literals that pick a row by its primary key.

The best way to such a row does not depend on the key's value, so PostgreSQL can be given these literals as parameters
and keep its plan. Every other literal stays in the text, where the planner can weigh it.
"""

from __future__ import annotations

from collections import defaultdict

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.fence import conjuncts
from proxy.sql.grammar.nodes import Constant, Phrase, Query, is_words
from proxy.sql.scope import Scan
from proxy.sql.shape import LiteralKind

# The type that the literal itself has: int4, or for a string none yet. Neither can fail to convert.
_TYPE_IDS = {
    (Kind.INTEGER, LiteralKind.INTEGER): 23,
    (Kind.TEXT, LiteralKind.STRING): 0,
    (Kind.TEXT, LiteralKind.DAY): 0,
}


def key_literals(query: Query) -> dict[int, int]:
    """The type id for each, by its place among the literals. The query must be bound."""
    where = query.this.args.get("where") if isinstance(query.this, exp.Select) else None
    found: dict[Scan, dict[str, tuple[int, int]]] = defaultdict(dict)
    for condition in conjuncts(where.this) if where else ():
        match condition.expressions if isinstance(condition, Phrase) else None:
            case [exp.Column() as name, sign, Constant() as value] if is_words(sign, "=") and name.meta.get("local"):
                if raw := name.meta["output"].raw:
                    scan, column = raw
                    if (type_id := _TYPE_IDS.get((column.kind, value.args["kind"]))) is not None:
                        found[scan][column.name] = value.args["index"], type_id
    return dict(
        tested[name]
        for scan, tested in found.items()
        if tested.keys() >= set(scan.table.primary_key) and not scan.table.descendants
        for name in scan.table.primary_key
    )
