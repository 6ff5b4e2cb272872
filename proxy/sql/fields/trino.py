"""Field masks in Trino's SQL."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from proxy.catalog import Column, Kind, Nesting
from proxy.sql.fields.patterns import SHALLOW, PatternSpelling
from proxy.sql.fields.spelling import SURROGATE_PAIR, UNREADABLE_ESCAPE, Body, Member
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote
from proxy.sql.trino.masks import matches_whole


class TrinoSpelling(PatternSpelling):
    decimal = Column("", "decimal(38,12)", Kind.DECIMAL)
    double = Column("", "double", Kind.FLOAT)
    text_type = "varchar"
    white_space = r"U&' \0009\000A\000D'"
    first_group = "'$1'"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_like({text}, {quote(pattern)})"

    def document(self, raw: str, column: Column) -> str:
        text = f"json_format({raw})" if column.nesting is Nesting.JSON else raw
        escapes = rf"regexp_replace(replace({text}, '\\', '_'), {quote(SURROGATE_PAIR)}, '')"
        is_readable = f"{matches_whole(text, SHALLOW)} AND NOT {self.matches(escapes, UNREADABLE_ESCAPE)}"
        return f"IF(TRY(json_parse({text})) IS NOT NULL, IF({is_readable}, {text}))"

    def stored(self, document: str, column: Column) -> str:
        return f"json_parse({document})" if column.nesting is Nesting.JSON else document

    def decoded(self, string: str) -> str:
        return f"json_extract_scalar({string}, '$')"

    def encoded(self, text: str) -> str:
        return f"json_format(CAST(CAST({text} AS varchar) AS json))"

    def field(self, struct: str, name: str) -> str:
        return f"{struct}.{quote_name(name)}"

    def struct(self, raw: str, column: Column, replaced: Mapping[str, str | None]) -> str:
        fields = [replaced.get(each.name, f"{raw}[{at}]") or "NULL" for at, each in enumerate(column.parts, 1)]
        return f"IF({raw} IS NOT NULL, CAST(ROW({', '.join(fields)}) AS {column.type}))"

    def each_entry(self, raw: str, is_kept: Body, body: Callable[[Member], str]) -> str:
        key, value = self.new_name(), self.new_name()
        entry = Member(self.folded(key), value)
        kept = f"map_filter({raw}, ({key}, {value}) -> {is_kept(entry.path)})"
        return f"transform_values({kept}, ({key}, {value}) -> {body(entry)})"

    def _each(self, items: str, body: Body) -> str:
        item = self.new_name()
        return f"transform({items}, {item} -> {body(item)})"

    def _joined(self, texts: str, separator: str) -> str:
        return f"array_join({texts}, {separator})"
