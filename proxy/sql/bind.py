"""Walks a query as its engine would, binds every name, and points each table reference at a scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from proxy.catalog import Kind
from proxy.errors import DUPLICATE_ALIAS, Refusal
from proxy.sql import relations
from proxy.sql.grammar.calls import bare_list
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.nodes import Call, Compound, Joined, Phrase, Profile, Query, Reshape, Source, name, phrase
from proxy.sql.grouping import widen_group_by
from proxy.sql.references import References
from proxy.sql.safety import Prover
from proxy.sql.scope import Cte, Output, Relation, Scope
from proxy.sql.tables import Reading, Tables
from proxy.sql.trino.types import common
from proxy.sql.typed import Typed


class Binder:
    def __init__(self, tables: Tables, reading: Reading, literals: Literals, prover: Prover) -> None:
        self._tables, self._reading, self._literals, self._prover = tables, reading, literals, prover
        self._dialect = tables.context.dialect
        self.references = References(
            tables.context,
            literals,
            reading.search_path,
            reading.is_policy,
            self.query,
            lookups=None if reading.is_policy or self._dialect.is_trino else tables.lookups,
            is_in_view=reading.views > 0,
        )

    def query(self, query: Query, outer: Scope | None, defines: Cte | None = None) -> Relation:
        scope = Scope(outer)
        if with_ := query.args.get("with_"):
            self._with(with_, scope)
        trailing = [clause for clause in (query.args.get("order"), query.args.get("limit")) if clause]
        result = self._body(query.this, scope, trailing, defines)
        return relations.sealed(result) if query.args.get("limit") else result

    def _with(self, with_: exp.With, scope: Scope) -> None:
        recursive = with_.args.get("recursive")
        ctes = [
            Cte(self._tables.new_name(node.alias), self._dialect.key(node.alias), node.args["alias"])
            for node in with_.expressions
        ]
        if len({cte.key for cte in ctes}) < len(ctes):
            raise Refusal(DUPLICATE_ALIAS, "a WITH query's name is specified more than once")
        if recursive and self._dialect.is_postgres:
            scope.ctes.update({cte.key: cte for cte in ctes})
        for node, cte in zip(with_.expressions, ctes, strict=True):
            body = self.query(node.this.this, scope, cte if recursive else None)
            for clause in [node.args["materialized"], *node.args["suffix"]]:
                self.references.bind(clause, Scope(scope))
            cte.relation = relations.sealed(relations.renamed(body, cte.alias, self._dialect))
            is_keyed = isinstance(node.args["materialized"].expressions[0], Phrase)  # USING KEY can replace columns
            cte.relation.complete &= not (node.args["suffix"] or is_keyed)
            scope.ctes[cte.key] = cte
            cte.alias.set("this", name(cte.name))

    def _body(self, body: exp.Expr, scope: Scope, trailing: Sequence[exp.Expr], defines: Cte | None) -> Relation:
        if isinstance(body, exp.Select):
            return self._select(body, scope, trailing)
        inner = Scope(scope)
        if isinstance(body, exp.Subquery):
            result = self.query(body.this, scope, defines)
        elif isinstance(body, Compound):
            result = self._compound(body, scope, defines)
        elif isinstance(body, Reshape):
            inner.star = self._joined(body.this, inner)
            self._bind_join_conditions([body.this], inner)
            self.references.expand(exp.Star(), inner)
            self.references.bind(body.args["suffix"], inner)
            result = Relation([], complete=False)
        elif isinstance(body, Profile):
            self.query(body.this, scope)
            result = Relation([], complete=False)
        elif self._dialect.is_trino:  # its VALUES names no column, and spreads a lone row over several
            self.references.bind(body, inner)
            width = len(body.expressions[0].expressions)
            result = Relation([Output(None, self._type_of_values(body, at)) for at in range(width)])
            result.complete = width > 1 or result.outputs[0].typed is not None
        else:
            self.references.bind(body, inner)
            first = 0 if self._dialect.is_duckdb else 1
            prefix = "col" if self._dialect.is_duckdb else "column"
            width = len(body.expressions[0].expressions)
            result = Relation([Output(f"{prefix}{first + at}") for at in range(width)], not body.find(exp.Star))
        after = Scope(scope, relations=[result], star=result)
        for clause in trailing:
            self.references.bind(clause, after)
        return result

    def _type_of_values(self, values: exp.Expr, place: int) -> Typed | None:
        cells = (cell for row in values.expressions for cell in row.expressions[place : place + 1])
        typed = common([*map(self._prover.type_of, cells)])
        return typed if typed and typed.kind is not Kind.OTHER else None

    def _compound(self, compound: Compound, scope: Scope, defines: Cte | None) -> Relation:
        terms = compound.expressions[::2]
        branches: list[Relation] = []
        recurses = not self._dialect.is_duckdb or any("UNION" in each.name for each in compound.expressions[1::2])
        for term in terms:
            if defines and recurses and term is terms[-1]:  # only the last term can refer to the whole
                seed = Relation([Output(output.name) for output in branches[0].outputs], complete=False)
                defines.relation = relations.renamed(seed, defines.alias, self._dialect)
                scope = Scope(scope, ctes={defines.key: defines})
            branches.append(self._body(term, scope, (), None))
        by_name = any("BY NAME" in operation.name for operation in compound.expressions[1::2])
        result, compound.meta["fallible"] = relations.united(branches, by_name=by_name)
        return result

    def _select(self, select: exp.Select, outer: Scope, trailing: Sequence[exp.Expr]) -> Relation:
        scope, bind = Scope(outer), self.references.bind
        sources = select.args["from_"].expressions if select.args.get("from_") else []
        parts = [self._joined(source, scope) for source in sources]
        scope.star = Relation([each for part in parts for each in part.outputs], all(part.complete for part in parts))
        if self._dialect.is_duckdb:
            scope.aliases = {self._dialect.key(each.alias) for each in select.expressions if _hides_a_column(each)}
        self._bind_join_conditions(sources, scope)
        bind(select.args.get("where"), scope)
        bind(select.args.get("group"), scope)
        scope.ungrouped = []
        result = self._projections(select, scope)
        for key in ("distinct", "having", "windows", "qualify"):
            bind(select.args.get(key), scope)
        if self._dialect.is_trino:  # its ORDER BY prefers the select list's names, inside expressions too
            scope.aliases = {output.name for output in result.outputs if output.name}
        for clause in trailing:
            bind(clause, scope)
        if select.args.get("group") and self._dialect.is_postgres:
            widen_group_by(select, scope, result, self._literals)
        result.outputs = [replace(output, origin=None) for output in result.outputs]
        return result if _keeps_rows_apart(select, trailing) else relations.sealed(result)

    def _projections(self, select: exp.Select, scope: Scope) -> Relation:
        result = Relation([])
        widths = select.meta["widths"] = list[int | None]()  # how many columns each item stands for, if that is known
        for index, projection in enumerate(select.expressions):
            if isinstance(projection, exp.Star | exp.Column) and projection.is_star:
                expanded = self.references.expand(projection, scope) or Relation([], complete=False)
                projection.meta["expanded"] = expanded
                result.outputs += expanded.outputs
                # Unless `t` is in plain sight, `t.*` may mean a struct's fields or an outer table's columns.
                is_seen = expanded in (scope.star, *scope.relations) and not expanded.hidden
                complete = expanded.complete and is_seen and not projection.args.get("db")
                result.complete &= complete
                widths.append(len(expanded.outputs) if complete else None)
                continue
            self.references.bind(projection, scope)
            output = relations.projected(select.expressions[index], self._prover)
            result.outputs += [output] if output else []
            result.complete &= output is not None
            widths.append(1 if output else None)
        return result

    def _bind_join_conditions(self, sources: Sequence[exp.Expr], scope: Scope) -> None:
        for source in sources:
            for node in source.walk(prune=lambda node: isinstance(node, exp.Subquery | Call) or node.arg_key == "on"):
                if node.arg_key == "on":
                    self.references.bind(node, scope)

    def _joined(self, node: Source | Joined, scope: Scope) -> Relation:
        if isinstance(node, Source):
            return self._source(node, scope)
        first = len(scope.relations)
        result = self._joined(node.this, scope)
        joins = node.args.get("joins") or []
        for join in joins:
            right = len(scope.relations)
            result = relations.joined(result, self._joined(join.this, scope), join, self._prover)
            kind, is_pivoted = set(join.text("kind").split()), join.this.args.get("pivots")
            if is_pivoted or kind & {"SEMI", "ANTI"}:  # a pivot may be of the whole join
                start = first if is_pivoted or "RIGHT" in kind else right
                scope.relations[start:] = map(relations.hidden, scope.relations[start:])
                result = relations.hidden(result) if start == first else result
            if self._dialect.is_trino and join.args.get("using"):
                merged = {self._dialect.key(column.name) for column in join.args["using"]}
                scope.relations[first:] = [replace(it, merged=it.merged | merged) for it in scope.relations[first:]]
            scope.merges_blindly |= not result.complete and ("NATURAL" in kind or bool(join.args.get("using")))
            if join.args.get("alias"):
                scope.relations.append(Relation([], complete=False, alias=self._dialect.key(join.text("alias"))))
        if any(map(relations.depends_on_order, joins)):
            scope.relations[first:] = map(relations.sealed, scope.relations[first:])
            return relations.sealed(result)
        return result

    def _source(self, source: Source, scope: Scope) -> Relation:
        first, this = len(scope.relations), source.this
        if isinstance(this, exp.Table):
            result = self._tables.bind(source, scope, self._reading)
        elif isinstance(this, exp.Subquery):
            sees_siblings = source.args.get("lateral") or self._dialect.is_duckdb
            result = self.query(this.this, scope if sees_siblings else scope.parent)
        elif isinstance(this, exp.Paren):
            result = self._joined(this.this, scope)
        else:
            result = self._function(source, scope)
        alias = source.args.get("alias")
        if alias:
            self.references.bind(alias, Scope())
        if alias or isinstance(this, exp.Subquery):
            result = relations.renamed(result, alias, self._dialect)
            result.alias = result.alias or (self._dialect.key(alias.name) if alias and alias.this else None)
        if source.args.get("sample") or (alias and isinstance(this, exp.Paren)):
            scope.relations[first:] = map(relations.sealed, scope.relations[first:])
            result = relations.sealed(result)
        if alias or not isinstance(this, exp.Paren):
            scope.relations[first:] = map(relations.hidden, scope.relations[first:])
            scope.relations.append(result)
        return self._pivoted(source, scope, first, result) if source.args.get("pivots") else result

    def _function(self, source: Source, scope: Scope) -> Relation:
        call = source.this.find(Call)
        function = self._dialect.key(call.name) if call else None
        if self._dialect.is_postgres:
            _spread_unnest(source.this)
        self.references.bind(source.this, scope)
        source.meta["fallible"] = True
        if isinstance(source.this, exp.Subquery) and not source.args.get("alias"):  # a session function's stand-in
            source.set("alias", exp.TableAlias(this=name(function or "")))
        named = source.args.get("alias") and source.args["alias"].this
        return Relation([], complete=False, alias=None if named else function)

    def _pivoted(self, source: Source, scope: Scope, first: int, unpivoted: Relation) -> Relation:
        inner = Scope(scope.parent, relations=scope.relations[first:], star=unpivoted)
        self.references.expand(exp.Star(), inner)
        for pivot in source.args["pivots"]:
            self.references.bind(pivot, inner)
        last = source.args["pivots"][-1].expressions[-1]
        alias = self._dialect.key(last.name) if isinstance(last, exp.TableAlias) else None
        source.meta["fallible"] = True
        scope.relations[first:] = [Relation([], complete=False, alias=alias)]
        return scope.relations[first]


def _spread_unnest(functions: exp.Expr) -> None:
    """PostgreSQL reads unnest(a, b) in FROM as ROWS FROM (unnest(a), unnest(b)), but not once it is qualified."""
    for call in list(functions.walk(prune=lambda node: isinstance(node, Call))):
        if isinstance(call, Call) and call.name == "unnest" and len(call.expressions) > 1:
            if not any(map(call.args.get, ("qualifier", "suffix", "over"))):
                each = bare_list([Call(this=call.this.copy(), expressions=[array]) for array in call.expressions])
                is_listed = isinstance(call.find_ancestor(exp.Tuple, Source), exp.Tuple)
                call.replace(each if is_listed else phrase("ROWS FROM", exp.Tuple(expressions=[each])))


def _hides_a_column(projection: exp.Expr) -> bool:
    is_itself = isinstance(projection.this, exp.Column) and projection.this.name.lower() == projection.alias.lower()
    return isinstance(projection, exp.Alias) and not is_itself


def _keeps_rows_apart(select: exp.Select, trailing: Sequence[exp.Expr]) -> bool:
    """Whether each row of the result depends on one row of FROM alone."""
    if any(select.args.get(clause) for clause in ("distinct", "group", "having", "qualify", "sample")):
        return False
    return not any(call.args.get("over") for part in [*select.expressions, *trailing] for call in part.find_all(Call))
