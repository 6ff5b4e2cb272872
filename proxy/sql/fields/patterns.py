"""Takes JSON apart by regular expressions and lambdas, for engines whose own functions would round its numbers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

from proxy.catalog import Column
from proxy.sql.fields.spelling import MAX_DEPTH, Body, Member, Spelling
from proxy.sql.shape import quote

_STRING = r'"(?:[^"\\]|\\.)*"'
_FLAT = rf'[^"\[\]{{}}]|{_STRING}'
_NESTED = rf"[\[{{](?:{_FLAT}|" * (MAX_DEPTH - 1) + rf"[\[{{](?:{_FLAT})*[\]}}]" + r")*[\]}]" * (MAX_DEPTH - 1)
_OBJECT = r"\{" + _NESTED.removeprefix(r"[\[{]")
_PIECE = rf'[\[\],]|{_OBJECT}|{_STRING}|[^\s\[\]{{}},"]+'
_MEMBER = rf'{_STRING}(?:\s*(?:[^\s"\[\]{{}},]|{_STRING}|{_NESTED}))+'
SHALLOW = f"(?:{_FLAT}|{_NESTED})*"


class PatternSpelling(Spelling):
    schema = ""

    def folded(self, text: str) -> str:
        return f"lower({text})"

    def through_arrays(self, value: str, body: Body) -> str:
        pieces = f"regexp_extract_all({value}, {quote(_PIECE)})"
        replaced = self._each(pieces, lambda it: f"CASE WHEN {it} IN ('[', ']', ',') THEN {it} ELSE {body(it)} END")
        return self._joined(replaced, "''")

    def each_member(self, value: str, prefix: str, body: Callable[[Member], str]) -> str:
        def split(member: str) -> str:
            key = self.decoded(f"regexp_extract({member}, {quote(f'^{_STRING}')})")
            rest = "regexp_replace({}, {}, '')".format(member, quote(rf"^{_STRING}\s*:\s*"))
            return f"ARRAY[{key}, {rest}]"

        def joined(pair: str) -> str:
            member = Member(f"({prefix} || {self.folded(f'{pair}[1]')})", f"{pair}[2]")
            return f"{self.encoded(f'{pair}[1]')} || ':' || {body(member)}"

        members = self._each(self._each(f"regexp_extract_all({value}, {quote(_MEMBER)})", split), joined)
        return f"'{{' || coalesce({self._joined(members, quote(','))}, '') || '}}'"

    def each_element(self, raw: str, column: Column, body: Body) -> str:
        return self._each(raw, body)

    @abstractmethod
    def each_entry(self, raw: str, is_kept: Body, body: Callable[[Member], str]) -> str:
        """Removes some entries of a map, by their folded keys, and replaces the values of the rest."""

    @abstractmethod
    def _each(self, items: str, body: Body) -> str: ...

    @abstractmethod
    def _joined(self, texts: str, separator: str) -> str:
        """Without those that are NULL."""
