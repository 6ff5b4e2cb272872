"""Takes `tokenize` and `detokenize` out of a statement. The proxy answers both, so the engine sees only tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from proxy.access import MaskKind
from proxy.errors import INSUFFICIENT_PRIVILEGE, NOT_SUPPORTED, Refusal
from proxy.sql.context import Context
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Constant, Phrase, Query, TypeName, is_words, name
from proxy.sql.plan import Lookup, Reveal
from proxy.sql.safety import compared
from proxy.sql.shape import LiteralKind

_TEXT_TYPES = (0, 25, 705, 1043)
_NO_TOKEN = "tok_"  # equals nothing that is stored, where NULL would make `<>` and NOT IN drop every row


class VaultCalls:
    """Is made before names are bound; `reveals` is asked afterwards."""

    def __init__(self, query: Query, context: Context, literals: Literals, declared: Sequence[int]) -> None:
        self._context, self._literals, self._declared, self._query = context, literals, declared, query
        self._layers = list(_layers(query))
        self._select = self._layers[-1].this
        self._revealed: dict[int, exp.Column] = {}  # by place in the select list
        self.lookups = tuple(self._tokenize(call) for call in self._calls("tokenize"))
        for call in self._calls("detokenize"):
            self._detokenize(call)

    def reveals(self) -> tuple[Reveal, ...]:
        return tuple(self._reveal(place, column) for place, column in self._revealed.items())

    def _calls(self, function: str) -> list[Call]:
        if function in self._context.admitted:
            return []
        calls = self._query.find_all(Call)
        return [call for call in calls if self._context.dialect.key(call.name) == function and _is_bare(call)]

    def _tokenize(self, call: Call) -> Lookup:
        value, tag = call.expressions if len(call.expressions) == 2 else (None, None)
        if not isinstance(value, Constant | exp.Parameter) or not isinstance(tag, Constant):
            message = "tokenize takes a literal or a parameter, and a tag as a literal"
            raise _refusal(call, message, "Write tokenize('value', 'tag').")
        tag_name = self._literals.value(tag)
        if not self._context.clearance.may_tokenize(tag_name):
            message = "tokenize needs a declared tag whose mask is `clear` for you"
            raise Refusal(INSUFFICIENT_PRIVILEGE, message, offset=call.meta.get("start"))
        is_parameter = isinstance(value, exp.Parameter)
        index = self._parameter_index(value, call) if is_parameter else value.args["index"]
        lookup = Lookup(tag_name, index, is_parameter, _NO_TOKEN if _is_compared(call) else None)
        if not is_parameter:
            value.set("kind", LiteralKind.STRING)
        typed = exp.Cast(this=value, to=TypeName(this=name("text")))
        stand_in = value if self._context.dialect.is_duckdb else typed
        is_item = isinstance(call.parent, exp.Select) and call.arg_key == "expressions"
        call.replace(exp.Alias(this=stand_in, alias=name("tokenize")) if is_item else stand_in)
        return lookup

    def _parameter_index(self, parameter: exp.Expr, call: Call) -> int:
        number = int(parameter.this)
        if not number or sum(int(each.this) == number for each in self._query.find_all(exp.Parameter)) > 1:
            raise _refusal(call, "a parameter of tokenize cannot be used elsewhere", "Pass the value twice.")
        if number <= len(self._declared) and self._declared[number - 1] not in _TEXT_TYPES:
            raise _refusal(call, "a parameter of tokenize must be text", "Pass the value as a string.")
        return number - 1

    def _detokenize(self, call: Call) -> None:
        item = call.parent if isinstance(call.parent, exp.Alias) else call
        if not isinstance(self._select, exp.Select) or item.parent is not self._select or item.arg_key != "expressions":
            hint = "Filter and join on tokens, with tokenize('value', 'tag') for a value."
            raise _refusal(call, "detokenize can only be a whole item of the outermost select list", hint)
        column = call.expressions[0] if len(call.expressions) == 1 else None
        if not isinstance(column, exp.Column) or column.is_star:
            raise _refusal(call, "detokenize takes one column", "Write detokenize(column).")
        self._revealed[item.index or 0] = column
        shown = f"detokenize({column.name})" if self._context.dialect.is_duckdb else "detokenize"
        call.replace(exp.Alias(this=column, alias=name(shown)) if item is call else column)

    def _reveal(self, place: int, column: exp.Column) -> Reveal:
        output = column.meta.get("output")
        # Without a type the binding is a guess, and a guess could let a caller's own text through.
        if not output or not output.protected or not column.meta["typed"]:
            hint = "Name a protected column, with its table's alias; it may pass unchanged through subqueries."
            raise _refusal(column.this, f'"{column.name}" is not known to be a protected column', hint)
        if output.mask.kind is not MaskKind.CLEAR:
            message = f'detokenize needs the mask `clear` on "{column.name}"'
            raise Refusal(INSUFFICIENT_PRIVILEGE, message, offset=column.this.meta.get("start"))
        widths = self._select.meta["widths"]
        before, after = widths[:place], widths[place:]
        if None in before and None in after:
            raise _refusal(column.this, "the place of detokenize among the columns is unknown", "Put it first.")
        position = -sum(after) if None in before else sum(before)
        self._refuse_other_uses(self._select.expressions[place], position, output.protected.is_token)
        return Reveal(position, output.protected)

    def _refuse_other_uses(self, item: exp.Alias, position: int, is_token: bool) -> None:
        """The engine would apply them to what is stored, and the answer would be wrong."""
        select, key = self._select, self._context.dialect.key
        distinct = select.args.get("distinct")
        sorted_by = [
            each.this for layer in self._layers if (order := layer.args.get("order")) for each in order.expressions
        ]
        grouped_by = [*select.args["group"].expressions] if select.args.get("group") else []
        grouped_by += distinct.args["on"].expressions if distinct and distinct.args.get("on") else []

        def is_item(node: exp.Expr) -> bool:
            while isinstance(node, exp.Tuple) and len(node.expressions) == 1:
                node = node.expressions[0]
            if isinstance(node, Constant) and node.args.get("kind") == LiteralKind.INTEGER:
                return position < 0 or int(self._literals.value(node)) == position + 1
            return is_words(node, "ALL") or (
                isinstance(node, exp.Column) and not node.table and key(node.name) == key(item.alias)
            )

        if any(map(is_item, sorted_by)):
            hint = "Sort by another column, or sort the result in the client."
            raise _refusal(item.this.this, "rows cannot be sorted by a detokenized value", hint)
        if not is_token and ((distinct and not distinct.args.get("on")) or any(map(is_item, grouped_by))):
            hint = "Equal values have different ciphertexts. Only tokens can be grouped."
            raise _refusal(item.this.this, "rows cannot be grouped by an encrypted value", hint)
        for node in self._query.find_all(exp.Column) if self._context.dialect.is_duckdb else ():
            if is_item(node) and "output" not in node.meta and not any(node is each for each in grouped_by):
                raise _refusal(node.this, "the alias of detokenize cannot be used in an expression", "Use the column.")


def _layers(query: Query) -> Iterator[Query]:
    """The statement, and each query that it merely puts in parentheses."""
    yield query
    if isinstance(query.this, exp.Subquery):
        yield from _layers(query.this.this)


def _is_bare(call: Call) -> bool:
    is_method = isinstance(call.parent, exp.Dot) and call.arg_key == "expression"
    return not is_method and not any(map(call.args.get, ("qualifier", "suffix", "over")))


def _is_compared(call: Call) -> bool:
    test = call.find_ancestor(Phrase)
    parts = test.expressions if test else []
    while parts and is_words(parts[0], "NOT"):
        parts = parts[1:]
    is_distinction = len(parts) == 3 and is_words(parts[1], "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
    return any(each is call for each in (parts if is_distinction else compared(parts) or ()))


def _refusal(node: exp.Expr, message: str, hint: str) -> Refusal:
    return Refusal(NOT_SUPPORTED, message, hint=hint, offset=node.meta.get("start"))
