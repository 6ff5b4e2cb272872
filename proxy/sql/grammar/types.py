"""The rules for type names."""

from __future__ import annotations

from sqlglot import exp

from proxy.sql.grammar import trino
from proxy.sql.grammar.cursor import Cursor
from proxy.sql.grammar.nodes import Enclosed, TypeName, phrase, words

# These belong to the grammar, so they are written back as keywords; any other type is a name to look up.
_KEYWORD_TYPES = (
    *("DOUBLE PRECISION", "CHARACTER VARYING", "CHAR VARYING", "BIT VARYING", "NATIONAL CHARACTER VARYING"),
    *("NATIONAL CHARACTER", "CHARACTER", "CHAR", "NCHAR", "VARCHAR", "BIT", "BOOLEAN", "SMALLINT", "INT", "INTEGER"),
    *("BIGINT", "REAL", "FLOAT", "DECIMAL", "DEC", "NUMERIC", "TIMESTAMP", "TIME", "INTERVAL"),
)
_FIRST_WORDS = frozenset(name.split()[0] for name in _KEYWORD_TYPES)
_NESTED_TYPES = ("STRUCT", "ROW", "UNION", "MAP", "TUPLE")
_ZONES = ("WITH TIME ZONE", "WITHOUT TIME ZONE")
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_DUCKDB_UNITS = (*_UNITS, "WEEK", "QUARTER", "DECADE", "CENTURY", "MILLENNIUM", "MILLISECOND", "MICROSECOND")
_DUCKDB_PLURALS = (*(f"{unit}S" for unit in _DUCKDB_UNITS), "CENTURIES", "MILLENNIA")


class TypeRules(Cursor):
    def type_name(self) -> TypeName:
        if self.engine.is_trino:
            return trino.type_name(self)
        with self.nested():
            result = self.simple_type()
        if is_interval(result) and (fields := self.interval_fields()):
            result.append("suffix", fields)
        if self.take("ARRAY"):
            result.append("suffix", words("ARRAY"))
        while self.word() == "[" and (self.word(1) == "]" or (self.at_literal(1) and self.word(2) == "]")):
            result.append("suffix", Enclosed(expressions=self.enclosed(self.constant, "[]", empty=True), brackets="[]"))
        return result

    def simple_type(self) -> TypeName:
        if self.engine.is_trino:
            return trino.simple_type(self)
        if self.engine.is_duckdb and self.word() in _NESTED_TYPES and self.word(1) == "(":
            kind = self.expect(*_NESTED_TYPES)
            member = self.type_name if kind in ("MAP", "TUPLE") else self.member
            return TypeName(this=words(kind), suffix=[self.parenthesized(member)])
        start = self._index
        if self.word() in _FIRST_WORDS and self.take(*_KEYWORD_TYPES):
            # DuckDB's column names repeat a type's letter case.
            result = TypeName(this=words(" ".join(token.text for token in self._tokens[start : self._index])))
        else:
            names = [self.label()]
            while self.word() == "." and len(names) < 3 and self.word(2) != "(":
                self._advance()
                names.append(self.label())
            if self.word() == "." and self.engine.is_postgres:  # in DuckDB, a method call follows
                self._advance()
                names.append(self.label())
            result = TypeName(this=names[-1], qualifier=names[:-1])
        if self.word() == "(":
            result.append("suffix", self.parenthesized(self._modifier))
        if zone := self.take(*_ZONES):
            result.append("suffix", words(zone))
        return result

    def member(self) -> exp.Expr:
        return phrase(self.label(), self.type_name())

    def at_typed_literal(self) -> bool:
        """Looks over what could be a type's name, for the string that would follow it."""
        ahead = 1
        if self.word() in _FIRST_WORDS:
            while self.word(ahead) in ("PRECISION", "VARYING", "CHARACTER"):
                ahead += 1
        elif not self.at_name():
            return False
        elif self.word(1) == "." and self.at_label(2):
            ahead = 3
        if self.word(ahead) == "(" and self.word() in _FIRST_WORDS:
            while self.word(ahead) in ("(", ",") and self.at_literal(ahead + 1):
                ahead += 2
            ahead += 1
        if self.word(ahead) in ("WITH", "WITHOUT") and self.word(ahead + 2) == "ZONE":
            ahead += 3
        return self.at_string(ahead)

    def interval_fields(self) -> exp.Expr | None:
        units = _DUCKDB_UNITS + _DUCKDB_PLURALS if self.engine.is_duckdb else _UNITS
        first = self.take(*units)
        if not first:
            return None
        last = self.take("TO") and f"TO {self.expect(*units)}"
        return phrase(first, last, self.parenthesized(self.constant) if self.word() == "(" else None)

    def _modifier(self) -> exp.Expr:
        return phrase(self.take("-"), self.constant())


def is_interval(type_name: TypeName) -> bool:
    return isinstance(type_name.this, exp.Var) and type_name.name.upper() == "INTERVAL"
