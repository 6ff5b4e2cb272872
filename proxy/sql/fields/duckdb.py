"""Field masks in DuckDB's SQL. It has no subquery, since RETURNING takes none."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from proxy.catalog import Column, Kind
from proxy.sql.fields.patterns import KEY, KEY_AND_COLON, MEMBER, PIECE, SHALLOW
from proxy.sql.fields.spelling import SURROGATE_PAIR, UNREADABLE_ESCAPE, Body, Member, NestingSpelling
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote


class DuckDBSpelling(NestingSpelling):
    schema = ""
    decimal = Column("", "DECIMAL(38, 12)", Kind.DECIMAL)
    double = Column("", "DOUBLE", Kind.FLOAT)

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {quote(pattern)})"

    def folded(self, text: str) -> str:
        return f"lower({text})"

    def document(self, raw: str, column: Column) -> str:
        text = f"CAST({raw} AS VARCHAR)"
        escapes = rf"regexp_replace(replace({text}, '\\', '_'), {quote(SURROGATE_PAIR)}, '', 'g')"
        is_shallow = f"regexp_full_match({text}, {quote(SHALLOW)})"
        is_readable = f"json_valid({text}) AND {is_shallow} AND NOT {self.matches(escapes, UNREADABLE_ESCAPE)}"
        return f"CASE WHEN {is_readable} THEN {text} END"

    def through_arrays(self, value: str, body: Body) -> str:
        pieces = f"regexp_extract_all({value}, {quote(PIECE)})"
        replaced = self._each(pieces, lambda it: f"CASE WHEN {it} IN ('[', ']', ',') THEN {it} ELSE {body(it)} END")
        return f"list_aggr({replaced}, 'string_agg', '')"

    def each_member(self, value: str, prefix: str, body: Callable[[Member], str]) -> str:
        def split(member: str) -> str:
            key = self.decoded(f"regexp_extract({member}, {quote(KEY)})")
            rest = f"regexp_replace({member}, {quote(KEY_AND_COLON)}, '')"
            return f"[{key}, {rest}]"

        def joined(pair: str) -> str:
            member = Member(f"({prefix} || {self.folded(f'{pair}[1]')})", f"{pair}[2]")
            return f"{self.encoded(f'{pair}[1]')} || ':' || {body(member)}"

        members = self._each(self._each(f"regexp_extract_all({value}, {quote(MEMBER)})", split), joined)
        return f"'{{' || coalesce(list_aggr({members}, 'string_agg', ','), '') || '}}'"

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

    def each_element(self, raw: str, column: Column, body: Body) -> str:
        return self._each(raw, body)

    def each_entry(self, raw: str, is_kept: Body, body: Callable[[Member], str]) -> str:
        """Removes some entries of a map, by their folded keys, and replaces the values of the rest."""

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
