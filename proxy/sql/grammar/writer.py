"""Writes a tree as SQL. Its table is the allow-list of node kinds: a node or an argument outside it raises."""

from __future__ import annotations

from collections.abc import Callable
from string import Formatter
from typing import Any

from sqlglot import exp
from sqlglot.generator import Generator

from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.sql.grammar import nodes
from proxy.sql.shape import HOLE

# An argument stands between backticks with its decoration, all of which is left out if it is absent.
# After the colon comes what separates the items of a list.
_LAYOUTS: dict[type[exp.Expr], str] = {
    nodes.Query: "{with_} `{this}` {order}` {limit}",
    exp.With: "WITH` {recursive:RECURSIVE}` {expressions:, }",
    exp.CTE: "{alias}` {materialized}` {this}` {suffix: }",
    nodes.Compound: "{expressions: }",
    exp.Select: "SELECT` {distinct}` {expressions:, }` {from_}` {where}` {group}` {having}"
    "` {windows}` {qualify}` {sample}",
    exp.Distinct: "DISTINCT` ON {on}",
    exp.Alias: "{this}` AS {alias}",
    exp.From: "FROM {expressions:, }",
    exp.Where: "WHERE {this}",
    exp.Group: "GROUP BY` {all}` {expressions:, }",
    exp.Having: "HAVING {this}",
    exp.Order: "ORDER BY {expressions:, }",
    nodes.Sorting: "{this}` {suffix}",
    exp.Values: "VALUES {expressions:, }",
    nodes.Reshape: "{verb}` {this}` {suffix}",
    nodes.Profile: "{verb}` {this}",
    nodes.Joined: "{this}` {joins: }",
    exp.Join: "{kind}` {this}` ON {on}` USING ({using:, })` AS {alias}",
    nodes.Source: "{lateral} `{this}` AS {alias}` {sample}` {pivots: }",
    exp.Table: "{only:ONLY} `{catalog}.`{db}.`{this}",
    exp.TableAlias: "{this}`({columns:, })",
    exp.Subquery: "({this})",
    exp.Paren: "({this})",
    exp.Tuple: "(`{expressions:, }`)",
    nodes.Phrase: "{expressions: }",
    nodes.Call: "{qualifier:.}.`{this}`(`{expressions:, }`)` {suffix: }` {over}`{builtin:}",
    nodes.Lambda: "(`{expressions:, }`) -> `{this}",
    nodes.TypeName: "{qualifier:.}.`{this}` {suffix: }",
    nodes.TypedLiteral: "{to}` {this}` {suffix}",
    exp.Cast: "{safe:TRY_}`CAST({this}` AS {to})",
    # Three names with only dots between them are always a table: Trino's engine puts its raw rows in their place.
    exp.Column: "{catalog} .`{db} .`{table}.`{this}",
    exp.Neg: "-{this}",
    exp.Parameter: "${this}",
    exp.Var: "{this}",
    nodes.Symbol: "{this}",
    nodes.Verbatim: "{this}",
    exp.Star: "*",
    nodes.Insert: "INSERT` {manner}` INTO {into}` {by_name:BY NAME}` ({columns:, })` {overriding}"
    "` {defaults:DEFAULT VALUES}` {this}` {conflict}` {returning}",
    nodes.Conflict: "ON CONFLICT` ON CONSTRAINT {constraint}` ({keys:, })` WHERE {predicate}` DO {this}",
    nodes.Update: "UPDATE` {into}` SET {expressions:, }` {from_}` {where}` {returning}",
    nodes.Assignment: "{column}` {part: }`({several:, })` = {this}",
    nodes.Delete: "DELETE FROM {into}` {from_}` {where}` {returning}",
    nodes.Merge: "MERGE INTO {into}` {from_}` ON {on}` {expressions: }` {returning}",
    nodes.When: "WHEN {kind}` AND {condition}` THEN {this}",
    nodes.Using: "USING {expressions:, }",
}
_PIECES = {kind: [[*Formatter().parse(piece)] for piece in layout.split("`")] for kind, layout in _LAYOUTS.items()}
_ARGUMENTS = {kind: {part[1] for piece in pieces for part in piece} for kind, pieces in _PIECES.items()}
_STOCK = (exp.And, exp.Or, exp.Case, exp.Null, exp.Boolean)


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def write(node: exp.Expr, *, marks: bool = False) -> str:
    """With `marks`, a node that remembers its place is preceded by that offset, as `@offset` between two holes."""
    return _Writer(marks).sql(node)


class _Writer(Generator):
    def __init__(self, marks: bool) -> None:
        super().__init__(comments=False)
        self._marks = marks

    def sql(self, expression: str | exp.Expr | None, key: str | None = None, comment: bool = True) -> str:
        if key or not isinstance(expression, exp.Expr) or isinstance(expression, _STOCK):
            return super().sql(expression, key)
        sql = _SPELLINGS.get(type(expression), _Writer._laid_out)(self, expression)
        start = expression.meta.get("start") if self._marks else None
        return sql if start is None else f"{HOLE}@{start}{HOLE}{sql}"

    def _laid_out(self, node: exp.Expr) -> str:
        kind = type(node)
        if kind not in _PIECES or any(value and name not in _ARGUMENTS[kind] for name, value in node.args.items()):
            raise Refusal(NOT_SUPPORTED, f"this form of {node.key} is not supported")
        written = []
        for piece in _PIECES[kind]:
            before, name, separator, _ = piece[0]
            if name is None:
                written.append(before)
            elif value := node.args.get(name):
                text = self._argument(value, separator or "")
                written.append(text and before + text + "".join(part[0] for part in piece[1:]))
        return "".join(written)

    def _field(self, node: exp.Dot) -> str:
        """Set apart from a name before it, as a column's first names are."""
        gap = " " if isinstance(node.this, exp.Column | exp.Dot) else ""
        return f"{self.sql(node.this)}{gap}.{self.sql(node.expression)}"

    def _argument(self, value: Any, separator: str) -> str:
        if value is True:
            return separator
        if isinstance(value, list):
            return separator.join([sql for item in value if (sql := self.sql(item))])
        return self.sql(value)


_SPELLINGS: dict[type[exp.Expr], Callable[[_Writer, Any], str]] = {
    exp.Identifier: lambda _, node: quote_name(node.this),
    exp.Dot: _Writer._field,
    nodes.Constant: lambda _, node: node.this,
    nodes.Enclosed: lambda writer, node: writer._argument(node.expressions, ", ").join(node.args["brackets"]).strip(),
}
