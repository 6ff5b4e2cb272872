"""Field masks in Trino's SQL."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from proxy.catalog import Column, Kind, Nesting
from proxy.sql.fields.patterns import KEY, KEY_AND_COLON, MEMBER, PIECE, SHALLOW
from proxy.sql.fields.spelling import (
    ENCODED_OBJECT,
    SURROGATE_PAIR,
    UNREADABLE_ESCAPE,
    Body,
    Level,
    Member,
    Spelling,
    is_among,
)
from proxy.sql.grammar.writer import quote_name
from proxy.sql.shape import quote
from proxy.sql.trino.masks import matches_whole

# Stands before each member that is kept, until it is known which is the first. No JSON text holds this character.
_COMMA = "chr(1)"


class TrinoSpelling(Spelling):
    schema = ""
    decimal = Column("", "decimal(38,12)", Kind.DECIMAL)
    double = Column("", "double", Kind.FLOAT)
    text_type = "varchar"
    white_space = r"U&' \0009\000A\000D'"
    first_group = "'$1'"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_like({text}, {quote(pattern)})"

    def folded(self, text: str) -> str:
        return f"lower({text})"

    def document(self, raw: str, column: Column) -> str:
        text = f"json_format({raw})" if column.nesting is Nesting.JSON else raw
        escapes = rf"regexp_replace(replace({text}, '\\', '_'), {quote(SURROGATE_PAIR)}, '')"
        is_readable = f"{matches_whole(text, SHALLOW)} AND NOT {self.matches(escapes, UNREADABLE_ESCAPE)}"
        # In this order, since a deep document overflows the parser's stack, which TRY does not catch.
        return f"IF({is_readable}, IF(TRY(json_parse({text})) IS NOT NULL, {text}))"

    def rebuilt(self, document: str, levels: Sequence[Level]) -> str:
        """Trino's time to plan grows fourfold with each lambda inside another. So the document is one list of pieces,
        which is split further at each level. A piece is a path and a text, and has no path once it is final."""
        pieces = f"ARRAY[ARRAY['', {document}]]"
        for level in levels:
            objects = self._split(pieces, self._items)
            pieces = self._split(self._split(objects, self._members), partial(self._replaced, level))
        joined = f"array_join({self._each(pieces, lambda piece: f'{piece}[2]')}, '')"
        return f"NULLIF(replace(replace({joined}, '{{' || {_COMMA}, '{{'), {_COMMA}, ','), '')"

    def spelled(self, number: str, column: Column) -> str:
        """As text, a double always has an exponent."""
        return f"json_format(CAST({number} AS json))" if column == self.double else super().spelled(number, column)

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

    def each_element(self, raw: str, column: Column, body: Body) -> str:
        return self._each(raw, body)

    def each_entry(self, raw: str, is_kept: Body, body: Callable[[Member], str]) -> str:
        key, value = self.new_name(), self.new_name()
        entry = Member(self.folded(key), value)
        kept = f"map_filter({raw}, ({key}, {value}) -> {is_kept(entry.path)})"
        return f"transform_values({kept}, ({key}, {value}) -> {body(entry)})"

    def _each(self, items: str, body: Body) -> str:
        item = self.new_name()
        return f"transform({items}, {item} -> {body(item)})"

    def _split(self, pieces: str, parts: Body) -> str:
        def split(piece: str) -> str:
            return f"IF({piece}[1] IS NULL OR {piece}[2] IS NULL, ARRAY[{piece}], {parts(piece)})"

        return f"flatten({self._each(pieces, split)})"

    def _items(self, piece: str) -> str:
        """The objects in a value, however deep in arrays, and all that stands between them."""

        def item(text: str) -> str:
            kept = f"IF({self.matches(text, ENCODED_OBJECT)}, 'null', {text})"
            return f"ARRAY[IF(starts_with({text}, '{{'), {piece}[1]), {kept}]"

        return self._each(f"regexp_extract_all({piece}[2], {quote(PIECE)})", item)

    def _members(self, piece: str) -> str:
        """Each has its key in third place."""

        def member(text: str) -> str:
            key = self.decoded(f"regexp_extract({text}, {quote(KEY)})")
            value = f"regexp_replace({text}, {quote(KEY_AND_COLON)}, '')"
            return f"ARRAY[{piece}[1] || coalesce({self.folded(key)}, ''), {value}, {self.encoded(key)}]"

        members = self._each(f"regexp_extract_all({piece}[2], {quote(MEMBER)})", member)
        return f"concat(ARRAY[ARRAY[NULL, VARCHAR '{{']], {members}, ARRAY[ARRAY[NULL, VARCHAR '}}']])"

    def _replaced(self, level: Level, piece: str) -> str:
        member, key = Member(f"{piece}[1]", f"{piece}[2]"), f"{_COMMA} || {piece}[3] || ':'"
        final = f"ARRAY[ARRAY[NULL, {key} || CASE {level.branches(member)} ELSE {member.value} END]]"
        opened = f"ARRAY[ARRAY[NULL, {key}], ARRAY[{member.path} || '.', {member.value}]]"
        return f"IF({is_among(member.path, level.onward)}, {opened}, {final})" if level.onward else final
