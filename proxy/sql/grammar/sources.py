"""The rules for what stands in FROM: tables, subqueries, functions, joins, samples and pivots."""

from __future__ import annotations

from abc import ABC

from sqlglot import exp

from proxy.errors import INSUFFICIENT_PRIVILEGE, Refusal
from proxy.sql.grammar.calls import CallRules, bare_list
from proxy.sql.grammar.nodes import Call, Joined, Query, Source, phrase, words

_JOIN_WORDS = ("NATURAL", "ASOF", "POSITIONAL", "CROSS", "INNER", "LEFT", "RIGHT", "FULL", "OUTER", "SEMI", "ANTI")
_SAMPLERS = ("BERNOULLI", "SYSTEM", "RESERVOIR")


class SourceRules(CallRules, ABC):
    def joined(self) -> Joined:
        with self.nested():
            return self._joins_after(self.source())

    def source(self) -> Source:
        alias = self._prefix_alias()
        result = Source(lateral=self.take("LATERAL"), this=self._relation())
        self._moment(result.this)
        result.set("alias", alias or self.table_alias())
        self._moment(result.this)
        if self.engine.is_trino and self.word() == "MATCH_RECOGNIZE":
            raise self.unsupported("MATCH_RECOGNIZE", "Use window functions.")
        if self.take("TABLESAMPLE"):
            result.set("sample", phrase("TABLESAMPLE", self.sample()))
        while self.engine.is_duckdb and self.word() in ("PIVOT", "UNPIVOT"):
            result.append("pivots", self._pivot())
        return result

    def table(self) -> exp.Table:
        if self.at_string():
            message = "files cannot be read through Govern"
            raise Refusal(INSUFFICIENT_PRIVILEGE, message, hint="Name a table instead.", offset=self._curr.start)
        only = self.engine.is_postgres and self.take("ONLY")
        wrapped = only and self.take("(")
        names = self._names()
        if wrapped:
            self.expect(")")
        elif not only and self.engine.is_postgres:
            self.take("*")
        return exp.Table(only=bool(only), **dict(zip(("this", "db", "catalog"), reversed(names), strict=False)))

    def table_alias(self) -> exp.TableAlias | None:
        explicit = self.take("AS")
        if not explicit and not self.at_name(unless=self.engine.clause_words):
            return None
        name = None if self.word() == "(" else self.label_or_string()
        columns = self.enclosed(self._column_alias) if self.word() == "(" else []
        return exp.TableAlias(this=name, columns=columns)

    def values(self) -> exp.Values:
        self.expect("VALUES")
        if self.engine.is_trino:  # a row of one column needs no parentheses
            rows = [it if isinstance(it, exp.Tuple) else exp.Tuple(expressions=[it]) for it in self.listed(self.expr)]
            return exp.Values(expressions=rows)
        rows = [self.parenthesized(self.expr)]
        while self.word() == "," and self.word(1) == "(":
            self._advance()
            rows.append(self.parenthesized(self.expr))
        if self.engine.is_duckdb and (self.word(1) == ")" or not self.token(1)):
            self.take(",")
        return exp.Values(expressions=rows)

    def sample(self) -> exp.Expr:
        """Its numbers are literals, since the clause may be moved next to the raw table."""

        def amount() -> exp.Expr:
            return phrase(self.constant(), self.take("%", "PERCENT", "ROWS"))

        def method() -> exp.Expr:
            return self.constant() if self.at_literal() else words(self.expect(*_SAMPLERS))

        if self.at_literal():
            size = phrase(amount(), self.parenthesized(method) if self.word() == "(" else None)
        else:
            size = phrase(self.take(*_SAMPLERS), self.parenthesized(amount))
        return phrase(size, self.take("REPEATABLE") and phrase("REPEATABLE", self.parenthesized(self.constant)))

    def aliased(self) -> exp.Expr:
        """An item of a PIVOT or UNPIVOT clause."""
        this = self.expr()
        if self.take("AS") or self.at_name():
            return phrase(this, "AS", self.label_or_string())
        return this

    def pivot_column(self) -> exp.Expr:
        """A column to pivot on, with the values to spread if they are given."""
        start = self._index
        this = self.operand()
        if not self.take("IN"):
            self._retreat(start)
            return self.aliased()
        return phrase(this, "IN", self.subquery() if self.at_subquery() else self.parenthesized(self.aliased))

    def _moment(self, relation: exp.Expr) -> None:
        """Time travel, which is taken on either side of the alias."""
        start = self._curr
        if self.engine.is_trino and self.word() == "FOR" and self.word(1) in ("VERSION", "TIMESTAMP"):
            raise self.unsupported("Time travel on Trino", "An old version may hold what today's tags do not cover.")
        may_travel = self.engine.is_duckdb and isinstance(relation, exp.Table) and not relation.args.get("when")
        if may_travel and self.take("AT ("):
            unit = self.expect("VERSION", "TIMESTAMP")
            self.expect("=>")
            relation.set("when", self.placed(phrase(unit, self.expr()), start))
            self.expect(")")

    def _joins_after(self, first: Source) -> Joined:
        result = Joined(this=first, joins=[])
        while kind := self._join_kind():
            right: Source | Joined = self.source()
            if kind.split()[0] in ("NATURAL", "CROSS", "POSITIONAL"):
                result.append("joins", exp.Join(this=right, kind=kind))
                continue
            if self.word() not in ("ON", "USING"):
                with self.nested():
                    right = self._joins_after(right)  # type: ignore[arg-type]
            join = exp.Join(this=right, kind=kind)
            if self.expect("ON", "USING") == "ON":
                join.set("on", self.expr())
            else:
                join.set("using", self.enclosed(self.name))
                join.set("alias", self.take("AS") and self.name())
            result.append("joins", join)
        return result

    def _join_kind(self) -> str | None:
        length = 0
        while self.word(length) in _JOIN_WORDS:
            length += 1
        if self.word(length) != "JOIN":
            return None
        kind = " ".join(self.word(ahead) for ahead in range(length + 1))
        self._advance(length + 1)
        return kind

    def _prefix_alias(self) -> exp.TableAlias | None:
        if not (self.engine.is_duckdb and self.at_name() and self.word(1) == ":"):
            return None
        alias = exp.TableAlias(this=self.name())
        self._advance()
        return alias

    def _relation(self) -> exp.Expr:
        if self.at_subquery():
            return self.subquery()
        if self.take("("):
            group = exp.Paren(this=self.joined())
            self.expect(")")
            return group
        if self.engine.is_duckdb and self.word() == "VALUES" and self.word(1) == "(":
            return exp.Subquery(this=Query(this=self.values()))
        if self.engine.is_trino and self.word() in ("TABLE", "JSON_TABLE") and self.word(1) == "(":
            raise self.unsupported("A table function", "Use UNNEST, as in UNNEST(sequence(1, 10)).")
        if self.take("ROWS FROM"):
            return self._counted(phrase("ROWS FROM", self.parenthesized(self._defined_call)))
        if self._at_call():
            return self._counted(self._function())
        return self.table()

    def _at_call(self) -> bool:
        ahead = 0
        while self.at_label(ahead) and self.word(ahead + 1) == ".":
            ahead += 2
        return self.at_label(ahead) and self.word(ahead + 1) == "(" and self.word() not in self.engine.reserved

    def _function(self) -> Call:
        return self.call([self.label()] if self.word(1) == "(" else self._names())

    def _defined_call(self) -> exp.Expr:
        return phrase(self._function(), self.take("AS") and phrase("AS", self.parenthesized(self.member)))

    def _counted(self, function: exp.Expr) -> exp.Expr:
        return phrase(function, "WITH ORDINALITY") if self.take("WITH ORDINALITY") else function

    def _names(self) -> list[exp.Identifier]:
        names = [self.name()]
        while len(names) < 3 and self.take("."):
            names.append(self.label())
        return names

    def _column_alias(self) -> exp.Expr:
        name = self.label_or_string()
        return name if self.word() in (",", ")") else phrase(name, self.type_name())

    def _pivot(self) -> exp.Expr:
        verb = phrase(self.expect("PIVOT", "UNPIVOT"), self.take("INCLUDE NULLS", "EXCLUDE NULLS"))
        self.expect("(")
        parts: list[exp.Expr | str] = [bare_list(self.listed(self.aliased)), self.expect("FOR")]
        while self.word() not in (")", "GROUP"):
            parts.append(self.pivot_column())
        if self.take("GROUP BY"):
            parts += ["GROUP BY", bare_list(self.listed(self.expr))]
        self.expect(")")
        return phrase(verb, exp.Tuple(expressions=[phrase(*parts)]), self.table_alias())
