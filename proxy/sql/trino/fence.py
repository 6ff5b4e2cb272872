"""Decides whether filtered scans need a fence on Trino, and which conditions may be tested inside it.

Trino moves conditions down to the scan, where it tests them in any order with the row filter, on partition values too,
and hands them to connectors. It moves no other expression beneath a condition. But a filter with a subquery is a join,
and beneath a join it may move anything. A fence sends the table's rows through one node, so it is avoided.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.comparisons import COMPARISONS
from proxy.sql.dialects import lower
from proxy.sql.fence import conjuncts
from proxy.sql.grammar.nodes import Call, Compound, Phrase, Query, Source, Symbol, Verbatim, is_words, phrase
from proxy.sql.snippets import raw_column
from proxy.sql.trino.safety import LISTS, PATTERNS, RANGES, TrinoProver, tested
from proxy.sql.trino.types import MOST_DIGITS, digits, is_bounded

_ROWS_DIGITS = 9  # of more rows than a caller can have summed before the filter
_WIDENINGS = {">": "-", ">=": "-", "<": "+", "<=": "+"}


def has_fallible_condition(root: exp.Expr, prover: TrinoProver) -> bool:
    joins = root.find_all(exp.Join)
    return any(join.meta["fallible"] for join in joins) or not all(map(prover.is_condition, _conditions(root)))


def has_fallible_value(root: exp.Expr, prover: TrinoProver) -> bool:
    """Of all that is no condition."""
    return any(_may_fail(node, prover) for node in root.walk())


def copy_conditions(root: exp.Expr, prover: TrinoProver) -> None:
    """Gives each scan a copy of the conditions on it that cannot fail, by which its connector skips data."""
    for where in root.find_all(exp.Where):
        for condition in conjuncts(where.this):
            if isinstance(condition, Phrase):
                _copy(condition, prover)


def _conditions(root: exp.Expr) -> Iterator[exp.Expr]:
    for node in root.walk():
        if isinstance(node, exp.Where | exp.Having):
            yield node.this
        elif isinstance(node, exp.Join) and node.args.get("on"):
            yield node.args["on"]
        elif isinstance(node, Phrase) and any(map(_is_tested_subquery, node.expressions)):
            yield node  # wherever it stands, it may become a join's condition
        elif isinstance(node, Call):  # an aggregate's own condition may become that of its rows
            filters = (each for each in node.args.get("suffix") or () if is_words(each.expressions[0], "FILTER"))
            yield from (each.expressions[1].expressions[0].expressions[-1] for each in filters)
            yield from node.expressions if lower(node.name) == "count_if" else ()


def _is_tested_subquery(part: exp.Expr) -> bool:
    """After IN, ANY or ALL."""
    if isinstance(part, Phrase):
        return is_words(part.expressions[0], "ANY", "SOME", "ALL") if part.expressions else False
    return isinstance(part, exp.Subquery) and is_words(_before(part), *LISTS)


def _before(node: exp.Expr) -> exp.Expr:
    """The node itself, if nothing stands before it."""
    return node.parent.expressions[node.index - 1] if isinstance(node.parent, Phrase) and node.index else node


def _may_fail(node: exp.Expr, prover: TrinoProver) -> bool:
    values: Sequence[exp.Expr] = ()
    match node:
        case exp.Select():
            values = [each.unalias() for each in node.expressions if "expanded" not in each.meta]
            stars = [each.meta["expanded"] for each in node.expressions if "expanded" in each.meta]
            may_hold_failing_mask = not all(it.complete and all(each.typed for each in it.outputs) for it in stars)
            if node.args.get("windows") or may_hold_failing_mask:
                return True
        case exp.Group():
            values = node.expressions
        case exp.Order():
            values = [each.this for each in node.expressions]
        case exp.Subquery():  # it may give several rows where one is wanted
            is_relation = isinstance(node.parent, Source | exp.CTE | Compound | Query)
            return not (is_relation or is_words(_before(node), "EXISTS", *LISTS))
        case Call():
            return bool(node.args.get("over")) or (lower(node.name) in ("sum", "avg") and _may_overflow(node, prover))
    is_opaque = isinstance(node, exp.Values) or (isinstance(node, exp.With) and node.args.get("recursive"))
    return bool(is_opaque or node.meta.get("fallible")) or not all(map(prover.type_of, values))


def _may_overflow(total: Call, prover: TrinoProver) -> bool:
    typed = prover.type_of(total.expressions[0]) if total.expressions else None
    if not typed or not (size := digits(typed)):
        return not (typed and typed.kind is Kind.FLOAT)
    return sum(size) + _ROWS_DIGITS > (MOST_DIGITS if typed.kind is Kind.DECIMAL else 19)


def _copy(condition: Phrase, prover: TrinoProver) -> None:
    """Only a test that no NULL passes, as an outer join needs."""
    word, operands = tested(condition.expressions) or ("", [])
    columns = list(condition.find_all(exp.Column, exp.Subquery))
    if word not in (*COMPARISONS, *RANGES, *LISTS, *PATTERNS) or len(columns) != 1:
        return
    node = columns[0]
    is_subject = any(len(each) == 1 and each[0] is node for each in operands[: 2 if word in COMPARISONS else 1])
    if not (is_subject and isinstance(node, exp.Column) and node.meta.get("local") and node.meta["output"].raw):
        return
    scan, column = node.meta["output"].raw
    raw = raw_column(column.name)
    raw.meta.update(start=node.parts[0].meta.get("start"))
    if prover.is_condition(condition):
        scan.early.append(Phrase(expressions=[raw if part is node else part.copy() for part in condition.expressions]))
    elif word in _WIDENINGS and operands[0][0] is node and column.kind in (Kind.DATE, Kind.TIMESTAMP):
        # For `day > now()`: a far day fails to convert. The bound converts, and two days make up for any time zone.
        bound = prover.value_of(operands[1])
        if bound and is_bounded(bound):
            widened = phrase(*(part.copy() for part in operands[1]), f"{_WIDENINGS[word]} INTERVAL '2' DAY")
            scan.early.append(phrase(raw, Symbol(this=word), exp.Cast(this=widened, to=Verbatim(this=column.type))))
