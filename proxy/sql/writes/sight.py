"""Keeps a write's expressions from reading its target's raw row.

A query reads a table through a scan, which holds nothing hidden. A write must name the table itself, or the engine
could not lock and recheck its rows. So each reference to the target is replaced by what the caller may see, and then
no name may be left in the statement that the engine could take for a hidden column.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from proxy.catalog import Kind
from proxy.errors import AMBIGUOUS_COLUMN, NOT_SUPPORTED, UNDEFINED_COLUMN, Refusal
from proxy.sql.grammar.nodes import Call, Conflict, Enclosed, Phrase, Query, Symbol, is_words, name
from proxy.sql.references import References
from proxy.sql.scope import Output, Relation, Scope
from proxy.sql.writes.permits import Target, place

OWN_NAME = re.compile(r"govern_(\d+|row|target|id|written|staged(_\d+_\w+)?|located|file|position|new)", re.IGNORECASE)
EXCLUDED = "excluded"
_SYSTEM_COLUMNS = frozenset({"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "rowid"})
_ROW_VERSIONS = frozenset({"old", "new"})
_QUALIFY = "Name the column with its table's alias."


@dataclass(frozen=True)
class TargetReferences(References):
    """Marks each reference to the target with `seen`, and ties each namesake of a hidden column to its own table."""

    target: Target
    row: Relation

    def expand(self, star: exp.Expr, scope: Scope) -> Relation | None:
        relation = super().expand(star, scope)
        if relation and any(map(self._is_own, relation.outputs)):
            raise _unsupported("* or a whole row", star)
        return relation

    def _column(self, column: exp.Column, scope: Scope) -> None:
        if self.context.dialect.is_duckdb and not column.is_star and (field := self._as_field(column, scope)):
            self.bind(column.replace(field), scope)
            return
        super()._column(column, scope)
        output = column.meta.get("output")
        if output and self._is_own(output):
            column.meta["seen" if column.table or not self._is_doubtful(column, scope) else "doubtful"] = True
        elif output and not column.table and self._key(column.this) in hidden_names(self.target):
            holders = (each for _, each in scope.called(None) if any(own is output for own in each.outputs))
            holder = next(holders, None)
            if holder and holder.alias and not _is_sort_alias(column):
                column.set("table", name(holder.reference or holder.alias))

    def _whole_row(self, node: exp.Expr, relation: Relation, owner: Scope) -> None:
        if relation is self.row:
            raise _unsupported("* or a whole row", node)
        super()._whole_row(node, relation, owner)

    def _is_own(self, output: Output) -> bool:
        return output.origin is not None and output.origin[0] is self.row.scan

    def _is_doubtful(self, column: exp.Column, scope: Scope) -> bool:
        """Whether the engine might find something nearer of that name."""
        for inner in scope.outwards():
            if self.row in inner.relations:
                return _is_sort_alias(column)
            if self._key(column.this) in inner.aliases or not all(each.known for each in inner.relations):
                return True
        return False

    def _as_field(self, column: exp.Column, scope: Scope) -> exp.Expr | None:
        """DuckDB reads `address.city` and `customer.address.city` as a field of a column."""
        parts = column.parts
        keys = [self._key(part) for part in parts]
        if len(keys) > 1 and self.row.named(keys[0]) and not any(scope.called(keys[0])):
            head, fields = exp.Column(this=parts[0]), parts[1:]
        elif len(keys) > 2 and keys[0] == self.row.alias and self.row.named(keys[1]):
            head, fields = exp.Column(this=parts[1], table=parts[0]), parts[2:]
        else:
            return None
        value: exp.Expr = exp.Tuple(expressions=[head])
        for field in fields:
            value = exp.Dot(this=value, expression=field)
        return value


def hidden_names(target: Target) -> frozenset[str]:
    return _SYSTEM_COLUMNS.union(map(target.context.dialect.key, target.hidden))


def refuse_raw_reads(root: exp.Expr, target: Target) -> None:
    """Goes by the spelling alone, so that it holds even where the binder and the engine disagree."""
    dialect, hidden = target.context.dialect, hidden_names(target)
    nested = {dialect.key(each.name) for each in target.table.columns if each.kind is Kind.OTHER}
    qualifiers = hidden & nested if dialect.is_duckdb else set()
    versions = _ROW_VERSIONS if root.arg_key == "returning" else frozenset()
    for node in root.walk():
        if isinstance(node, exp.Column) and not node.meta.get("seen"):
            first, *rest = (dialect.key(part.name) for part in node.parts)
            if first in versions and (rest or first not in hidden):
                raise _unsupported(f'the name "{first}"', node)
            if first == EXCLUDED and node.find_ancestor(Conflict):
                _refuse_hidden_proposal(node, rest, target)
            if first in (qualifiers if rest and "output" in node.meta else hidden):
                raise _unbound(node, target)
            if rest and "output" not in node.meta and dialect.key(target.table.name.name) in (first, *rest[:-1]):
                raise _unbound(node, target)
        elif dialect.is_duckdb and (form := next(_blind_forms(node, target), None)):
            raise _unsupported(form, node)


def _refuse_hidden_proposal(column: exp.Column, path: list[str], target: Target) -> None:
    """The proposed row is the caller's own, but for its denied columns and what a trigger has put into it."""
    unknown = target.hidden if target.table.has_triggers else target.denied
    if unknown and (not path or column.is_star):
        raise _unsupported("* or a whole row", column)
    if path and path[0] in map(target.context.dialect.key, unknown):
        is_masked = target.find(column.parts[1])
        raise _unsupported("a masked column of EXCLUDED", column) if is_masked else _unbound(column, target)


def _blind_forms(node: exp.Expr, target: Target) -> Iterator[str]:
    """DuckDB's ways to read a column without a name that the binder could follow."""
    if isinstance(node, Symbol) and "#" in node.name:
        yield "a column by its position"
    if isinstance(node, Call) and node.name.lower() in ("columns", "unpack"):
        yield "COLUMNS"
    if isinstance(node, Call) and node.name.lower() == "alias":  # it would give the mask's SQL
        yield "the function alias"
    if isinstance(node, exp.Star) and isinstance(node.parent, Call) and node.parent.name.lower() != "count":
        yield "* or a whole row"
    if isinstance(node, Enclosed) and isinstance(node.parent, Phrase) and node.index:
        if is_words(node.parent.expressions[node.index - 1], "LAMBDA", "FOR") and any(
            map(target.find, node.expressions)
        ):
            yield "a lambda's parameter with a column's name"


def _is_sort_alias(column: exp.Column) -> bool:
    """In ORDER BY and GROUP BY, a bare name may mean an item of the select list."""
    clause = column.find_ancestor(exp.Order, exp.Group, exp.Distinct, exp.Select, Query)
    query = column.find_ancestor(Query)
    if not isinstance(clause, exp.Order | exp.Group | exp.Distinct) or not query:
        return False
    aliases = (item.alias.lower() for item in query.this.expressions if isinstance(item, exp.Alias))
    return column.name.lower() in aliases


def _unbound(column: exp.Column, target: Target) -> Refusal:
    """A denied column is told of as any other that is not there."""
    first = column.parts[0]
    if not column.table and (target.find(first) or "output" in column.meta):
        message = f'column reference "{first.name}" is ambiguous'
        return Refusal(AMBIGUOUS_COLUMN, message, hint=_QUALIFY, offset=place(column))
    written = ".".join(part.name for part in column.parts)
    return Refusal(UNDEFINED_COLUMN, f'column "{written}" does not exist', offset=place(column))


def _unsupported(what: str, node: exp.Expr) -> Refusal:
    message = f"{what} cannot be used in a write to a table that is masked or filtered for you"
    return Refusal(NOT_SUPPORTED, message, hint="Name the columns.", offset=place(node))
