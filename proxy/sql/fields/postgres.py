"""Field masks in PostgreSQL's SQL, with nothing made in the database.

A cast of a constant runs while the statement is planned, even in a branch that is never taken. So each test that
keeps a cast from failing stands inside that cast.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from proxy.catalog import Column, Kind
from proxy.sql.fields.paths import fold
from proxy.sql.fields.spelling import MAX_DEPTH, SURROGATE_PAIR, UNREADABLE_ESCAPE, Body, Member, NestingSpelling
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote

_STRING = r'"(?:[^"\\\u0001-\u001f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_SCALAR = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null"
# In a document's outline, 1 is a string and 0 is any other value.
_INNERMOST = r"\[(?:[01](?:,[01])*)?\]|\{(?:1:[01](?:,1:[01])*)?\}"
_LAST_PLACE = 2**31


class PostgresSpelling(NestingSpelling):
    schema = "pg_catalog."
    decimal = Column("", "numeric", Kind.DECIMAL)
    double = Column("", "double precision", Kind.FLOAT)

    def matches(self, text: str, pattern: str) -> str:
        return f"({text} OPERATOR(pg_catalog.~) {quote(pattern)})"

    def folded(self, text: str) -> str:
        """The database's own locale may know no letter beyond ASCII."""
        lowered = self.call("lower", f'{text} COLLATE pg_catalog."C"')
        capitals = [each.upper() for each in self._letters if not each.isascii() and fold(each.upper()) == each]
        if not capitals:
            return lowered
        return self.call("translate", lowered, quote("".join(capitals)), quote(fold("".join(capitals))))

    def document(self, raw: str, column: Column) -> str:
        text = f'{_text(raw)} COLLATE pg_catalog."C"'
        if column.type == "jsonb":  # it was read when it was stored
            return text
        escapes = self.call("replace", text, r"'\\'", "'_'")
        unreadable = self.matches(self._replaced(escapes, SURROGATE_PAIR, "''"), UNREADABLE_ESCAPE)
        foreign = "pg_catalog.getdatabaseencoding() <> 'UTF8' AND " + self.matches(escapes, r"\\u(?!00[0-7])")
        is_valid = self._is_json(text) if column.kind is Kind.TEXT else "TRUE"
        has_escapes = rf"pg_catalog.strpos({text}, '\u') > 0"
        return f"CASE WHEN {has_escapes} AND ({unreadable} OR {foreign}) THEN NULL WHEN {is_valid} THEN {text} END"

    def through_arrays(self, value: str, body: Body) -> str:
        """Each array is two rows, its brackets, with its elements' rows between them in the order of their places."""
        tree, row = self.new_name(), self.new_name()
        trimmed = self.call("btrim", value, r"E' \t\n\r'")
        is_array = f"pg_catalog.starts_with({row}.piece, '[')"
        is_open = f"{is_array} AND pg_catalog.cardinality({row}.place) < {MAX_DEPTH}"
        array = _json(f"CASE WHEN {is_open} THEN {row}.piece END")
        elements = f"pg_catalog.json_array_elements({array}) WITH ORDINALITY AS e(item, n)"
        closing = f"SELECT ']', {_LAST_PLACE}, FALSE WHERE {is_open}"
        inside = f"SELECT {_text('e.item')}, e.n, e.n > 1 FROM {elements} UNION ALL {closing}"
        pieces = (
            f'SELECT {trimmed} COLLATE pg_catalog."C", CAST(ARRAY[] AS bigint[]), FALSE UNION ALL '
            f"SELECT e.item, pg_catalog.array_append({row}.place, e.n), e.follows "
            f"FROM {tree} AS {row}, LATERAL ({inside}) AS e(item, n, follows) WHERE {is_array}"
        )
        brackets = f"WHEN {is_open} THEN '[' WHEN {is_array} THEN 'null' WHEN {row}.piece = ']' THEN ']'"
        piece = f"CASE WHEN {row}.follows THEN ',' ELSE '' END || CASE {brackets} ELSE {body(f'{row}.piece')} END"
        return (
            f"(WITH RECURSIVE {tree}(piece, place, follows) AS ({pieces}) "
            f"SELECT pg_catalog.string_agg({piece}, '' ORDER BY {row}.place) FROM {tree} AS {row})"
        )

    def each_member(self, value: str, prefix: str, body: Callable[[Member], str]) -> str:
        row = self.new_name()
        members = (
            f'SELECT e.key, {prefix} || {self.folded("e.key")}, {_text("e.item")} COLLATE pg_catalog."C", e.n '
            f"FROM pg_catalog.json_each({_json(value)}) WITH ORDINALITY AS e(key, item, n) OFFSET 0"
        )
        member = f"{self.encoded(f'{row}.key')} || ':' || {body(Member(f'{row}.path', f'{row}.item'))}"
        joined = f"COALESCE(pg_catalog.string_agg({member}, ',' ORDER BY {row}.n), '')"
        return f"(SELECT '{{' || {joined} || '}}' FROM ({members}) AS {row}(key, path, item, n))"

    def decoded(self, string: str) -> str:
        return f"({_json(string)} OPERATOR(pg_catalog.#>>) '{{}}')"

    def encoded(self, text: str) -> str:
        return _text(self.call("to_json", _text(text)))

    def field(self, struct: str, name: str) -> str:
        return f"({struct}).{quote_name(name)}"

    def struct(self, raw: str, column: Column, replaced: Mapping[str, str | None]) -> str:
        """The field of a NULL has its domain's type already, and so is not checked against it."""
        fields = [
            replaced.get(each.name, self.field(raw, each.name)) or self.field(f"CAST(NULL AS {column.type})", each.name)
            for each in column.parts
        ]
        return f"CASE WHEN {raw} IS DISTINCT FROM NULL THEN CAST(ROW({', '.join(fields)}) AS {column.type}) END"

    def each_element(self, raw: str, column: Column, body: Body) -> str:
        row = self.new_name()
        places = f"pg_catalog.generate_subscripts({raw}, 1) AS {row}(n)"
        elements = f"ARRAY(SELECT {body(f'({raw})[{row}.n]')} FROM {places} ORDER BY {row}.n)"
        return f"CASE WHEN pg_catalog.cardinality({raw}) = 0 OR pg_catalog.array_ndims({raw}) = 1 THEN {elements} END"

    def _is_json(self, text: str) -> str:
        """Before version 16 nothing tests this without failing. An outline of valid JSON folds up into one value."""
        outline = self._replaced(self._replaced(text, _STRING, "pg_catalog.chr(1)"), _SCALAR, "'0'")
        outline = self.call("translate", outline, r"E'\001 \t\n\r'", "'1'")
        folding, row = self.new_name(), self.new_name()
        shorter, rows = self._replaced(f"{row}.outline", _INNERMOST, "'0'"), f"FROM {folding} AS {row}"
        step = f"SELECT {shorter}, {row}.depth + 1 {rows} WHERE {row}.depth < {MAX_DEPTH}"
        steps = f"SELECT {outline}, 0 UNION ALL {step}"
        folded = f"WITH RECURSIVE {folding}(outline, depth) AS ({steps}) SELECT {rows} WHERE {row}.outline = '0'"
        return f"pg_catalog.strpos({text}, pg_catalog.chr(1)) = 0 AND EXISTS ({folded})"

    def _replaced(self, text: str, pattern: str, replacement: str) -> str:
        return self.call("regexp_replace", text, quote(pattern), replacement, "'g'")


def _text(value: str) -> str:
    return f"CAST({value} AS pg_catalog.text)"


def _json(text: str) -> str:
    return f"CAST({text} AS pg_catalog.json)"
