"""Takes a comparison apart into its operands."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from proxy.sql.grammar.nodes import Constant, Enclosed, Phrase, is_words
from proxy.sql.shape import LiteralKind

COMPARISONS = ("=", "<>", "!=", "<", "<=", ">", ">=")
PATTERN_TESTS = ("LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE", "~~", "!~~", "~~*", "!~~*")
PLAIN_STRINGS = {LiteralKind.STRING, LiteralKind.DAY}


def compared(parts: Sequence[exp.Expr]) -> list[exp.Expr] | None:
    """The operands, if the parts are one comparison that is never true when its first operand is NULL."""
    if len(parts) == 5 and is_words(parts[1], "BETWEEN") and is_words(parts[3], "AND"):
        return list(parts[::2])
    if len(parts) != 3:
        return None
    left, operator, right = parts
    if is_words(operator, "IN", "NOT IN"):
        return (
            [left, *right.expressions]
            if isinstance(right, exp.Tuple)
            else [left, right]
            if isinstance(right, exp.Subquery)
            else None
        )
    array = array_operand(parts)
    if isinstance(array, Phrase) and is_words(array.expressions[0], "ARRAY"):
        items = array.expressions[1]
        return [left, *items.expressions] if isinstance(items, Enclosed) and items.expressions else None
    return [left, array or right] if is_words(operator, *COMPARISONS, *PATTERN_TESTS) else None


def is_plain_pattern(node: exp.Expr) -> bool:
    """LIKE fails on a pattern that ends in a backslash, but only for a value that matches up to there."""
    return isinstance(node, Constant) and node.args.get("kind") in PLAIN_STRINGS


def array_operand(parts: Sequence[exp.Expr]) -> exp.Expr | None:
    """The `x` of `a = ANY (x)`."""
    right = parts[-1]
    if is_words(parts[1], "=") and isinstance(right, Phrase) and is_words(right.expressions[0], "ANY"):
        holder = right.expressions[1]
        return holder.expressions[0] if isinstance(holder, exp.Tuple) and len(holder.expressions) == 1 else None
    return None
