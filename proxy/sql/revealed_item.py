"""Finds clauses that refer to a detokenized item. The engine would apply them to what is stored, and so be wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from proxy.sql.dialects import Dialect
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Constant, Phrase, Query, is_grouping_set, is_words, unwrapped
from proxy.sql.plan import Reveal
from proxy.sql.relations import is_star_like
from proxy.sql.shape import number_in

# Each is a message and a hint.
CIPHERTEXTS_DIFFER = (
    "rows cannot be grouped by an encrypted value",
    "Equal values have different ciphertexts. Only tokens can be grouped.",
)
_SORTED = "rows cannot be sorted by a detokenized value", "Sort by another column, or sort the result in the client."
_COMPUTED = "the alias of detokenize cannot be used in an expression", "Use the column."


@dataclass(frozen=True)
class RevealedItem:
    layers: Sequence[Query]  # the bound statement, and each query that it merely puts in parentheses
    item: exp.Alias
    reveal: Reveal
    dialect: Dialect
    literals: Literals

    def misuse(self) -> tuple[str, str] | None:
        select = self.layers[-1].this
        orders = [order for layer in self.layers if (order := layer.args.get("order"))]
        if any(self._is_meant_by(each.this) for order in orders for each in order.expressions):
            return _SORTED
        keys, distinct = group_keys(select), select.args.get("distinct")
        takes_every_item = distinct and not distinct.args.get("on")
        if not self.reveal.columns[0].is_token and (takes_every_item or any(map(self._is_meant_by, keys))):
            return CIPHERTEXTS_DIFFER
        columns = self.layers[0].find_all(exp.Column) if self.dialect.is_duckdb else ()
        if any(self._reads_alias(column) and not any(column is key for key in keys) for column in columns):
            return _COMPUTED
        return None

    def _is_meant_by(self, key: exp.Expr) -> bool:
        key = unwrapped(key)
        parts = key.expressions if isinstance(key, Phrase) else []
        if self.dialect.is_duckdb and len(parts) > 1 and is_words(parts[1], "COLLATE"):
            return self._is_meant_by(parts[0])
        # Signs are folded before the engine looks for a position.
        if isinstance(key, exp.Neg) or (len(parts) > 1 and is_words(parts[0], "#", "-")):
            return not key.find(exp.Column) and self._is_meant_by(parts[-1] if parts else key.this)
        if isinstance(key, Constant):
            position = self.reveal.position
            return position < 0 or number_in(self.literals.value(key)) == position + 1
        return is_words(key, "ALL") or is_star_like(key) or (self._has_its_name(key) and not key.args.get("table"))

    def _reads_alias(self, column: exp.Column) -> bool:
        """DuckDB lets an alias stand anywhere, and after grouping it may prefer one to a column."""
        if not self._has_its_name(column) or column.table.lower() not in ("", "alias"):
            return False
        output = column.meta.get("output")
        if output is None or output is self.item.this.meta["output"]:
            return output is None
        clause: exp.Expr = column
        while clause.parent and not isinstance(clause.parent, exp.Select | Query):
            clause = clause.parent
        is_outermost = any(clause.find_ancestor(Query) is layer for layer in self.layers)
        return is_outermost and clause.arg_key in ("having", "qualify", "order")

    def _has_its_name(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and self.dialect.key(node.name) == self.dialect.key(self.item.alias)


def group_keys(select: exp.Expr) -> list[exp.Expr]:
    """Those of GROUP BY, in any of its sets, and of DISTINCT ON."""
    distinct = select.args.get("distinct")
    clauses = filter(None, (select.args.get("group"), distinct and distinct.args.get("on")))
    return [key for clause in clauses for key in _flattened(clause.expressions)]


def _flattened(items: Iterable[exp.Expr]) -> Iterator[exp.Expr]:
    for item in items:
        yield from _flattened(item.expressions) if is_grouping_set(item) or isinstance(item, exp.Tuple) else [item]
