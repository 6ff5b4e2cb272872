"""The kinds of node that the grammar adds to sqlglot's, for what those cannot hold as written."""

from __future__ import annotations

from typing import Any

from sqlglot import exp


def _arguments(*names: str) -> Any:
    return dict.fromkeys(names, False)


class Phrase(exp.Expression):
    """Keywords (`exp.Var`), operators and operands in a row. The engine applies its own precedence to them."""

    arg_types = _arguments("expressions")


class Symbol(exp.Expression):
    """An operator."""

    arg_types = _arguments("this")


class Constant(exp.Expression):
    """`this` is a literal's SQL, or the hole that it will be put in."""

    arg_types = _arguments("this", "kind", "index")


class Verbatim(exp.Expression):
    """SQL that Govern or the engine's catalog spelled, never the caller."""

    arg_types = _arguments("this")


class Enclosed(exp.Expression):
    """A list in square or curly brackets; `exp.Tuple` is one in parentheses."""

    arg_types = _arguments("expressions", "brackets")


class Call(exp.Expression):
    """`builtin` marks a call that is part of the engine's grammar, such as COALESCE, and so is never looked up."""

    arg_types = _arguments("this", "qualifier", "expressions", "suffix", "builtin", "over")


class Lambda(exp.Expression):
    """Trino's. Its `expressions` are the names of its arguments."""

    arg_types = _arguments("expressions", "this")


class TypeName(exp.Expression):
    """`this` is a keyword phrase, or a name that is looked up; `suffix` holds modifiers and array bounds."""

    arg_types = _arguments("this", "qualifier", "suffix")


class TypedLiteral(exp.Expression):
    arg_types = _arguments("to", "this", "suffix")


class Sorting(exp.Expression):
    arg_types = _arguments("this", "suffix")


class Query(exp.Expression):
    """A body (`exp.Select`, `exp.Values`, `exp.Subquery`, Compound, Reshape or Profile) with the clauses around it."""

    arg_types = _arguments("with_", "this", "order", "limit")


class Compound(exp.Expression):
    """Bodies, with the keywords of a set operation between each two."""

    arg_types = _arguments("expressions")


class Reshape(exp.Expression):
    """DuckDB's PIVOT or UNPIVOT statement."""

    arg_types = _arguments("verb", "this", "suffix")


class Profile(exp.Expression):
    """DuckDB's DESCRIBE or SUMMARIZE of a query."""

    arg_types = _arguments("verb", "this")


class Source(exp.Expression):
    """An item of FROM: an `exp.Table`, an `exp.Subquery`, a function, or Joined in an `exp.Paren`."""

    arg_types = _arguments("lateral", "this", "alias", "sample", "pivots")


class Joined(exp.Expression):
    arg_types = _arguments("this", "joins")


class Insert(exp.Expression):
    """As the action of a MERGE it has no `into`, and nor has an Update there or in a Conflict."""

    arg_types = _arguments(
        "manner", "into", "by_name", "columns", "overriding", "defaults", "this", "conflict", "returning"
    )


class Conflict(exp.Expression):
    arg_types = _arguments("constraint", "keys", "predicate", "this")


class Update(exp.Expression):
    arg_types = _arguments("into", "expressions", "from_", "where", "returning")


class Assignment(exp.Expression):
    """To one column or a `part` of it, or from a subquery to `several`."""

    arg_types = _arguments("column", "part", "several", "this")


class Delete(exp.Expression):
    arg_types = _arguments("into", "from_", "where", "returning")


class Merge(exp.Expression):
    arg_types = _arguments("into", "from_", "on", "expressions", "returning")


class When(exp.Expression):
    arg_types = _arguments("kind", "condition", "this")


class Using(exp.From):
    """FROM, as DELETE and MERGE spell it."""


def words(text: str) -> exp.Var:
    return exp.Var(this=text)


def phrase(*parts: exp.Expr | str | None) -> Phrase:
    return Phrase(expressions=[words(part) if isinstance(part, str) else part for part in parts if part])


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def is_words(node: exp.Expr, *texts: str) -> bool:
    return isinstance(node, exp.Var | Symbol) and node.this in texts


def catalog_call(function: str, *arguments: exp.Expr) -> Call:
    """Govern's own call of one of PostgreSQL's functions, which the allow-list is not asked about."""
    return Call(this=name(function), qualifier=[name("pg_catalog")], expressions=list(arguments), builtin=True)


def is_method(call: Call) -> bool:
    return isinstance(call.parent, exp.Dot) and call.arg_key == "expression"


def is_grouping_set(item: exp.Expr) -> bool:
    return isinstance(item, Phrase) and is_words(item.expressions[0], "ROLLUP", "CUBE", "GROUPING SETS")


def unwrapped(node: exp.Expr) -> exp.Expr:
    """Without the parentheses around it."""
    while isinstance(node, exp.Tuple) and len(node.expressions) == 1:
        node = node.expressions[0]
    return node
