"""Keeps `GROUP BY` a primary key working: a scan has no key, so the columns that depend on it are added."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from proxy.access import MaskKind
from proxy.catalog import Column
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import (
    Constant,
    Enclosed,
    catalog_call,
    is_grouping_set,
    name,
    phrase,
)
from proxy.sql.scope import Output, Relation, Scan, Scope
from proxy.sql.shape import LiteralKind
from proxy.sql.snippets import literal

_KEEPS_KEYS_APART = (MaskKind.CLEAR, MaskKind.HASH)


def widen_group_by(select: exp.Select, scope: Scope, result: Relation, literals: Literals) -> None:
    group = select.args["group"]
    items = list(_flattened(group.expressions))
    grouped = {origin for item in items if (origin := _origin(item, result, literals))}
    # A column of ROLLUP, CUBE or GROUPING SETS is grouped too, though not in every set.
    in_sets = [node for item in items if is_grouping_set(item) for node in item.find_all(exp.Column, Constant)]
    covered = grouped | {_origin(node, result, literals) for node in in_sets}
    owners = {
        relation.scan: relation for relation in scope.relations if relation.scan and _is_keyed(relation.scan, grouped)
    }
    for node, target in scope.ungrouped or ():
        if isinstance(target, Relation):
            if target.scan in owners:
                group.append("expressions", exp.Column(this=exp.Star(), table=name(_alias(target))))
        elif target.origin and target.origin[0] in owners and target.origin not in covered:
            if target.origin[1].groupable:
                covered.add(target.origin)
                group.append("expressions", _reference(target, owners[target.origin[0]]))
            elif node.parent:
                _pick_any(node, scope)


def _flattened(items: list[exp.Expr]) -> Iterator[exp.Expr]:
    for item in items:
        yield from _flattened(item.expressions) if isinstance(item, exp.Tuple) else [item]


def _origin(item: exp.Expr, result: Relation, literals: Literals) -> tuple[Scan, Column] | None:
    outputs: list[Output] = []
    if isinstance(item, Constant) and item.args["kind"] == LiteralKind.INTEGER and result.complete:
        position = int(literals.value(item))
        outputs = result.outputs[position - 1 : position]
    elif isinstance(item, exp.Column):
        outputs = [item.meta["output"]] if "output" in item.meta else [] if item.table else result.named(item.name)
    return outputs[0].origin if outputs else None


def _is_keyed(scan: Scan, grouped: set[tuple[Scan, Column]]) -> bool:
    key = scan.table.primary_key
    names = {column.name for owner, column in grouped if owner is scan}
    return bool(key) and all(part in names and scan.masks[part].kind in _KEEPS_KEYS_APART for part in key)


def _alias(relation: Relation) -> str:
    return relation.reference or relation.alias or ""


def _reference(output: Output, relation: Relation) -> exp.Column:
    own = next(each for each in relation.outputs if each.origin == output.origin)
    return exp.Column(this=name(own.name or ""), table=name(_alias(relation)))


def _pick_any(node: exp.Expr, scope: Scope) -> None:
    """A type without equality cannot be grouped by. All of a group's values are one, so the first will do."""

    def first(column: exp.Expr) -> exp.Expr:
        values = catalog_call("array_agg", column)
        return phrase(exp.Tuple(expressions=[values]), Enclosed(expressions=[literal(1)], brackets="[]"))

    if "expanded" not in node.meta:
        item = node.replace(first(node.copy()))
        while isinstance(item.parent, exp.Cast):
            item = item.parent
        if isinstance(item.parent, exp.Select):
            item.replace(exp.Alias(alias=node.this)).set("this", item)
        return
    owners = {relation.scan: relation for relation in scope.relations}
    outputs = node.meta["expanded"].outputs
    if all(output.origin for output in outputs):
        columns = [(output, _reference(output, owners[output.origin[0]])) for output in outputs]
        items = [
            each if out.origin[1].groupable else exp.Alias(this=first(each), alias=name(out.name))
            for out, each in columns
        ]
        node.replace(Enclosed(expressions=items, brackets="  "))
