"""The rules for function calls, sort orders and windows."""

from __future__ import annotations

from abc import ABC

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from proxy.sql.grammar import trino
from proxy.sql.grammar.expressions import ExpressionRules
from proxy.sql.grammar.nodes import Call, Enclosed, Sorting, is_words, phrase, words

_JSON_WORDS = (
    *("VALUE", ":", "FORMAT JSON", "NULL ON NULL", "ABSENT ON NULL", "WITH UNIQUE KEYS", "WITHOUT UNIQUE KEYS"),
    *("RETURNING", "ON EMPTY", "ON ERROR", "ERROR", "DEFAULT", "EMPTY ARRAY", "EMPTY OBJECT", "KEEP QUOTES"),
    *("OMIT QUOTES", "WITH WRAPPER", "WITH ARRAY WRAPPER", "WITH CONDITIONAL WRAPPER", "WITHOUT WRAPPER", "PASSING"),
)
_TRINO_JSON_WORDS = (
    *_JSON_WORDS,
    *("ENCODING UTF8", "ENCODING UTF16", "ENCODING UTF32", "ON SCALAR STRING", "UNKNOWN ON ERROR"),
    *("WITH UNCONDITIONAL WRAPPER", "WITH UNCONDITIONAL ARRAY WRAPPER", "WITH CONDITIONAL ARRAY WRAPPER"),
    *("WITHOUT ARRAY WRAPPER", "WITH UNIQUE", "WITHOUT UNIQUE"),
)
_JSON_SYNTAX = ("JSON", "JSON_ARRAY", "JSON_ARRAYAGG", "JSON_EXISTS", "JSON_OBJECT", "JSON_OBJECTAGG", "JSON_QUERY")
# Calls that are part of the grammar, with the keywords that may stand among their arguments.
_SHARED_SYNTAX: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("COALESCE", "NULLIF", "GREATEST", "LEAST", "GROUPING", "ROW", "POSITION"), ()),
    "EXTRACT": ("FROM",),
    "OVERLAY": ("PLACING", "FROM", "FOR"),
    "SUBSTRING": ("FROM", "FOR", "SIMILAR"),
    "TRIM": ("BOTH", "LEADING", "TRAILING", "FROM"),
}
_SYNTAX = {
    "duckdb": _SHARED_SYNTAX | {"GROUPING_ID": ()},
    "postgres": _SHARED_SYNTAX
    | {"NORMALIZE": ("NFC", "NFD", "NFKC", "NFKD"), "XMLCONCAT": (), "XMLPARSE": ("DOCUMENT", "CONTENT")}
    | dict.fromkeys((*_JSON_SYNTAX, "JSON_SCALAR", "JSON_SERIALIZE", "JSON_VALUE"), _JSON_WORDS),
    "trino": {function: keywords for function, keywords in _SHARED_SYNTAX.items() if function != "OVERLAY"}
    | {"IF": (), "TRY": (), "UNNEST": (), "NORMALIZE": ("NFC", "NFD", "NFKC", "NFKD")}
    | {"LISTAGG": ("ON OVERFLOW ERROR", "ON OVERFLOW TRUNCATE", "WITH COUNT", "WITHOUT COUNT")}
    | dict.fromkeys(("JSON_ARRAY", "JSON_EXISTS", "JSON_QUERY", "JSON_VALUE"), _TRINO_JSON_WORDS)
    | {"JSON_OBJECT": (*_TRINO_JSON_WORDS, "KEY")},
}
_UNRESERVED_KEYWORDS = frozenset({"VALUE", "ERROR", "PASSING", "DEFAULT"})
_BEFORE_OPERANDS = (":", "KEY", "VALUE", "PASSING", "DEFAULT")
_FRAME_UNITS = ("ROWS", "RANGE", "GROUPS")
_FRAME_EXCLUSIONS = ("EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES", "EXCLUDE NO OTHERS")
_NULL_TREATMENTS = ("IGNORE NULLS", "RESPECT NULLS")


class CallRules(ExpressionRules, ABC):
    def call(self, names: list[exp.Identifier]) -> Call:
        function = names[-1]
        plain = len(names) == 1 and not function.quoted and function.name.isascii()
        keywords = _SYNTAX[self.engine.name].get(function.name.upper()) if plain else None
        if plain and function.name.upper() == "EXTRACT":
            arguments = self.enclosed(self._extraction)
        else:
            arguments = self.enclosed(lambda: self._argument(keywords or ()), empty=True)
        suffix = []
        if self.take("WITHIN GROUP"):
            suffix.append(phrase("WITHIN GROUP", self.parenthesized(lambda: self.order() or self.fail())))
        if self.word() == "FILTER" and self.word(1) == "(":
            self._advance()
            suffix.append(phrase("FILTER", self.parenthesized(lambda: phrase(self.take("WHERE"), self.expr()))))
        if self.engine.is_trino and (treatment := self.take(*_NULL_TREATMENTS)):
            suffix.append(phrase(treatment))
        over = self.take("OVER") and phrase("OVER", self.window() if self.word() == "(" else self.window_name())
        builtin = keywords is not None
        # Quoted, these would be looked up as ordinary functions; DuckDB has more such words than are listed here.
        as_word = builtin or (self.engine.is_duckdb and not function.quoted and function.name.isascii())
        this = words(function.name) if as_word else function
        result = Call(this=this, qualifier=names[:-1], expressions=arguments, suffix=suffix, over=over, builtin=builtin)
        result.meta.update(function.meta)
        return result

    def order(self) -> exp.Order | None:
        return exp.Order(expressions=self.listed(self._sorting)) if self.take("ORDER BY") else None

    def window(self) -> exp.Expr:
        self.expect("(")
        base = self.window_name() if self.at_name(unless=("PARTITION", *_FRAME_UNITS)) else None
        partition = self.take("PARTITION BY") and phrase("PARTITION BY", bare_list(self.listed(self.expr)))
        specification = phrase(base, partition, self.order(), self._frame())
        self.expect(")")
        return exp.Tuple(expressions=[specification])

    def window_name(self) -> exp.Identifier:
        return self.canonical(self.name())

    def _argument(self, keywords: tuple[str, ...]) -> exp.Expr:
        if self.engine.is_trino and (function := trino.lambda_expression(self, self.expr)):
            return function
        parts: list[exp.Expr | str | None] = [self.take("DISTINCT", "ALL", "VARIADIC")]
        if self.at_label() and self.word(1) in ("=>", ":="):
            parts += [self.label(), self.expect("=>", ":=")]
        if keywords:
            parts += self._keyworded(keywords)
        elif self.word() != "ORDER":
            parts.append(self.expr())
        parts += [self.order(), self.take(*_NULL_TREATMENTS)]
        if keywords:
            parts += self._keyworded(keywords)
        whole = phrase(*parts)
        return whole.expressions[0] if len(whole.expressions) == 1 else whole

    def _keyworded(self, keywords: tuple[str, ...]) -> list[exp.Expr]:
        parts: list[exp.Expr] = []
        after_operand = False
        while self.word() not in (",", ")", "ORDER"):
            if not self._at_operand(parts) and (found := self.take(*keywords)):
                parts += [words(found), self.type_name()] if found == "RETURNING" else [words(found)]
                after_operand = False
            elif "PASSING" in keywords and self.take("AS"):
                parts += [words("AS"), self.canonical(self.label())]
            elif after_operand and self.word(1) != "ON":
                self.fail()
            else:
                parts.append(self.expr())
                after_operand = True
        return parts

    def _at_operand(self, before: list[exp.Expr]) -> bool:
        """A column that passed for a keyword would reach the engine unbound, and so be missing from lineage."""
        if before:
            return is_words(before[-1], *_BEFORE_OPERANDS)
        if self.word() in ("KEY", "RETURNING"):
            ends_name = self.word(1) in (",", ")", ":", "::", ".", "[", "VALUE")
            return ends_name or self.token(1).token_type == TokenType.OPERATOR
        return self.word() in _UNRESERVED_KEYWORDS

    def _extraction(self) -> exp.Expr:
        field = self.constant() if self.at_string() else self.name()
        if isinstance(field, exp.Identifier) and not field.quoted and field.name.isascii() and "$" not in field.name:
            field = words(field.name)
        return phrase(field, self.expect("FROM"), self.expr())

    def _sorting(self) -> Sorting:
        this = words("ALL") if self.engine.is_duckdb and self.take("ALL") else self.expr()
        direction = self.take("ASC", "DESC", "USING <", "USING >")
        return Sorting(this=this, suffix=phrase(direction, self.take("NULLS FIRST", "NULLS LAST")))

    def _frame(self) -> exp.Expr | None:
        unit = self.take(*_FRAME_UNITS)
        if not unit:
            return None
        between, start = self.take("BETWEEN"), self._bound()
        end = phrase(self.expect("AND"), self._bound()) if between else None
        return phrase(unit, between, start, end, self.take(*_FRAME_EXCLUSIONS))

    def _bound(self) -> exp.Expr:
        if fixed := self.take("UNBOUNDED PRECEDING", "UNBOUNDED FOLLOWING", "CURRENT ROW"):
            return words(fixed)
        return phrase(self.expr(), self.expect("PRECEDING", "FOLLOWING"))


def bare_list(items: list[exp.Expr]) -> Enclosed:
    return Enclosed(expressions=items, brackets="  ")
