"""Proves of simple expressions that they cannot fail on Trino. Whatever is not proved is taken to be able to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.comparisons import COMPARISONS
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Constant, Enclosed, Phrase, Symbol, TypedLiteral, is_words
from proxy.sql.safety import Prover
from proxy.sql.shape import LiteralKind
from proxy.sql.trino import constants
from proxy.sql.trino.calls import call_type
from proxy.sql.trino.types import (
    ADAPTING,
    ARRAYS,
    INTEGER,
    NEAR,
    NULL,
    SHIFTED,
    TEXT,
    common,
    computed,
    digits,
    is_bounded,
)
from proxy.sql.typed import BOOLEAN, MOMENTS, Typed

RANGES, LISTS, PATTERNS = ("BETWEEN", "NOT BETWEEN"), ("IN", "NOT IN"), ("LIKE", "NOT LIKE")
_TESTS = (*COMPARISONS, *RANGES, *LISTS, *PATTERNS, "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
_CLOCK = {"CURRENT_DATE": Kind.DATE, "LOCALTIMESTAMP": Kind.TIMESTAMP, "CURRENT_TIMESTAMP": Kind.TIMESTAMPTZ}
_MOST_SHIFTS = 3


class TrinoProver(Prover):
    _literals: Literals

    def __init__(self, dialect: Dialect, parameters: Mapping[int, Typed], literals: Literals) -> None:
        super().__init__(dialect, parameters)
        self._literals = literals

    def type_of(self, node: exp.Expr) -> Typed | None:
        match node:
            case exp.Column() | exp.Subquery():
                return node.meta.get("typed")
            case exp.Tuple(expressions=[inner]):
                return self.type_of(inner)
            case exp.And() | exp.Or():
                return BOOLEAN if all(map(self.is_condition, node.flatten(unnest=False))) else None
            case Phrase():
                return self._phrase(node.expressions)
            case Call():
                return call_type(node, self, self._literals)
            case exp.Case():
                return self._case(node)
            case exp.Cast():
                return self._cast(node)
        return self._atom(node)

    def comparable(self, left: Typed | None, right: Typed | None) -> bool:
        return _are_comparable([left, right])

    def value_of(self, parts: Sequence[exp.Expr]) -> Typed | None:
        """Of operands with arithmetic between them."""
        operands, signs = parts[::2], [part.name if isinstance(part, Symbol) else "" for part in parts[1::2]]
        first = self.type_of(operands[0]) if len(parts) % 2 else None
        if not (first and signs):
            return first
        is_sum = set(signs) <= {"+", "-"}
        if first.kind in MOMENTS:
            are_short = all(constants.is_short_interval(each, first, self._literals) for each in operands[1:])
            is_safe = is_sum and are_short and first.name == NEAR and len(signs) <= _MOST_SHIFTS
            return Typed(first.kind, SHIFTED) if is_safe else None
        if len(signs) == 1 and _is_small(operands[1]) and first.kind is Kind.INTEGER:
            divides = signs[0] in ("/", "%") and int(self._literals.value(operands[1]))  # type: ignore[arg-type]
            return common([first, INTEGER]) if divides or (is_sum and _is_small(operands[0])) else None
        if not set(signs) <= {"+", "-", "*", "/", "%"}:
            return None
        terms: list[Typed | None] = [first]
        for sign, operand in zip(signs, operands[1:], strict=True):
            typed = self.type_of(operand)
            terms.append(typed if sign in ("+", "-") else computed(terms.pop(), sign, typed))
        return reduce(lambda left, right: computed(left, "+", right), terms)

    def _atom(self, node: exp.Expr) -> Typed | None:
        match node:
            case exp.Neg():
                return self._atom(node.this)
            case Constant():
                return constants.literal_type(node, self._literals)
            case TypedLiteral():
                return constants.typed_literal_type(node, self._literals)
            case exp.Parameter() if declared := self._parameters.get(int(node.this)):
                if declared.array:
                    return ARRAYS.get(declared.kind)
                # A decimal of many places leaves no room for the digits of what it is compared with.
                return None if declared.kind is Kind.DECIMAL else Typed(declared.kind) if declared.kind else ADAPTING
        return BOOLEAN if isinstance(node, exp.Boolean) else NULL if isinstance(node, exp.Null) else None

    def _case(self, case: exp.Case) -> Typed | None:
        tests = [branch.this for branch in case.args["ifs"]]
        if not _are_comparable([self.type_of(case.this) if case.this else BOOLEAN, *map(self.type_of, tests)]):
            return None
        values = [*(branch.args["true"] for branch in case.args["ifs"]), case.args.get("default") or exp.Null()]
        return common([*map(self.type_of, values)])

    def _cast(self, node: exp.Expr) -> Typed | None:
        source, target = self.type_of(node.this), constants.named_type(node.args["to"])
        if not (source and target) or source.kind is Kind.OTHER or source == ADAPTING:
            return None
        if source == NULL or node.args.get("safe"):
            return target
        if constants.is_string(node.this) and target.kind in MOMENTS:
            moment = constants.moment_in(node.this, target.kind, self._literals)
            return moment if moment and moment.kind is target.kind else None
        if source.kind in MOMENTS and target.kind in MOMENTS:
            is_safe = is_bounded(source) or (target.kind is Kind.DATE and source.kind is not Kind.TIMESTAMPTZ)
            return Typed(target.kind, source.name if is_bounded(source) else "") if is_safe else None
        widens = source.kind is target.kind is Kind.INTEGER and (digits(source) or (19,)) <= (digits(target) or (0,))
        is_number = source.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
        is_spelled = target == TEXT and (is_number or source.kind in (Kind.TEXT, Kind.BOOLEAN, Kind.UUID, Kind.DATE))
        return target if widens or is_spelled or (is_number and target.kind is Kind.FLOAT) else None

    def _phrase(self, parts: Sequence[exp.Expr]) -> Typed | None:
        if is_words(parts[0], "NOT"):
            return BOOLEAN if self._phrase(parts[1:]) else None
        if is_words(parts[0], "EXISTS"):
            return BOOLEAN if len(parts) == 2 and isinstance(parts[1], exp.Subquery) else None
        if is_words(parts[0], "ANY", "SOME", "ALL", "DISTINCT") and len(parts) == 2:
            return self.type_of(parts[1])
        if is_words(parts[0], "ARRAY") and len(parts) == 2 and isinstance(parts[1], Enclosed):
            element = common([*map(self.type_of, parts[1].expressions)])
            return ARRAYS.get(element.kind) if element else None
        if is_words(parts[0], *_CLOCK) and len(parts) == 1:
            return Typed(_CLOCK[parts[0].name], NEAR)
        if is_words(parts[-1], "IS NULL", "IS NOT NULL"):
            return BOOLEAN if self.value_of(parts[:-1]) else None
        if not (test := tested(parts)):
            return self.value_of(parts)
        return BOOLEAN if _are_comparable([*map(self.value_of, test[1])]) else None


def tested(parts: Sequence[exp.Expr]) -> tuple[str, list[Sequence[exp.Expr]]] | None:
    """The operator and the operands, if the parts are one comparison."""
    places = [at for at, part in enumerate(parts) if is_words(part, *_TESTS, "AND")]
    word = parts[places[0]].name if places else ""
    if len(places) != (2 if word in RANGES else 1):
        return None
    operands = [parts[start + 1 : end] for start, end in pairwise([-1, *places, len(parts)])]
    if word in LISTS and len(operands[1]) == 1 and isinstance(listed := operands[1][0], exp.Tuple):
        operands[1:] = [[item] for item in listed.expressions]
    return (word, operands) if all(operands) else None


def _are_comparable(types: Sequence[Typed | None]) -> bool:
    """Arrays and rows with a NULL in them cannot be ordered."""
    shared = common(types)
    return shared is not None and shared.kind is not Kind.OTHER


def _is_small(node: exp.Expr) -> bool:
    """Two numbers of nine digits have a sum that fits."""
    return isinstance(node, Constant) and node.args.get("kind") == LiteralKind.INTEGER
