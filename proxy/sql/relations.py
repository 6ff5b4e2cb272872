"""Works out the columns that aliases, joins, select lists and set operations yield."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from proxy.catalog import Kind
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.nodes import Call, unwrapped
from proxy.sql.safety import Prover
from proxy.sql.scope import Output, Relation
from proxy.sql.typed import Typed

# Removing a row before these changes what other rows are matched with.
_ORDER_DEPENDENT_JOINS = frozenset({"ASOF", "POSITIONAL"})


def renamed(relation: Relation, alias: exp.Expr | None, dialect: Dialect) -> Relation:
    """The relation under an alias's column names. A name may come with a type."""
    names = [dialect.key((each.expressions or [each])[0].name) for each in (alias and alias.args.get("columns")) or ()]
    if not relation.complete and names:
        # Trino wants a name for every column.
        return replace(relation, outputs=[Output(name) for name in names], complete=dialect.is_trino)
    outputs = [replace(output, name=name) for output, name in zip(relation.outputs, names, strict=False)]
    outputs += relation.outputs[len(names) :]
    if dialect.is_duckdb:  # it numbers the later of two columns with one name
        counts = Counter(output.name for output in outputs)
        outputs = [output if counts[output.name] == 1 else replace(output, name=None) for output in outputs]
    return replace(relation, outputs=outputs)


def sealed(relation: Relation) -> Relation:
    """The relation as one into which no condition may be copied."""
    return replace(relation, outputs=[replace(output, raw=None) for output in relation.outputs])


def hidden(relation: Relation) -> Relation:
    """The relation as one that only its join's condition can name."""
    return replace(relation, outputs=[replace(output, protected=()) for output in relation.outputs], hidden=True)


def joined(left: Relation, right: Relation, join: exp.Join, prover: Prover) -> Relation:
    """Notes on the join whether the comparisons that it implies can fail."""
    kind, key = set(join.text("kind").split()), prover.dialect.key
    shared = [key(column.name) for column in join.args.get("using") or ()]
    if "NATURAL" in kind:
        shared = [output.name for output in left.outputs if output.name and right.named(output.name)]
    pairs = {name: (left.named(name), right.named(name)) for name in shared}
    certain = all(len(ours) == len(theirs) == 1 for ours, theirs in pairs.values())
    certain = certain and ("NATURAL" not in kind or (left.known and right.known))
    for output in [each for ours, theirs in pairs.values() for each in ours + theirs]:
        if output.origin:
            output.origin[0].used.add(output.origin[1].name)
    join.meta["fallible"] = not certain or not all(prover.comparable(a.typed, b.typed) for (a,), (b,) in pairs.values())
    if kind & {"SEMI", "ANTI"}:
        return Relation(left.outputs, left.complete and "RIGHT" not in kind)
    if not certain:
        outputs = [replace(each, typed=None, raw=None, protected=()) for each in left.outputs + right.outputs]
        return Relation(outputs, complete=False)
    merged = {name: _merged(ours, theirs, kind) for name, ((ours,), (theirs,)) in pairs.items()}
    rest = [output for output in right.outputs if output.name not in merged]
    if prover.dialect.is_duckdb:
        outputs = [merged.get(output.name or "", output) for output in left.outputs] + rest
    else:
        outputs = [*merged.values(), *(output for output in left.outputs if output.name not in merged), *rest]
    return Relation(outputs, left.complete and right.complete)


def depends_on_order(join: exp.Join) -> bool:
    return bool(_ORDER_DEPENDENT_JOINS & set(join.text("kind").split()))


def projected(projection: exp.Expr, prover: Prover) -> Output | None:
    """One bound item of a select list, or None if it may stand for any number of columns."""
    dialect = prover.dialect
    value = projection.unalias()
    if expands(value, dialect):
        return None
    inner = unwrapped(value)
    source: Output | None = inner.meta.get("output") if isinstance(inner, exp.Column) else None
    typed = prover.type_of(value)
    if typed and typed.constant:
        typed = Typed(Kind.TEXT) if typed.kind is None and not typed.name else None
    name = dialect.key(projection.alias) if isinstance(projection, exp.Alias) else implicit_name(inner, dialect)
    if source and inner.meta["local"]:
        if not inner.meta["certain"]:
            source = replace(source, protected=(), raw=None if dialect.is_duckdb else source.raw)
        return replace(source, name=name, typed=typed)
    return Output(name, typed)


def united(branches: Sequence[Relation], *, by_name: bool) -> tuple[Relation, bool]:
    """The result of a set operation, and whether values are converted to make it."""
    first = branches[0]
    if by_name or not all(each.complete and len(each.outputs) == len(first.outputs) for each in branches):
        return Relation([Output(output.name) for output in first.outputs], complete=False), True
    outputs = [_any_of(column) for column in zip(*(branch.outputs for branch in branches), strict=True)]
    return Relation(outputs), any(output.typed is None for output in outputs)


def _any_of(columns: Sequence[Output]) -> Output:
    """A column whose values come from all of these."""
    first = columns[0]
    typed = first.typed if len({each.typed for each in columns}) == 1 else None
    mask = first.mask if len({each.mask for each in columns}) == 1 else None
    protected = tuple(dict.fromkeys(stored for each in columns for stored in each.protected))
    alike = all(each.protected for each in columns) and len({(each.tag, each.is_token) for each in protected}) == 1
    return Output(first.name, typed, mask=mask, protected=protected if mask and alike else ())


def _merged(left: Output, right: Output, kind: set[str]) -> Output:
    if left.typed != right.typed:
        return Output(left.name)
    # In DuckDB a full join's column may come from any table that was joined on it before, so it is none of the two.
    return Output(left.name, left.typed) if "FULL" in kind else right if "RIGHT" in kind else left


def expands(value: exp.Expr, dialect: Dialect) -> bool:
    if not dialect.is_duckdb:
        value = unwrapped(value)
        return isinstance(value.args.get("expression" if isinstance(value, exp.Dot) else "this"), exp.Star)
    return is_star_like(value) or any(_calls(node, "unnest", "unlist") for node in _own_nodes(value))


def is_star_like(value: exp.Expr) -> bool:
    """Whether DuckDB repeats the expression for several columns."""
    return any(
        (isinstance(node, exp.Star) and not isinstance(node.parent, Call)) or _calls(node, "columns")
        for node in _own_nodes(value)
    )


def _own_nodes(value: exp.Expr) -> Iterator[exp.Expr]:
    return value.walk(prune=lambda node: isinstance(node, exp.Subquery))


def _calls(node: exp.Expr, *functions: str) -> bool:
    return isinstance(node, Call) and node.name.lower() in functions


def implicit_name(value: exp.Expr, dialect: Dialect) -> str | None:
    if isinstance(value, exp.Column):
        return dialect.key(value.name)
    if dialect.is_trino and isinstance(value, exp.Dot) and isinstance(value.expression, exp.Identifier):
        return implicit_name(unwrapped(value.this), dialect) and dialect.key(value.expression.name)
    if not dialect.is_postgres:
        return None
    if isinstance(value, Call) and not value.args.get("builtin"):
        return value.name
    return implicit_name(value.this, dialect) if isinstance(value, exp.Cast) else None
