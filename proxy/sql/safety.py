"""Proves of simple expressions that they cannot fail, whatever row they are evaluated on.

An engine may evaluate a caller's expression on a row before the row filter has removed it. An error there would
quote the hidden row, or at least betray it. Whatever is not proved safe here is taken to be able to fail.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.arithmetic import INTEGER_DIGITS, Number, can_scale_sum, result_digits
from proxy.sql.comparisons import COMPARISONS, PATTERN_TESTS, PLAIN_STRINGS, array_operand, compared, is_plain_pattern
from proxy.sql.dialects import Dialect, lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Constant, Phrase, Query, TypedLiteral, is_words, unwrapped
from proxy.sql.shape import LiteralKind
from proxy.sql.typed import BOOLEAN, MOMENTS, NUMBERS, UNTYPED, Typed, cast_target

_NULL = Typed(None, "null", constant=True)
_DAY = replace(UNTYPED, is_day=True)
_DOUBLE = Typed(Kind.FLOAT, "DOUBLE")
_SHORT_NUMBER = "short number"
_NARROW_SUM = "sum of "  # a narrow type, on DuckDB: 38 digits, of which at least 19 are before the point
_HOLD_ANY_DAY = ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")
_LITERALS = {
    LiteralKind.INTEGER: Typed(Kind.INTEGER, "int4", constant=True),
    LiteralKind.DECIMAL: Typed(Kind.DECIMAL, _SHORT_NUMBER, constant=True),
    LiteralKind.NUMBER: Typed(Kind.DECIMAL, constant=True),
    LiteralKind.STRING: UNTYPED,
    LiteralKind.DAY: UNTYPED,
    LiteralKind.BACKSLASHED: UNTYPED,
}
_NULL_TESTS = ("IS NULL", "IS NOT NULL", "ISNULL", "NOTNULL")
_CALENDAR = ("year", "quarter", "month", "day")
_NARROW_DECIMAL = re.compile(r"DECIMAL\(([0-9]|1[0-8]),")


class Prover:
    def __init__(self, dialect: Dialect, parameters: Mapping[int, Typed], literals: Literals | None = None) -> None:
        self.dialect, self._parameters, self._literals = dialect, parameters, literals

    def type_of(self, node: exp.Expr) -> Typed | None:
        """None if it may fail. Columns must be bound. The inside of a subquery is the caller's to check."""
        if isinstance(node, exp.Column):
            return node.meta.get("typed")
        if isinstance(node, exp.Tuple):
            return self.type_of(node.expressions[0]) if len(node.expressions) == 1 else None
        if isinstance(node, exp.And | exp.Or):
            return BOOLEAN if all(map(self.is_condition, node.flatten(unnest=False))) else None
        if isinstance(node, Phrase):
            return self._phrase(node.expressions)
        if isinstance(node, Call):
            return self._call(node)
        if isinstance(node, exp.Case):
            branches = node.args["ifs"]
            if node.this or not all(self.is_condition(branch.this) for branch in branches):
                return None
            return self._common([*(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()])
        if isinstance(node, exp.Cast | TypedLiteral):
            return self._cast(node)
        if isinstance(node, exp.Subquery):
            return node.meta.get("typed") if _has_one_row(node.this) else None
        return self._atom(node)

    def is_condition(self, node: exp.Expr) -> bool:
        typed = self.type_of(node)
        return typed is not None and typed.kind is Kind.BOOLEAN

    def is_safe_text(self, node: exp.Expr) -> bool:
        """For a policy's SQL only, since it takes `||` for safe. A caller could double a text until it is too long."""
        node = unwrapped(node)
        parts = node.expressions if isinstance(node, Phrase) else [node]
        types = [self.type_of(part) for part in parts[::2]]
        are_texts = all(typed and typed.kind in (Kind.TEXT, None) and not typed.collation for typed in types)
        return are_texts and len(parts) % 2 == 1 and all(is_words(part, "||") for part in parts[1::2])

    def comparable(self, left: Typed | None, right: Typed | None) -> bool:
        """Whether bringing the two to one type and comparing them cannot fail."""
        if not (left and right and left.comparable and right.comparable) or left.array or right.array:
            return False
        if left.collation and right.collation and left.collation != right.collation:
            return False
        kinds = {left.kind, right.kind}
        if _NULL in (left, right) or kinds <= {Kind.TEXT, None} or kinds == {Kind.INTEGER}:
            return True
        if len(kinds) == 1 and lower(left.name) == lower(right.name) and left.name not in ("", "numeric"):
            return True
        if self.dialect.is_duckdb:  # it converts even a literal only once a row arrives
            if left.is_day or right.is_day:
                return all(each.is_day or each.name in _HOLD_ANY_DAY for each in (left, right))
            if left.name.startswith(_NARROW_SUM) or right.name.startswith(_NARROW_SUM):
                return kinds == {Kind.DECIMAL, Kind.INTEGER}
            narrow = all(_is_narrow(typed) for typed in (left, right))
            return (kinds <= NUMBERS and narrow) or kinds in ({Kind.BOOLEAN}, {Kind.FLOAT})
        if None in kinds or kinds <= MOMENTS or (len(kinds) == 1 and Kind.OTHER not in kinds):
            return True
        overflows = any(typed.kind is Kind.DECIMAL and typed.name not in ("", _SHORT_NUMBER) for typed in (left, right))
        return kinds <= NUMBERS and not (Kind.FLOAT in kinds and overflows)

    def _atom(self, node: exp.Expr) -> Typed | None:
        if isinstance(node, exp.Neg):
            typed = self._atom(node.this)
            return typed if typed and typed.kind in NUMBERS else None
        if isinstance(node, Constant):
            if self.dialect.is_duckdb and node.args.get("kind") == LiteralKind.DAY:
                return _DAY
            return _LITERALS.get(node.args.get("kind"))  # type: ignore[arg-type]
        if isinstance(node, exp.Parameter):
            return self._parameters.get(int(node.this))
        if isinstance(node, exp.Boolean):
            return replace(BOOLEAN, constant=True)
        return _NULL if isinstance(node, exp.Null) else None

    def _cast(self, node: exp.Expr) -> Typed | None:
        source, target = self.type_of(node.this), cast_target(node.args["to"])
        if not source or not target or source.array:
            return None
        if source.kind is None and not self.dialect.is_duckdb:  # converted while the statement is parsed or bound
            return target
        if source.is_day and target.kind is Kind.DATE:
            return replace(target, is_day=True)
        if source.kind is Kind.INTEGER and target.kind is Kind.TEXT:
            return replace(target, constant=source.constant)
        widens = source.kind is Kind.INTEGER and target.kind is Kind.INTEGER and "int" <= source.name <= target.name
        if widens or (source.kind is target.kind and source.kind in (Kind.TEXT, Kind.DATE, Kind.UUID, Kind.BOOLEAN)):
            return replace(target, constant=source.constant, collation=source.collation)
        return None

    def _phrase(self, parts: Sequence[exp.Expr]) -> Typed | None:
        while len(parts) > 1 and is_words(parts[0], "NOT"):
            parts = parts[1:]
            if len(parts) == 1:
                return BOOLEAN if self.is_condition(parts[0]) else None
        if len(parts) == 2 and is_words(parts[0], "EXISTS"):
            return BOOLEAN
        if len(parts) == 2 and is_words(parts[1], *_NULL_TESTS):
            return BOOLEAN if self.type_of(parts[0]) else None
        if self.is_safe_comparison(parts):
            return BOOLEAN
        match [at for at, part in enumerate(parts) if is_words(part, *COMPARISONS)]:
            case []:
                return self._arithmetic(parts)
            case [at] if self.comparable(self._arithmetic(parts[:at]), self._arithmetic(parts[at + 1 :])):
                return BOOLEAN
        return None

    def _arithmetic(self, parts: Sequence[exp.Expr]) -> Typed | None:
        operands, signs = parts[::2], parts[1::2]
        if len(parts) % 2 == 0 or not all(is_words(sign, "+", "-", "*") for sign in signs):
            return None
        if not signs:
            return self.type_of(operands[0])
        kinds = {each.args.get("kind") if isinstance(each, Constant) else None for each in operands}
        if kinds == {LiteralKind.INTEGER} and len(signs) == 1 and not is_words(signs[0], "*"):
            return _LITERALS[LiteralKind.INTEGER]  # two of nine digits fit
        if self.dialect.is_duckdb:
            return self._on_duckdb(*parts) if len(parts) == 3 else None
        numbers = [number for each in operands if (number := _number(self.type_of(each)))]
        if len(numbers) < len(operands):
            return None
        digits = result_digits(numbers, [sign.name for sign in signs])
        return Typed(Kind.DECIMAL, "numeric", digits=digits) if digits else None

    def _on_duckdb(self, left: exp.Expr, sign: exp.Expr, right: exp.Expr) -> Typed | None:
        types = self.type_of(left), self.type_of(right)
        for (typed, factor), other in ((types, right), (types[::-1], left)):
            if not (typed and factor and factor.kind in NUMBERS and _is_narrow(factor) and not factor.array):
                continue
            if typed == _DOUBLE:  # it overflows to infinity
                return typed
            is_scaled = typed.name.startswith(_NARROW_SUM) and is_words(sign, "*")
            if is_scaled and isinstance(other, Constant) and self._literals:
                text = self._literals.value(other)
                if can_scale_sum(typed.name.removeprefix(_NARROW_SUM), text):
                    return replace(typed, name=f"{typed.name} * {text}")
        return None

    def is_safe_comparison(self, parts: Sequence[exp.Expr]) -> bool:
        operands = compared(parts)
        if not operands:
            return False
        left, others = self.type_of(operands[0]), operands[1:]
        if is_words(parts[1], *PATTERN_TESTS):  # some collations refuse patterns
            return left is not None and left.kind is Kind.TEXT and not left.collation and is_plain_pattern(others[0])
        if isinstance(others[0], exp.Subquery) and others[0] is parts[2] and is_words(parts[1], "IN", "NOT IN"):
            return self.comparable(left, others[0].meta.get("typed"))
        rights = [self.type_of(other) for other in others]
        if array_operand(parts) is others[0]:
            only = rights[0]
            is_array = only is not None and (only.array or (only.kind is None and not self.dialect.is_duckdb))
            rights = [replace(only, array=False) if only and is_array else None]
        if len({right.kind for right in rights if right} & MOMENTS) > 1:  # listed values are cast to one type
            return False
        if len(rights) > 1 and not all(self.comparable(*pair) for pair in combinations(set(rights), 2)):
            return False
        return all(self.comparable(left, right) for right in rights)

    def _call(self, call: Call) -> Typed | None:
        function, arguments = lower(call.name), call.expressions
        if call.args.get("suffix") or call.args.get("over") or not call.meta.get("standard") or not arguments:
            return None
        if function == "count":
            return Typed(Kind.INTEGER, "int8") if self._can_count(arguments[0]) else None
        if function == "coalesce":
            return self._common(arguments)
        if function == "extract" and call.args.get("builtin"):
            return self._extracted(arguments[0].expressions)
        if function == "substring" and len(arguments) == 1 and isinstance(arguments[0], Phrase):
            parts = arguments[0].expressions
            arguments = parts[::2] if all(is_words(part, "FROM", "FOR") for part in parts[1::2]) else arguments
        first = self.type_of(arguments[0])
        if not first or first.constant:  # what is known of a constant does not hold for a function of it
            return None
        if function in ("min", "max") and len(arguments) == 1 and first.kind and first.comparable:
            return first
        if function in ("sum", "avg") and first.kind in (Kind.INTEGER, Kind.DECIMAL):
            return self._total(function, first)
        settings = [argument.args.get("kind") for argument in arguments[1:]]
        wanted = {LiteralKind.INTEGER} if function in ("left", "right", "substr", "substring") else PLAIN_STRINGS
        if first.kind is Kind.TEXT and function in self.dialect.infallible and set(settings) <= wanted:
            return Typed(Kind.TEXT, collation=first.collation)
        return None

    def _total(self, function: str, summed: Typed) -> Typed | None:
        """Two values of a type without room to spare can overflow, in a subquery that only a hidden row asks for."""
        if self.dialect.is_duckdb:
            total = _DOUBLE if function == "avg" else Typed(Kind.DECIMAL, _NARROW_SUM + summed.name)
            return total if _is_narrow(summed) else None
        if summed.digits:
            return Typed(Kind.DECIMAL, "numeric", digits=summed.digits + INTEGER_DIGITS)
        return Typed(Kind.DECIMAL, "numeric") if summed.kind is Kind.INTEGER else None

    def _can_count(self, argument: exp.Expr) -> bool:
        match argument:
            case Phrase(expressions=[word, value]) if is_words(word, "DISTINCT"):
                typed = self.type_of(value)
                return self.comparable(typed, typed)
        return isinstance(argument, exp.Star) or self.type_of(argument) is not None

    def _extracted(self, parts: Sequence[exp.Expr]) -> Typed | None:
        field, _, value = parts
        moment = self.type_of(value)
        if not (isinstance(field, exp.Var) and lower(field.name) in _CALENDAR and moment and not moment.constant):
            return None
        if moment.kind not in (Kind.DATE, Kind.TIMESTAMP):
            return None
        return Typed(Kind.INTEGER, "int8") if self.dialect.is_duckdb else Typed(Kind.DECIMAL, "numeric")

    def _common(self, nodes: Sequence[exp.Expr]) -> Typed | None:
        types = {self.type_of(node) for node in nodes}
        known = [typed for typed in types if typed and typed.kind]
        if None in types or not all(self.comparable(*pair) for pair in combinations(types, 2)):
            return None
        if not known or {typed.kind for typed in known} == {Kind.TEXT}:
            return Typed(Kind.TEXT, collation=next((typed.collation for typed in known if typed.collation), None))
        if {typed.kind for typed in known} == {Kind.INTEGER}:
            return Typed(Kind.INTEGER, "int8")
        if len(known) > 1 and all(_number(typed) for typed in known) and UNTYPED not in types:
            digits = max(typed.digits for typed in known)
            return Typed(Kind.DECIMAL, "numeric", digits=digits + INTEGER_DIGITS) if digits else None
        # A string among the values can spell a number of any size.
        return replace(known[0], digits=0) if len(known) == 1 and not known[0].constant else None


def _number(typed: Typed | None) -> Number | None:
    if not typed or typed.array:
        return None
    if typed.digits:
        return Number(typed.digits, is_numeric=True)
    is_short = typed.kind is Kind.INTEGER or typed.name == _SHORT_NUMBER
    return Number(INTEGER_DIGITS, is_numeric=False) if is_short else None


def _has_one_row(query: exp.Expr) -> bool:
    """Whether it aggregates its own rows with no GROUP BY. An aggregate of outer columns belongs to the outer query."""
    select = query.this if isinstance(query, Query) else None
    if not isinstance(select, exp.Select) or select.args.get("group"):
        return False
    calls = (node for item in select.expressions for node in item.walk(prune=lambda n: isinstance(n, exp.Subquery)))
    return any(
        isinstance(call, Call)
        and call.meta.get("aggregate")
        and not call.args.get("over")
        and _is_own(call.expressions)
        for call in calls
    )


def _is_own(arguments: Sequence[exp.Expr]) -> bool:
    columns = [column for each in arguments for column in each.find_all(exp.Column)]
    is_nested = any(each.find(exp.Subquery) for each in arguments)
    return not is_nested and all(column.meta.get("local") and column.meta.get("certain") for column in columns)


def _is_narrow(typed: Typed) -> bool:
    """Whether it shares DuckDB's 38 digits with any other such number."""
    return typed.kind is not Kind.DECIMAL or typed.name == _SHORT_NUMBER or bool(_NARROW_DECIMAL.match(typed.name))
