"""Field masks in DuckDB's SQL. It has no subquery, since RETURNING takes none."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from proxy.catalog import Column, Kind
from proxy.sql.fields.patterns import SHALLOW, PatternSpelling
from proxy.sql.fields.spelling import SURROGATE_PAIR, UNREADABLE_ESCAPE, Body, Member
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote


class DuckDBSpelling(PatternSpelling):
    decimal = Column("", "DECIMAL(38, 12)", Kind.DECIMAL)
    double = Column("", "DOUBLE", Kind.FLOAT)

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {quote(pattern)})"

    def document(self, raw: str, column: Column) -> str:
        text = f"CAST({raw} AS VARCHAR)"
        escapes = rf"regexp_replace(replace({text}, '\\', '_'), {quote(SURROGATE_PAIR)}, '', 'g')"
        is_shallow = f"regexp_full_match({text}, {quote(SHALLOW)})"
        is_readable = f"json_valid({text}) AND {is_shallow} AND NOT {self.matches(escapes, UNREADABLE_ESCAPE)}"
        return f"CASE WHEN {is_readable} THEN {text} END"

    def decoded(self, string: str) -> str:
        return f"json_extract_string(TRY_CAST({string} AS JSON), '$')"

    def encoded(self, text: str) -> str:
        return f"CAST(to_json(CAST({text} AS VARCHAR)) AS VARCHAR)"

    def field(self, struct: str, name: str) -> str:
        return f"struct_extract({struct}, {quote(name)})"

    def struct(self, raw: str, column: Column, replaced: Mapping[str, str | None]) -> str:
        fields = [
            f"{quote_name(each.name)} := {replaced.get(each.name, self.field(raw, each.name)) or 'NULL'}"
            for each in column.parts
        ]
        return f"CASE WHEN {raw} IS NOT NULL THEN CAST(struct_pack({', '.join(fields)}) AS {column.type}) END"

    def each_entry(self, raw: str, is_kept: Body, body: Callable[[Member], str]) -> str:
        def member(entry: str) -> Member:
            return Member(self.folded(self.field(entry, "key")), self.field(entry, "value"))

        entry = self.new_name()
        kept = f"list_filter(map_entries({raw}), lambda {entry}: {is_kept(member(entry).path)})"
        entries = self._each(
            kept, lambda it: f"struct_pack(key := {self.field(it, 'key')}, value := {body(member(it))})"
        )
        return f"map_from_entries({entries})"

    def _each(self, items: str, body: Body) -> str:
        item = self.new_name()
        return f"list_transform({items}, lambda {item}: {body(item)})"

    def _joined(self, texts: str, separator: str) -> str:
        return f"list_aggr({texts}, 'string_agg', {separator})"
