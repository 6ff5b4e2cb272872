"""The rules for whole queries."""

from __future__ import annotations

from sqlglot import exp

from proxy.sql.grammar import trino
from proxy.sql.grammar.calls import bare_list
from proxy.sql.grammar.nodes import Compound, Joined, Phrase, Profile, Query, Reshape, Source, phrase, words
from proxy.sql.grammar.sources import SourceRules

ROW_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE")
_AFTER_SELECT_LIST = frozenset(
    {")", "FROM", "INTO", "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR"}
    | {"UNION", "INTERSECT", "EXCEPT"}
)
# PostgreSQL takes any other keyword for a column's label even without AS.
_LABELS_THAT_NEED_AS = _AFTER_SELECT_LIST | frozenset(
    {"ARRAY", "AS", "CHAR", "CHARACTER", "CREATE", "DAY", "FILTER", "GRANT", "HOUR", "MINUTE", "MONTH", "ON", "OVER"}
    | {"PRECISION", "RETURNING", "SECOND", "TO", "VARYING", "WITH", "WITHIN", "WITHOUT", "YEAR"}
)
_RESHAPES = ("PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER")


class QueryParser(SourceRules):
    def query(self) -> Query:
        with self.nested():
            result = Query(with_=self._with(), this=self._body(), order=self.order(), limit=self._limit())
        if self.word() == "FOR" and self.word(1) in ("UPDATE", "SHARE", "NO", "KEY"):
            raise self.unsupported("Locking rows", "Use UPDATE with RETURNING, or a higher isolation level.")
        self.take("FOR READ ONLY")
        return result

    def _with(self) -> exp.With | None:
        if not self.take("WITH"):
            return None
        if self.engine.is_trino and self.word() in ("FUNCTION", "SESSION") and self.word(1) not in ("AS", "("):
            raise self.unsupported(f"WITH {self.word()}")
        recursive = self.word(1) not in ("AS", "(") and self.take("RECURSIVE")
        return exp.With(recursive=bool(recursive), expressions=self.listed(self._cte))

    def _cte(self) -> exp.CTE:
        alias = exp.TableAlias(this=self.name(), columns=self.enclosed(self.name) if self.word() == "(" else [])
        key = self.take("USING KEY") and phrase("USING KEY", self.parenthesized(self.aliased))
        opening = phrase(key, self.expect("AS"), self.take("MATERIALIZED", "NOT MATERIALIZED"))
        return exp.CTE(alias=alias, materialized=opening, this=self.subquery(), suffix=self._search_and_cycle())

    def _search_and_cycle(self) -> list[exp.Expr]:
        clauses: list[exp.Expr] = []
        if order := self.take("SEARCH DEPTH FIRST BY", "SEARCH BREADTH FIRST BY"):
            clauses.append(phrase(order, bare_list(self.listed(self.name)), self.expect("SET"), self.name()))
        if self.take("CYCLE"):
            head = phrase("CYCLE", bare_list(self.listed(self.name)), self.expect("SET"), self.name())
            marks = self.take("TO") and phrase("TO", self.operand(), self.expect("DEFAULT"), self.operand())
            clauses.append(phrase(head, marks, self.expect("USING"), self.name()))
        return clauses

    def _body(self) -> exp.Expr:
        parts = [self._term()]
        while operation := self.take("UNION", "INTERSECT", "EXCEPT"):
            manner = (self.take("ALL", "DISTINCT"), self.take("BY NAME"))
            parts += [words(" ".join([operation, *filter(None, manner)])), self._term()]
        return Compound(expressions=parts) if len(parts) > 1 else parts[0]

    def _term(self) -> exp.Expr:
        word = self.word()
        if word in ROW_VERBS:
            raise self.unsupported(f"{word} inside another statement", "Run the two in one transaction.")
        if word == "(":
            return self.subquery()
        if word == "VALUES":
            return self.values()
        if self.take("TABLE"):
            return everything(self.table())
        if self.engine.is_duckdb and word in _RESHAPES:
            return self._reshape()
        if self.engine.is_duckdb and self.take("DESCRIBE", "SUMMARIZE"):
            self.take("TABLE")
            subject = self.query() if self.at_query() or self.word() == "(" else Query(this=everything(self.table()))
            return everything(exp.Subquery(this=Query(this=Profile(verb=word, this=subject))))
        return self._select()

    def _select(self) -> exp.Select:
        sources = self._from() if self.engine.is_duckdb else None
        select = exp.Select(expressions=[exp.Star()])
        if not sources or self.word() == "SELECT":
            self.expect("SELECT")
            if self.take("DISTINCT"):
                select.set("distinct", exp.Distinct(on=self.take("ON") and self.parenthesized(self.expr)))
            else:
                self.take("ALL")
            empty = not self.engine.is_trino and (self.done or self.word() in _AFTER_SELECT_LIST)
            select.set("expressions", [] if empty else self.listed(self._projection))
        if self.word() == "INTO":
            raise self.unsupported("SELECT INTO", "Use CREATE TABLE AS.")
        select.set("from_", sources or self._from())
        select.set("where", self._parse_where())
        select.set("group", self._group())
        select.set("having", self._parse_having())
        select.set("windows", self.take("WINDOW") and phrase("WINDOW", bare_list(self.listed(self._named_window))))
        if self.engine.is_duckdb:
            select.set("qualify", self.take("QUALIFY") and phrase("QUALIFY", self.expr()))
            select.set("sample", self.take("USING SAMPLE") and phrase("USING SAMPLE", self.sample()))
        return select

    def _projection(self) -> exp.Expr:
        duckdb = self.engine.is_duckdb
        if duckdb and self.word(1) == ":" and (self.at_name() or self.at_string()):
            alias, _ = self.label_or_string(), self.expect(":")
            return exp.Alias(this=self.expr(), alias=alias)
        this = self.expr()
        if self.engine.is_trino and self.take("AS ("):  # the names of what a star stands for
            self._retreat(self._index - 1)
            return exp.Alias(this=this, alias=self.parenthesized(lambda: self.canonical(self.name())))
        if self.engine.is_postgres:
            bare = self.at_label() and self.word() not in _LABELS_THAT_NEED_AS
        else:
            bare = self.at_name(unless=self.engine.clause_words)
        return exp.Alias(this=this, alias=self.label_or_string()) if self.take("AS") or bare else this

    def _from(self) -> exp.From | None:
        return exp.From(expressions=self.listed(self.joined)) if self.take("FROM") else None

    def _group(self) -> exp.Group | None:
        if not self.take("GROUP BY"):
            return None
        if self.engine.is_duckdb and self.take("ALL"):
            return exp.Group(expressions=[words("ALL")])
        return exp.Group(all=self.take("ALL", "DISTINCT"), expressions=self.listed(self._grouping))

    def _grouping(self) -> exp.Expr:
        if self.take("( )"):
            return words("()")
        if self.word() in ("ROLLUP", "CUBE") and self.word(1) == "(":
            return phrase(self.take("ROLLUP", "CUBE"), self.parenthesized(self.expr))
        if self.take("GROUPING SETS"):
            with self.nested():
                return phrase("GROUPING SETS", self.parenthesized(self._grouping))
        return self.expr()

    def _named_window(self) -> exp.Expr:
        return phrase(self.window_name(), self.expect("AS"), self.window())

    def _limit(self) -> exp.Expr | None:
        clauses: list[Phrase] = []
        while clause := self.take("LIMIT", "OFFSET", "FETCH FIRST", "FETCH NEXT"):
            if clause == "LIMIT":
                clauses.append(phrase(clause, self.take("ALL") or self._row_count()))
            elif clause == "OFFSET":
                clauses.append(phrase(clause, self.expr(), self.take("ROWS", "ROW")))
            else:
                count = None if self.word() in ("ROW", "ROWS") else self.operand()
                clauses.append(phrase(clause, count, self.expect("ROWS", "ROW"), self.expect("ONLY", "WITH TIES")))
        parts = [part for each in clauses for part in each.expressions]
        return phrase(*(trino.paging(clauses) if self.engine.is_trino else parts)) if clauses else None

    def _row_count(self) -> exp.Expr:
        if self.engine.is_duckdb and self.word(1) == "%" and not self.at_literal(2):
            return phrase(self.constant(), self.expect("%"))
        count = self.expr()
        return phrase(count, "PERCENT") if self.take("PERCENT") else count

    def _reshape(self) -> Reshape:
        verb, source = self.expect(*_RESHAPES), self.joined()
        clauses: list[exp.Expr | str | None] = []
        if self.take("ON"):
            clauses += ["ON", bare_list(self.listed(self.pivot_column))]
        if self.take("INTO NAME"):
            clauses += ["INTO NAME", self.label_or_string(), self.expect("VALUES", "VALUE")]
            clauses.append(bare_list(self.listed(self.label_or_string)))
        if self.take("USING"):
            clauses += ["USING", bare_list(self.listed(self.aliased))]
        if self.take("GROUP BY"):
            clauses += ["GROUP BY", bare_list(self.listed(self.expr))]
        return Reshape(verb=verb, this=source, suffix=phrase(*clauses))


def everything(relation: exp.Expr) -> exp.Select:
    return exp.Select(expressions=[exp.Star()], from_=exp.From(expressions=[Joined(this=Source(this=relation))]))
