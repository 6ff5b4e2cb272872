"""Binds the names in expressions: columns, whole rows, functions and types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from sqlglot import exp

from proxy.sql import identity
from proxy.sql.admit import admit_call, admit_field, admit_type
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.expressions import IDENTITY_WORDS, column
from proxy.sql.grammar.nodes import Call, Lambda, Query, TypeName, is_method, name, unwrapped
from proxy.sql.scope import Output, Relation, Scope
from proxy.sql.system import calls
from proxy.sql.system.enums import admit_structure
from proxy.sql.system.serving import Lookups
from proxy.sql.trino.names import bind_column


@dataclass(frozen=True)
class References:
    context: Context
    literals: Literals
    search_path: Sequence[str]
    trusted: bool
    bind_query: Callable[[Query, Scope], Relation]
    _: KW_ONLY
    lookups: Lookups | None = None  # without them, a function that looks objects up is like any other
    is_in_view: bool = False

    def bind(self, root: exp.Expr | None, scope: Scope) -> None:
        pending = [root] if root else []
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Subquery):
                result = self.bind_query(node.this, scope)
                node.meta["typed"] = result.outputs[0].typed if result.complete and len(result.outputs) == 1 else None
            elif stand_in := self._stand_in(node, scope):
                pending.append(stand_in)
            elif isinstance(node, Call):
                self._call(node, scope)
            elif isinstance(node, exp.Column):
                self._column(node, scope)
            elif isinstance(node, Lambda):
                arguments = Relation([Output(self._key(each)) for each in node.expressions])
                self.bind(node.this, Scope(scope, relations=[arguments], star=arguments))
            else:
                self._other(node, scope)
                pending += node.iter_expressions(reverse=True)

    def expand(self, star: exp.Expr, scope: Scope) -> Relation | None:
        """What `*` or `t.*` stands for."""
        if isinstance(star, exp.Star):
            owner, relation = scope, scope.star
        else:
            found = next(scope.called(*self._qualifiers(star)), None)
            if not found:
                if self.context.dialect.is_trino:  # the fields of a row
                    self._trino_column(column([part.copy() for part in star.parts[:-1]]), scope)  # type: ignore[attr-defined]
                return None
            owner, relation = found
            self._requalify(star, relation, owner, scope)
            if relation.merged:
                relation = replace(relation, outputs=[it for it in relation.outputs if it.name not in relation.merged])
        for output in relation.outputs:
            _use(output, star, owner)
        return relation

    def _stand_in(self, node: exp.Expr, scope: Scope) -> exp.Expr | None:
        """Puts it in the node's place."""
        found = None
        if self.lookups and isinstance(node, Call):
            found = calls.for_call(node, self.lookups)
        elif self.lookups and isinstance(node, exp.Cast):
            found = calls.for_cast(node, self.lookups, self.literals)
        elif self.lookups and isinstance(node, exp.Column):
            found = calls.for_column(node, scope, self.lookups)
        return found and node.replace(found)

    def _other(self, node: exp.Expr, scope: Scope) -> None:
        if isinstance(node, TypeName):
            admit_type(node, self.context, self.search_path, trusted=self.trusted, is_stored=self.is_in_view)
            node.meta["standard"] = _is_standard(node)
        elif isinstance(node, exp.Star) and not isinstance(node.parent, Call | exp.Dot):
            self.expand(node, scope)
        elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier) and not self.trusted:
            if not self._is_row_field(node.this, node.expression.name, scope):
                admit_field(node.expression, self.context)

    def _column(self, column: exp.Column, scope: Scope) -> None:
        if isinstance(column.this, exp.Star):
            relation = self.expand(column, scope)
            if relation and relation.scan:
                self._whole_row(column, relation, scope)
            return
        if self.context.dialect.is_trino:
            self._trino_column(column, scope)
            return
        key, (alias, schema) = self._key(column.this), self._qualifiers(column)
        column.meta["typed"] = scope.type_of(key, alias, schema)
        candidates = list(scope.called(alias, schema))
        if alias is not None and not self.trusted and not (candidates and all(r.named(key) for _, r in candidates)):
            admit_field(column.this, self.context)
        if alias is not None and candidates:
            owner, relation = candidates[0]
            self._requalify(column, relation, owner, scope)
            self._found(column, relation.named(key), owner, scope)
        elif alias is not None:  # in DuckDB, a field of a struct or of a table's column
            for part in column.parts:
                self._unqualified(exp.Column(this=name(part.name)), scope)
        else:
            self._unqualified(column, scope)
        # With a qualifier left over, DuckDB may read it as a field of a struct.
        column.meta["certain"] = not column.args.get("db") and scope.is_certain(key, alias, schema)

    def _trino_column(self, column: exp.Column, scope: Scope) -> None:
        if meaning := bind_column(column, scope, self.context):
            for output in meaning.outputs:
                _use(output, column, meaning.owner)
            if len(meaning.outputs) == 1 and not meaning.fields:
                column.meta.update(output=meaning.outputs[0], local=meaning.owner is scope)

    def _unqualified(self, column: exp.Column, scope: Scope) -> None:
        key = self._key(column.this)
        for owner in scope.outwards():
            # While FROM is still being bound, its joins have not been merged into `star` yet.
            outputs = owner.star.named(key) or [each for relation in owner.relations for each in relation.named(key)]
            if outputs:
                self._found(column, outputs, owner, scope)
                return
        if found := next(scope.called(key), None):
            self._whole_row(column, found[1], found[0])
        elif column.parent and self.context.dialect.is_duckdb and key.upper() in IDENTITY_WORDS:
            if all(relation.known for _, relation in scope.called(None)) and key not in scope.aliases:
                column.replace(identity.answer(key, Call(), self.context, self.literals))

    def _found(self, column: exp.Column, outputs: list[Output], owner: Scope, scope: Scope) -> None:
        for output in outputs:
            _use(output, column, owner)
        if len(outputs) == 1:
            column.meta["output"] = outputs[0]
            column.meta["local"] = owner is scope

    def _whole_row(self, node: exp.Expr, relation: Relation, owner: Scope) -> None:
        if relation.scan:
            relation.scan.used |= set(relation.scan.masks)
        if owner.ungrouped is not None:
            owner.ungrouped.append((node, relation))

    def _call(self, call: Call, scope: Scope) -> None:
        function = self.context.dialect.key(call.name)
        qualifier = [lower(part.name) for part in call.args.get("qualifier") or ()]
        if qualifier in ([], ["pg_catalog"]) and not is_method(call) and not call.args.get("builtin"):
            if stand_in := identity.answer(function, call, self.context, self.literals):
                call.replace(stand_in)
                self.bind(stand_in, scope)
                return
        arguments = call.expressions
        if len(arguments) == 1 and not qualifier and not call.args.get("builtin") and self.context.dialect.is_postgres:
            if self._is_row_field(arguments[0], function, scope) and function not in self.context.dialect.functions:
                field = exp.Column(this=call.this, table=arguments[0].parts[0])  # `email(c)` means `c.email`
                self._column(call.replace(field), scope)
                return
        if not (self.trusted or self.is_in_view):
            admit_structure(call, self.context, self.literals)
        admitted = admit_call(call, self.context, self.search_path, trusted=self.trusted)
        call.meta["standard"] = admitted is call and _is_standard(call)
        if admitted is not call:
            self.bind(admitted.this, scope)
        if function == "columns" and self.context.dialect.is_duckdb:
            self.expand(exp.Star(), scope)
        gathering = scope.ungrouped
        call.meta["aggregate"] = function in self.context.catalog.aggregates and not call.args.get("over")
        if call.meta["aggregate"]:
            scope.ungrouped = None
        for part in [*call.expressions, *(call.args.get("suffix") or ()), call.args.get("over")]:
            self.bind(part, scope)
        scope.ungrouped = gathering

    def _is_row_field(self, row: exp.Expr, field: str, scope: Scope) -> bool:
        """Whether `row` is certainly a relation's whole row, which has that column."""
        row = unwrapped(row)
        if not isinstance(row, exp.Column) or len(row.parts) != (2 if row.is_star else 1):
            return False
        alias = self._key(row.parts[0])
        if not row.is_star and any(each.named(alias) or not each.known for _, each in scope.called(None)):
            return False
        relations = [relation for _, relation in scope.called(alias)]
        return bool(relations) and all(relation.named(field) for relation in relations)

    def _qualifiers(self, column: exp.Expr) -> tuple[str | None, str | None]:
        table, schema = (column.args.get(part) for part in ("table", "db"))
        if schema and self.context.dialect.is_duckdb and self.context.is_database(schema.name):
            schema = None
        return table and self._key(table), schema and self._key(schema)

    def _requalify(self, column: exp.Expr, relation: Relation, owner: Scope, scope: Scope) -> None:
        """The table is a common table expression now, which has no schema."""
        if column.args.get("db") and relation.reference:
            scope.check_reach(column, None if column.is_star else self._key(column.this), owner, relation)
            column.set("table", name(relation.reference))
            column.set("db", None)
            column.set("catalog", None)

    def _key(self, identifier: exp.Expr) -> str:
        return self.context.dialect.key(identifier.name)


def _use(output: Output, node: exp.Expr, owner: Scope) -> None:
    if output.origin:
        scan, column = output.origin
        scan.used.add(column.name)
        if owner.ungrouped is not None:
            owner.ungrouped.append((node, output))


def _is_standard(node: exp.Expr) -> bool:
    """Whether an admitted function or type is the engine's own rather than the database's."""
    return [part.name for part in node.args.get("qualifier") or ()] in ([], ["pg_catalog"], ["main"])
