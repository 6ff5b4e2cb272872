"""Finds the arithmetic that DuckDB computes only from rows that have passed every filter, and which so may fail.

The spine is the outermost SELECT and, in turn, a derived table that is the whole FROM of one on the spine. DuckDB lifts
a filter only out of a join's or a set operation's inputs, and there is none above the spine. So every filter stays
beneath the spine's select lists, aggregates and sort keys.
"""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from proxy.sql.dialects import lower
from proxy.sql.grammar.nodes import Call, Phrase, Query, Source, is_words, unwrapped
from proxy.sql.safety import Prover
from proxy.sql.typed import NUMBERS

# No others: DuckDB runs some functions on a whole dictionary or batch, and some casts inside the scan.
_SIGNS = ("+", "-", "*", "/", "//", "%")
_FUNCTIONS = frozenset({"sum", "avg", "min", "max", "count", "abs", "round", "coalesce", "nullif"})


def late_values(root: exp.Expr, prover: Prover) -> Iterator[exp.Expr]:
    """The items of the spine's select lists, GROUP BY and ORDER BY that are mere arithmetic, or name such an item."""
    while isinstance(root, Query) and isinstance(select := root.this, exp.Select):
        group, order = select.args.get("group"), root.args.get("order")
        keys = [*(group.expressions if group else ()), *(each.this for each in (order.expressions if order else ()))]
        aliases = {lower(each.alias) for each in select.expressions if isinstance(each, exp.Alias)}
        yield from (key for key in keys if _is_alias(key, aliases))
        values = [*(each.unalias() for each in select.expressions), *keys]
        yield from (value for value in values if _is_arithmetic(value, prover))
        if not (derived := _whole_from(select, root)):
            return
        root = derived.this


def stays_beneath_aggregates(row_filter: exp.Expr) -> bool:
    """DuckDB can aggregate before an inner join, and makes one of any subquery but that in `column IN (...)`."""
    for node in row_filter.walk(prune=lambda node: isinstance(node, exp.Subquery)):
        match node.parent if isinstance(node, exp.Subquery) else None:
            case None:
                pass
            case Phrase(expressions=[exp.Column(), word, _]) if is_words(word, "IN", "NOT IN"):
                pass
            case _:
                return False
    return True


def _whole_from(select: exp.Select, query: Query) -> exp.Subquery | None:
    """Any other subquery beside it would become a join."""
    nested = query.walk(prune=lambda node: isinstance(node, exp.Subquery | exp.With))
    subqueries = [node for node in nested if isinstance(node, exp.Subquery)]
    sources = select.args["from_"].expressions if select.args.get("from_") else []
    if len(subqueries) != 1 or len(sources) != 1 or sources[0].args.get("joins"):
        return None
    source = sources[0] if isinstance(sources[0], Source) else sources[0].this
    return subqueries[0] if source.this is subqueries[0] else None


def _is_alias(key: exp.Expr, aliases: set[str]) -> bool:
    return isinstance(key, exp.Column) and not key.table and "output" not in key.meta and lower(key.name) in aliases


def _is_arithmetic(value: exp.Expr, prover: Prover) -> bool:
    value = unwrapped(value)
    if typed := prover.type_of(value):
        return typed.kind in NUMBERS or isinstance(value, exp.Null)
    match value:
        case exp.Column():  # an alias, or a derived table's own value: each is judged where it is computed
            output = value.meta.get("output")
            if not output or (value.table and not value.meta["certain"]):  # it may be a field of a struct
                return False
            return output.typed.kind in NUMBERS if output.typed else not output.mask
        case Phrase(expressions=parts):
            operands = [part for part in parts if not is_words(part, *_SIGNS, "DISTINCT")]
        case Call() if value.meta.get("standard") and lower(value.name) in _FUNCTIONS:
            if value.args.get("suffix") or value.args.get("over"):
                return False
            operands = value.expressions
        case exp.Case() if not value.this and all(prover.is_condition(each.this) for each in value.args["ifs"]):
            operands = [*(each.args["true"] for each in value.args["ifs"]), value.args.get("default") or exp.Null()]
        case _:
            return False
    return all(_is_arithmetic(operand, prover) for operand in operands)
