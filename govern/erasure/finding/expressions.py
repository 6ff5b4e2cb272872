"""Reads from a query's text in which form one of its columns holds the columns that it is computed from."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from govern.erasure.finding.forms import AS_IS, DIGEST_LENGTHS, Form, Loss, then
from govern.lineage.readers.report import Unreadable
from govern.lineage.readers.sql.parsing import statements

_Leaves: TypeAlias = Iterator[tuple[str, Form | Loss]]  # each with a stored column's folded name

_STEPS: dict[type[exp.Expr], Form] = {
    exp.Alias: AS_IS,
    exp.Paren: AS_IS,
    exp.Collate: AS_IS,
    exp.Lower: ("lower",),
    exp.Upper: ("upper",),
    exp.MD5: ("md5",),
    exp.SHA: ("sha1",),
}
_WHOLE_TYPES = {"TEXT", "VARCHAR", "NVARCHAR", "INT", "BIGINT", "INT128", "UINT", "UBIGINT", "SMALLINT", "UUID"}
_ENCODINGS = (exp.Encode, exp.Hex, exp.LowerHex, exp.Anonymous)


def forms_in(sql: str, column: str, origin: str) -> set[Form | Loss]:
    scope = _scope(sql)
    leaves = _of_output(scope, column.casefold(), frozenset()) if scope else ()
    return {form for name, form in leaves if name == origin.casefold()} or {Loss.UNTOLD}


@lru_cache(256)
def _scope(sql: str) -> Scope | None:
    for dialect in ("postgres", "duckdb"):  # the latter forgets a length, to which the former cuts a text
        with suppress(Unreadable, SqlglotError):
            tree = statements(sql, dialect)[0].parse()
            if not isinstance(tree, exp.Create):
                return build_scope(tree)
            return None if isinstance(tree.this, exp.Schema) else build_scope(tree.expression)
    return None


def _of_output(scope: Scope, column: str | int, path: frozenset[int]) -> _Leaves:
    """By its name, or in a union by its position."""
    query = scope.expression
    if id(query) in path or not isinstance(query, exp.Query):
        return
    path |= {id(query)}
    names = [name.casefold() for name in scope.outer_columns or [each.alias_or_name for each in query.selects]]
    position = column if isinstance(column, int) else names.index(column) if column in names else None
    is_starred = any(each.is_star for each in query.selects)
    if isinstance(query, exp.SetOperation):
        by_name = is_starred or query.args.get("by_name")
        for side in scope.set_operation_scopes:
            yield from _of_output(side, column if by_name or position is None else position, path)
    elif position is not None and position < len(query.selects) and not (is_starred and position == column):
        yield from _of_value(query.selects[position], scope, path)
    elif isinstance(column, str) and is_starred and not query.find(exp.Columns):
        replaced = (each for star in query.find_all(exp.Star) for each in star.args.get("replace") or ())
        value = next((each for each in replaced if each.alias.casefold() == column), exp.column(column))
        yield from _of_value(value, scope, path)
    else:
        yield from _all_of(query, Loss.UNTOLD)


def _of_value(node: exp.Expr, scope: Scope, path: frozenset[int]) -> _Leaves:
    if isinstance(node, exp.Column):
        yield from _of_column(node, scope, path)
        return
    for part, step in _parts(node):
        yield from ((name, then(form, step)) for name, form in _of_value(part, scope, path))


def _of_column(node: exp.Column, scope: Scope, path: frozenset[int]) -> _Leaves:
    name, sources = (
        node.name.casefold(),
        {alias.casefold(): each for alias, (_, each) in scope.selected_sources.items()},
    )
    if node.table and node.table.casefold() not in sources:  # a field of a struct, or a column of an outer query
        yield from ((part.name.casefold(), Loss.ALTERED) for part in node.parts)
        return
    meant = [sources[node.table.casefold()]] if node.table else list(sources.values())
    inner = [each for each in meant if isinstance(each, Scope) and _may_give(each, name)]
    for source in inner:
        yield from _of_output(source, name, path)
    if not inner or any(isinstance(each, exp.Table) for each in meant):
        yield name, AS_IS


def _may_give(scope: Scope, name: str) -> bool:
    query = scope.expression
    names = scope.outer_columns or (query.named_selects if isinstance(query, exp.Query) else [])
    return "*" in names or name in map(str.casefold, names)


def _parts(node: exp.Expr) -> list[tuple[exp.Expr, Form | Loss]]:
    """What only chooses among values gives nothing to the result."""
    match node:
        case _ if type(node) in _STEPS:
            return [(node.this, _STEPS[type(node)])]
        case exp.Trim() if not node.expression:
            return [(node.this, ("trim",))]
        case exp.SHA2() | exp.SHA2Digest() if (digest := f"sha{node.text('length') or 256}") in DIGEST_LENGTHS:
            return [(node.this, (digest,))]
        case exp.Hex() | exp.LowerHex() if text := _digested_on_trino(node.this):
            [(_, form)] = _parts(node.this)
            return [(text, form if isinstance(node, exp.LowerHex) else then(form, ("upper",)))]
        case exp.Cast():
            is_whole = node.to.this.name in _WHOLE_TYPES and not node.to.expressions
            return [(node.this, AS_IS if is_whole else Loss.UNTOLD)]
        case exp.Coalesce():
            return [(each, AS_IS) for each in node.iter_expressions()]
        case exp.Nullif():
            return [(node.this, AS_IS), (node.expression, Loss.BLENDED)]
        case exp.Case() | exp.If():
            return [(each, Loss.BLENDED if each is node.this else AS_IS) for each in node.iter_expressions()]
        case exp.Query():
            return [(each, Loss.UNTOLD) for each in node.find_all(exp.Column)]
    return [(each, Loss.UNTOLD if isinstance(node, _ENCODINGS) else Loss.ALTERED) for each in _operands(node)]


def _digested_on_trino(node: exp.Expr) -> exp.Expr | None:
    """The text in `sha256(to_utf8(text))`, whose result is bytes. Elsewhere a digest is in hex digits already."""
    inner = node.this if isinstance(node, exp.MD5 | exp.SHA | exp.SHA2 | exp.SHA2Digest) else None
    is_encoded = isinstance(inner, exp.Anonymous) and inner.name.lower() == "to_utf8" and len(inner.expressions) == 1
    return inner.expressions[0] if inner and is_encoded else None


def _operands(node: exp.Expr) -> list[exp.Expr]:
    """Without recursion, since a chain of `||` can be very long."""
    return list(node.find_all(exp.Column) if isinstance(node, exp.Binary) else node.iter_expressions())


def _all_of(node: exp.Expr, loss: Loss) -> _Leaves:
    return ((each.name.casefold(), loss) for each in node.find_all(exp.Column))
