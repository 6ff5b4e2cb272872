"""Takes `tokenize` and `detokenize` out of a statement. The proxy answers both, so the engine sees only tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from proxy.access import MaskKind, Protected
from proxy.errors import INSUFFICIENT_PRIVILEGE, NOT_SUPPORTED, Refusal
from proxy.sql.context import Context
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import (
    Call,
    Constant,
    Enclosed,
    Phrase,
    Query,
    TypeName,
    is_method,
    is_words,
    name,
    unwrapped,
)
from proxy.sql.grammar.writer import write
from proxy.sql.plan import Lookup, Reveal
from proxy.sql.revealed_item import CIPHERTEXTS_DIFFER, RevealedItem, group_keys
from proxy.sql.scope import Output
from proxy.sql.shape import LiteralKind

_TEXT_TYPES = (0, 25, 705, 1043)
_EQUALITIES = ("=", "==", "<>", "!=", "IN", "NOT IN", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
_CONTAINERS = (Phrase, exp.Tuple, Enclosed, exp.Cast, exp.Alias, exp.Values, exp.Select, Query, exp.Subquery)


class VaultCalls:
    """Is made before names are bound; `reveals` is asked afterwards."""

    def __init__(self, query: Query, context: Context, literals: Literals, declared: Sequence[int]) -> None:
        self._context, self._literals, self._declared, self._query = context, literals, declared, query
        self._layers = list(_layers(query))
        self._select = self._layers[-1].this
        self._revealed: dict[int, exp.Column] = {}  # by place in the select list
        self._grouped: list[exp.Column] = []
        self._compared: list[tuple[exp.Expr, str]] = []  # what a token is compared with, and its tag
        self.lookups = tuple(self._tokenize(call) for call in self._calls("tokenize"))
        for call in self._calls("detokenize"):
            self._detokenize(call)

    def reveals(self) -> tuple[Reveal, ...]:
        for operand, tag in self._compared:
            _refuse_mismatch(unwrapped(operand), tag)
        for column in self._grouped:
            if not _protection(column)[0].is_token:
                raise _refusal(column.this, *CIPHERTEXTS_DIFFER)
        return tuple(self._reveal(place, column) for place, column in self._revealed.items())

    def _calls(self, function: str) -> list[Call]:
        if function in self._context.admitted:
            return []
        calls = self._query.find_all(Call)
        return [call for call in calls if self._context.dialect.key(call.name) == function and _is_bare(call)]

    def _tokenize(self, call: Call) -> Lookup:
        value, tag = map(_uncast, call.expressions) if len(call.expressions) == 2 else (None, None)
        if not isinstance(value, Constant | exp.Parameter) or not isinstance(tag, Constant):
            message = "tokenize takes a literal or a parameter, and a tag as a literal"
            raise _refusal(call, message, "Write tokenize('value', 'tag').")
        tag_name = self._literals.value(tag)
        if not self._context.clearance.may_tokenize(tag_name):
            message = "tokenize needs a declared tag whose mask is `clear` for you"
            raise Refusal(INSUFFICIENT_PRIVILEGE, message, offset=call.meta.get("start"))
        is_parameter = isinstance(value, exp.Parameter)
        index = self._parameter_index(value, call) if is_parameter else value.args["index"]
        operands = _compared_with(call)
        self._compared += [(operand, tag_name) for operand in operands]
        if not is_parameter:
            value.set("kind", LiteralKind.STRING)
        is_bare = self._context.dialect.is_duckdb  # a cast would keep a comparison from being proved safe there
        text = "varchar" if self._context.dialect.is_trino else "text"
        stand_in = value if is_bare else exp.Cast(this=value, to=TypeName(this=name(text)))
        is_item = isinstance(call.parent, exp.Select) and call.arg_key == "expressions"
        call.replace(exp.Alias(this=stand_in, alias=name("tokenize")) if is_item else stand_in)
        return Lookup(tag_name, index, is_parameter, bool(operands))

    def _parameter_index(self, parameter: exp.Expr, call: Call) -> int:
        number = int(parameter.this)
        if not number or sum(int(each.this) == number for each in self._query.find_all(exp.Parameter)) > 1:
            raise _refusal(call, "a parameter of tokenize cannot be used elsewhere", "Pass the value twice.")
        if number <= len(self._declared) and self._declared[number - 1] not in _TEXT_TYPES:
            raise _refusal(call, "a parameter of tokenize must be text", "Pass the value as a string.")
        return number - 1

    def _detokenize(self, call: Call) -> None:
        item = call.parent if isinstance(call.parent, exp.Alias) else call
        is_item = isinstance(self._select, exp.Select) and item.parent is self._select and item.arg_key == "expressions"
        if not is_item and not any(call is each for each in group_keys(self._select)):
            hint = "Filter and join on tokens, with tokenize('value', 'tag') for a value."
            raise _refusal(call, "detokenize can only be a whole item of the outermost select list", hint)
        column = unwrapped(call.expressions[0]) if len(call.expressions) == 1 else None
        if not isinstance(column, exp.Column) or column.is_star:
            raise _refusal(call, "detokenize takes one column", "Write detokenize(column).")
        if is_item:
            self._revealed[item.index or 0] = column
        else:
            self._grouped.append(column)
        shown = f"detokenize({column.name})" if self._context.dialect.is_duckdb else "detokenize"
        call.replace(exp.Alias(this=column, alias=name(shown)) if is_item and item is call else column)

    def _reveal(self, place: int, column: exp.Column) -> Reveal:
        protected, widths = _protection(column), self._select.meta["widths"]
        before, after = widths[:place], widths[place:]
        if None in before and None in after:
            raise _refusal(column.this, "the place of detokenize among the columns is unknown", "Put it first.")
        reveal = Reveal(-sum(after) if None in before else sum(before), protected)
        item = RevealedItem(
            self._layers, self._select.expressions[place], reveal, self._context.dialect, self._literals
        )
        if misuse := item.misuse():
            raise _refusal(column.this, *misuse)
        return reveal


def _protection(column: exp.Column) -> tuple[Protected, ...]:
    output: Output | None = column.meta.get("output")
    # A binding that is a guess could let a caller's own text through.
    if not output or not output.protected or not column.meta["certain"]:
        hint = "Name a protected column with its table's alias. In a subquery, name each column and leave it unchanged."
        raise _refusal(column.this, f'"{column.name}" is not known to be a protected column', hint)
    if not output.mask or output.mask.kind is not MaskKind.CLEAR:
        message = f'detokenize needs the mask `clear` on "{column.name}"'
        raise Refusal(INSUFFICIENT_PRIVILEGE, message, offset=column.this.meta.get("start"))
    return output.protected


def _refuse_mismatch(operand: exp.Expr, tag: str) -> None:
    """No row could match, and the caller would take that for an answer."""
    for stored in operand.meta["output"].protected if "output" in operand.meta else ():
        if not stored.is_token:
            raise _refusal(operand.this, f'"{operand.name}" is encrypted', "Only tokens can be compared.")
        if stored.tag != tag:
            message = f"\"{operand.name}\" holds tokens of the tag '{stored.tag}'"
            raise _refusal(operand.this, message, "Give that tag to tokenize.")


def _layers(query: Query) -> Iterator[Query]:
    """The statement, and each query that it merely puts in parentheses."""
    yield query
    if isinstance(query.this, exp.Subquery):
        yield from _layers(query.this.this)


def _is_bare(call: Call) -> bool:
    return not is_method(call) and not any(map(call.args.get, ("qualifier", "suffix", "over")))


def _uncast(node: exp.Expr) -> exp.Expr:
    """Drivers and ORMs put parentheses and casts to text around their parameters."""
    node = unwrapped(node)
    is_text = isinstance(node, exp.Cast) and write(node.args["to"]).strip('"').lower() in ("text", "varchar")
    return _uncast(node.this) if is_text else node


def _compared_with(node: exp.Expr) -> list[exp.Expr]:
    """The other side of the test for equality that the node is an operand of, alone or in a list."""
    parent = node.parent
    if isinstance(parent, Phrase) and not is_words(parent.expressions[0], "ARRAY", "ANY", "SOME", "ALL"):
        parts, at = parent.expressions, node.index or 0
        sides = (at + step for step in (-2, 2) if 0 <= at + step < len(parts))
        return [parts[side] for side in sides if is_words(parts[(at + side) // 2], *_EQUALITIES)]
    return _compared_with(parent) if isinstance(parent, _CONTAINERS) else []


def _refusal(node: exp.Expr, message: str, hint: str) -> Refusal:
    return Refusal(NOT_SUPPORTED, message, hint=hint, offset=node.meta.get("start"))
