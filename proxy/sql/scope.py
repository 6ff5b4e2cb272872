"""What names stand for, once they are bound."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Self

from sqlglot import exp

from proxy.access import Mask, Protected, TableAccess
from proxy.catalog import Column, Table
from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.reads import Condition
from proxy.sql.grammar.nodes import Query
from proxy.sql.typed import Typed


class _Binding:
    """Nodes point at bindings. A copy of a node must point at the same ones."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(eq=False)
class Scan:
    """One reference to a table or a view. It becomes a common table expression that applies the policy."""

    table: Table
    access: TableAccess
    name: str
    masks: dict[str, Mask]  # of the columns that it yields, in order
    definition: Query | None = None  # a view's, bound
    only: bool = False
    is_target: bool = False  # of a write, which reads it in place
    sample: exp.Expr | None = None
    used: set[str] = field(default_factory=set)
    early: list[exp.Expr] = field(default_factory=list)  # copies of the caller's conditions, for inside the fence
    view: str | None = None  # in a lake, the view that the engine makes of the table for this scan
    moment: exp.Expr | None = None  # what stands in its AT (...)
    conditions: list[Condition] = field(default_factory=list)  # by which the engine may skip files


@dataclass(frozen=True, eq=False)
class Output(_Binding):
    """A column of a relation."""

    name: str | None  # None where the engine will make one up
    typed: Typed | None = None  # None where reading it may fail, or its type is not known
    origin: tuple[Scan, Column] | None = None  # the scan's column that it is, with no query in between
    raw: tuple[Scan, Column] | None = None  # an unmasked column on which a condition on this one may be tested early
    mask: Mask | None = None  # that it has passed through, and nothing else
    protected: tuple[Protected, ...] = ()  # the protected columns, all bound alike, that it is under that mask


@dataclass(eq=False)
class Relation(_Binding):
    outputs: list[Output]
    complete: bool = True  # if not, there may be other columns, and the positions of these mean nothing
    alias: str | None = None
    schema: str | None = None  # of a table that goes by its own name
    reference: str | None = None  # its alias in the rewritten statement
    scan: Scan | None = None
    hidden: bool = False  # outside its join, where the engine takes its name for something else
    merged: frozenset[str] = frozenset()  # the columns that Trino takes from it, once a join has them in USING

    @property
    def known(self) -> bool:
        return self.complete and all(output.name is not None for output in self.outputs)

    def named(self, name: str) -> list[Output]:
        return [output for output in self.outputs if output.name == name]

    def may_shadow(self, name: str) -> bool:
        """Of two columns with one name DuckDB takes the first, and a name that it makes up could be any."""
        before = takewhile(lambda output: output.name != name, self.outputs)
        return not self.complete or any(output.name is None for output in before)


@dataclass(eq=False)
class Scope:
    """One SELECT's FROM. All names in it are keys, as `Dialect.key` gives them."""

    parent: Scope | None = None
    ctes: dict[str, Cte] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)
    star: Relation = field(default_factory=lambda: Relation([]))
    aliases: set[str] = field(default_factory=set)  # of the select list, where they can hide a column
    merges_blindly: bool = False  # whether a join merges columns that are not known; DuckDB prefers those
    # While this is a list, it gathers the references that a GROUP BY would have to cover.
    ungrouped: list[tuple[exp.Expr, Output | Relation]] | None = None

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def cte(self, name: str) -> Cte | None:
        return next((scope.ctes[name] for scope in self.outwards() if name in scope.ctes), None)

    def called(self, alias: str | None, schema: str | None = None) -> Iterator[tuple[Scope, Relation]]:
        """Every relation that could be meant, nearest first; with no alias, all of them."""
        for scope in self.outwards():
            for relation in scope.relations:
                if alias in (None, relation.alias) and schema in (None, relation.schema):
                    yield scope, relation

    def check_reach(self, column: exp.Expr, name: str | None, owner: Scope, relation: Relation) -> None:
        """Of a column that is about to lose its schema, and so must not come to mean another relation's."""
        nearer = takewhile(lambda found: found[0] is not owner, self.called(relation.alias))
        if any(name is None or each.named(name) or not each.known for _, each in nearer):
            message = f'table "{relation.schema}.{relation.alias}" is hidden here by a nearer one of that name'
            hint = "Give one of the two another alias."
            raise Refusal(NOT_SUPPORTED, message, hint=hint, offset=column.args["db"].meta.get("start"))

    def type_of(self, name: str, alias: str | None, schema: str | None) -> Typed | None:
        """The type that all candidates agree on, so that it holds whichever of them the engine picks."""
        types: set[Typed | None] = set()
        for scope, relation in self.called(alias, schema):
            types |= {output.typed for output in relation.named(name)}
            if not relation.known or (alias is None and name in scope.aliases):
                return None
        return types.pop() if len(types) == 1 else None

    def is_certain(self, name: str, alias: str | None, schema: str | None) -> bool:
        """Whether the engine takes the name for the column of this FROM that has it, or else fails."""
        own = [relation for scope, relation in self.called(alias, schema) if scope is self]
        if (len(own) > 1) if alias else (name in self.aliases or self.merges_blindly):
            return False
        return not any(relation.may_shadow(name) for relation in own if relation.named(name))


@dataclass(eq=False)
class Cte:
    """A caller's common table expression. It is renamed, so that no table can be reached under its name."""

    name: str
    key: str  # the caller's name for it
    alias: exp.TableAlias
    relation: Relation = field(default_factory=lambda: Relation([], complete=False))
