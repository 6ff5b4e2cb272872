"""The rules for expressions. AND and OR are sqlglot's; what lies between them is kept as a flat Phrase."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from proxy.errors import UNDEFINED_PARAMETER, Refusal
from proxy.sql.grammar import trino
from proxy.sql.grammar.nodes import Call, Constant, Enclosed, Phrase, Query, Symbol, TypedLiteral, phrase, words
from proxy.sql.grammar.types import TypeRules, is_interval
from proxy.sql.shape import LiteralKind

_QUERY_STARTS = frozenset({"SELECT", "WITH", "VALUES", "TABLE"})
_DUCKDB_QUERY_STARTS = (
    _QUERY_STARTS | {"FROM", "PIVOT", "UNPIVOT", "PIVOT_WIDER", "PIVOT_LONGER"} | {"DESCRIBE", "SUMMARIZE"}
)
_QUERY_CONTINUATIONS = frozenset({")", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR"})

_NEGATABLE = ("IN", "LIKE", "ILIKE", "SIMILAR TO", "GLOB", "BETWEEN SYMMETRIC", "BETWEEN ASYMMETRIC", "BETWEEN")
_INFIX = (
    *_NEGATABLE,
    *(f"NOT {word}" for word in _NEGATABLE),
    *("IS DISTINCT FROM", "IS NOT DISTINCT FROM", "ESCAPE", "AT TIME ZONE", "OVERLAPS"),
)
_TESTS = (
    *("NULL", "TRUE", "FALSE", "UNKNOWN", "DOCUMENT", "NORMALIZED"),
    *(f"{form} NORMALIZED" for form in ("NFC", "NFD", "NFKC", "NFKD")),
    *("JSON VALUE", "JSON SCALAR", "JSON ARRAY", "JSON OBJECT", "JSON"),
)
_POSTFIX = (*(f"IS {no}{test}" for no in ("", "NOT ") for test in _TESTS), "ISNULL", "NOTNULL", "NOT NULL", "AT LOCAL")
_CONNECTING_WORDS = frozenset(choice.split()[0] for choice in _INFIX + _POSTFIX)
_CLOCK = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP")
_HEX_BYTES = re.compile(r"\\x((?:[0-9a-fA-F]{2})*)")
IDENTITY_WORDS = ("CURRENT_USER", "SESSION_USER", "CURRENT_ROLE", "USER", "CURRENT_CATALOG", "CURRENT_SCHEMA")


class ExpressionRules(TypeRules, ABC):
    placeholders = False  # whether `:name` is an operand, as it is in a policy

    @abstractmethod
    def query(self) -> Query: ...

    @abstractmethod
    def call(self, names: list[exp.Identifier]) -> Call: ...

    def expr(self) -> exp.Expr:
        return self._parse_disjunction() or self.fail()

    def _parse_equality(self, parse_is: bool = True) -> exp.Expr:
        parts = self._prefixed()
        open_betweens = 0
        while True:
            if (operator := self._operator()) is not None:
                parts.append(operator)
            elif open_betweens and self.take("AND"):
                open_betweens -= 1
                parts.append(words("AND"))
            elif self.engine.is_duckdb and self.take("COLLATE PG_CATALOG . DEFAULT"):  # psql's; DuckDB lacks the name
                continue
            elif self.take("COLLATE"):
                parts += [words("COLLATE"), self._collation()]
                continue
            elif self.word() not in _CONNECTING_WORDS:
                break
            elif postfix := self.take(*_POSTFIX):
                parts.append(words(postfix))
                continue
            elif infix := self.take(*_INFIX):
                open_betweens += "BETWEEN" in infix
                parts.append(words(infix))
            else:
                break
            parts += self._prefixed()
        if open_betweens:
            self.fail()
        if self.engine.is_trino and (test := trino.array_test(parts)):
            return test
        return parts[0] if len(parts) == 1 else Phrase(expressions=parts)

    def at_query(self, ahead: int = 0) -> bool:
        if self.word(ahead) == "VALUES":
            return self.engine.is_trino or self.word(ahead + 1) == "("
        return self.word(ahead) in (_DUCKDB_QUERY_STARTS if self.engine.is_duckdb else _QUERY_STARTS)

    def at_subquery(self) -> bool:
        """Tells `((SELECT 1) UNION SELECT 2)` from `((SELECT 1) + 2)` by what follows each inner parenthesis."""
        opened = 0
        while self.word(opened) == "(":
            opened += 1
        if not opened or not self.at_query(opened):
            return False
        ahead, depth = opened, opened
        while opened > 1 and self.token(ahead):
            depth += {"(": 1, ")": -1}.get(self.word(ahead), 0)
            ahead += 1
            if depth < opened:
                opened = depth
                if self.word(ahead) not in _QUERY_CONTINUATIONS:
                    return False
        return True

    def subquery(self) -> exp.Subquery:
        self.expect("(")
        result = exp.Subquery(this=self.query())
        self.expect(")")
        return result

    def operand(self) -> exp.Expr:
        with self.nested():
            this = self._primary()
            while self.word() in ("::", "[", "."):
                self.deepen()
                this = self._postfix(this)
        return this

    def _operator(self) -> exp.Expr | None:
        token = self._curr
        if token.token_type == TokenType.OPERATOR and token.text != "=>":
            written = (trino.symbols(token.text) or self.fail()) if self.engine.is_trino else token.text
            self._advance()
            return self.placed(Symbol(this=written), token)
        if not self.engine.is_trino and self.take("OPERATOR ("):
            # Any other schema is dropped: the engine's session searches only those whose operators are safe.
            schema = "pg_catalog." if self.at_label() and self.label().name == "pg_catalog" else ""
            self.take(".")
            symbol = self._curr.text if self._curr.token_type == TokenType.OPERATOR else self.fail()
            self._advance()
            self.expect(")")
            return Symbol(this=symbol if self.engine.is_duckdb and symbol == "~" else f"OPERATOR({schema}{symbol})")
        return None

    def _prefixed(self) -> list[exp.Expr]:
        parts: list[exp.Expr] = []
        while self.word() != "*" and (prefix := words("NOT") if self.take("NOT") else self._operator()):
            parts.append(prefix)
        operand = self.operand()
        if parts and isinstance(parts[-1], Symbol) and parts[-1].this == "-" and operand.args.get("kind"):
            return [*parts[:-1], exp.Neg(this=operand)]
        return [*parts, operand]

    def _in_duckdb_escapes(self, this: exp.Expr) -> exp.Expr:
        """Drivers write bytes with one escape before all the digits. DuckDB would take all but two for letters."""
        if not (isinstance(this, Constant) and this.args.get("kind") == LiteralKind.BACKSLASHED):
            return this
        if not (written := _HEX_BYTES.fullmatch(self.literals.value(this))):
            return this
        escaped = "".join(f"\\x{pair}" for pair in re.findall("..", written[1]))
        return Constant(this=f"'{escaped}'", kind=LiteralKind.BACKSLASHED, index=None)

    def _postfix(self, this: exp.Expr) -> exp.Expr:
        if self.take("::"):
            if self.engine.is_duckdb and self.word() == "BYTEA" and self.word(1) != "[":
                this = self._in_duckdb_escapes(this)
            return exp.Cast(this=this, to=self.type_name())
        if self.word() == "[":
            return phrase(this, Enclosed(expressions=self.enclosed(self._slice, "[]"), brackets="[]"))
        self.expect(".")
        if self.word() == "*":
            return self._star(exp.Dot(this=this, expression=exp.Star()))
        field = self.label()
        return exp.Dot(this=this, expression=self.call([field]) if self.word() == "(" else field)

    def _slice(self) -> exp.Expr:
        parts: list[exp.Expr | str] = []
        while self.word() not in ("]", ","):
            if self.word() == "-" and self.word(1) == ":":
                parts.append(self.expect("-"))
            elif colon := self.take(":", "::"):
                parts.append(colon)
            elif parts and not isinstance(parts[-1], str):
                self.fail()
            else:
                parts.append(self.expr())
        return phrase(*parts)

    def _primary(self) -> exp.Expr:
        word, token = self.word(), self._curr
        if self.at_literal():
            return self.constant()
        if self._match(TokenType.PARAMETER):
            if self.engine.is_trino and not int(token.text):  # it stands for the hash key
                raise Refusal(UNDEFINED_PARAMETER, "there is no parameter $0", offset=token.start)
            return self.placed(exp.Parameter(this=token.text), token)
        if word == "(":
            return self.subquery() if self.at_subquery() else self.parenthesized(self.expr)
        if word == ":" and self.placeholders:
            self._advance()
            self.label()
            return exp.Placeholder(this=self._prev.text)
        if word == "*":
            return self._star(exp.Star())
        if special := self._keyword_form(word) or (self.engine.is_duckdb and self._duckdb_form(word)):
            return special
        if self.engine.is_trino and (interval := trino.signed_interval(self)):
            return interval
        if self.at_typed_literal():
            to = self.simple_type()
            return TypedLiteral(to=to, this=self.constant(), suffix=is_interval(to) and self.interval_fields())
        return self._column_or_call()

    def _keyword_form(self, word: str) -> exp.Expr | None:
        if word in ("TRUE", "FALSE", "NULL"):
            self._advance()
            return exp.Null() if word == "NULL" else exp.Boolean(this=word == "TRUE")
        if word == "CASE":
            return self._case()
        if word in ("CAST", "TRY_CAST") and self.word(1) == "(":
            self._advance(2)
            this, _, to, _ = self.expr(), self.expect("AS"), self.type_name(), self.expect(")")
            return exp.Cast(this=this, to=to, safe=word == "TRY_CAST")
        if word in ("EXISTS", "ARRAY", "ANY", "SOME", "ALL") and self.word(1) == "(":
            self._advance()
            return phrase(word, self.subquery() if self.at_subquery() else self.parenthesized(self.expr))
        if self.word(1) == "[" and self.take("ARRAY"):
            return phrase("ARRAY", self._list())
        if self.engine.is_duckdb:  # there these are plain names, which may be columns
            return None
        if self.take(*_CLOCK):
            return phrase(word, self.parenthesized(self.constant) if self.word() == "(" else None)
        if word in IDENTITY_WORDS and word in self.engine.reserved | self.engine.callable_words:
            if self.word(1) != "(" or (self.engine.is_trino and self.word(2) == ")"):
                call = Call(this=self.label())
                self.take("( )")
                return call
        return None

    def _duckdb_form(self, word: str) -> exp.Expr | None:
        if word == "[":
            return self._list()
        if word == "{" or (word == "MAP" and self.word(1) == "{"):
            is_map = self.take("MAP")
            entries = self.enclosed(lambda: self._entry(is_map is not None), "{}", empty=True)
            return phrase(is_map, Enclosed(expressions=entries, brackets="{}"))
        if self.take("LAMBDA"):
            names = Enclosed(expressions=self.listed(self.name), brackets="  ")
            return phrase("LAMBDA", names, self.expect(":"), self.expr())
        if word == "INTERVAL" and (self.word(1) == "(" or self.at_literal(1, "idn")):
            self._advance()
            amount = self.constant() if self.at_literal() else self._primary()
            return phrase("INTERVAL", amount, self.interval_fields())
        return None

    def _entry(self, is_map: bool) -> exp.Expr:
        key = self.expr() if is_map else self.constant() if self.at_string() else self.label()
        return phrase(key, self.expect(":"), self.expr())

    def _list(self) -> Enclosed:
        def item() -> exp.Expr:
            if self.word() == "[" and self.engine.is_postgres:
                return self._list()
            this = self.expr()
            if not (self.engine.is_duckdb and self.take("FOR")):
                return this
            names = Enclosed(expressions=self.listed(self.name), brackets="  ")
            loop = phrase(this, "FOR", names, self.expect("IN"), self.expr())
            return phrase(loop, "IF", self.expr()) if self.take("IF") else loop

        with self.nested():
            return Enclosed(expressions=self.enclosed(item, "[]", empty=True), brackets="[]")

    def _case(self) -> exp.Case:
        self.expect("CASE")
        result = exp.Case(this=None if self.word() == "WHEN" else self.expr(), ifs=[])
        while self.take("WHEN"):
            condition, _, value = self.expr(), self.expect("THEN"), self.expr()
            result.append("ifs", exp.If(this=condition, true=value))
        if self.take("ELSE"):
            result.set("default", self.expr())
        self.expect("END")
        return result

    def _column_or_call(self) -> exp.Expr:
        is_call = self.word(1) == "(" and self.word() in self.engine.callable_words
        names = [self.label() if is_call else self.name()]
        while self.word() == "." and self.at_label(1) and len(names) < 4:
            self._advance()
            names.append(self.label())
        if self.word() == "(":
            return self.call(names)
        if self.word() == "." and self.word(1) == "*" and len(names) < 4:
            self._advance()
            return self._star(column([*names, exp.Star()]))
        return column([*names])

    def _star(self, star: exp.Expr) -> exp.Expr:
        self.expect("*")
        if not self.engine.is_duckdb:
            return star
        if self.word() == "COLUMNS":
            return phrase("*", self.call([self.label()]))
        changes: list[exp.Expr] = []
        while verb := self.take("EXCLUDE", "REPLACE", "RENAME"):
            item = self._dotted_name if verb == "EXCLUDE" else self._renamed
            changes.append(phrase(verb, self.parenthesized(item) if self.word() == "(" else item()))
        return phrase(star, *changes) if changes else star

    def _renamed(self) -> exp.Expr:
        return phrase(self.expr(), self.expect("AS"), self.label())

    def _collation(self) -> exp.Expr:
        """PostgreSQL's error would tell a caller whether a schema exists. A view or a policy may name any."""
        written = self._dotted_name()
        schema = [part.name for part in written.find_all(exp.Identifier, bfs=False)][:-1]
        if self._holes and not self.engine.is_duckdb and schema not in ([], ["pg_catalog"]):
            raise self.unsupported("a collation with a schema", "Leave the schema out, and put it on the search path.")
        return written

    def _dotted_name(self) -> exp.Expr:
        this: exp.Expr = self.label_or_string()
        while self.take("."):
            self.deepen()
            this = phrase(this, ".", self.label())
        return this


def column(parts: list[exp.Expr]) -> exp.Column:
    return exp.Column(**dict(zip(("this", "table", "db", "catalog"), reversed(parts), strict=False)))
