"""What masking fields needs of an engine's SQL. Every JSON value here is the text that spells it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple, TypeAlias

from proxy.catalog import Column
from proxy.sql.shape import quote

MAX_DEPTH = 32  # of a JSON document
# In a text whose escaped backslashes are gone. PostgreSQL can read neither a NUL nor half a surrogate pair.
SURROGATE_PAIR = r"\\u[dD][89abAB]..\\u[dD][c-fC-F].."
UNREADABLE_ESCAPE = r"\\u(?:0000|[dD][89a-fA-F])"
# A string where an object should be may be that object, encoded once too often.
ENCODED_OBJECT = r'^".*(\{|\\u007[bB])'

Body: TypeAlias = Callable[[str], str]  # from the SQL of a value, which is cheap to repeat, to SQL that uses it


class Member(NamedTuple):
    """The SQL for one member of a JSON object."""

    path: str  # folded
    value: str


class Level(NamedTuple):
    """What happens to the members of the objects that lie equally many names deep."""

    branches: Callable[[Member], str]  # of a CASE, for those that are masked. NULL removes the member
    onward: Collection[str]  # the paths of those that hold masked ones


class Spelling(ABC):
    schema: str  # of the built-in functions and types, so that none of the database's own can stand in for them
    decimal: Column  # holds 24 digits before the point and 12 after it
    double: Column
    text_type = "text"
    white_space = r"E' \t\n\r'"
    first_group = r"'\1'"  # in what replaces a match

    def __init__(self, paths: Iterable[str]) -> None:
        self._letters = sorted({letter for path in paths for letter in path})
        self._numbers = count(1)

    def new_name(self) -> str:
        return f"govern_part_{next(self._numbers)}"

    def call(self, function: str, *arguments: str) -> str:
        return f"{self.schema}{function}({', '.join(arguments)})"

    def spelled(self, number: str, column: Column) -> str:
        return f"CAST({number} AS {self.schema}{self.text_type})"

    def stored(self, document: str, column: Column) -> str:
        """What to cast to the column's type."""
        return document

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str: ...

    @abstractmethod
    def folded(self, text: str) -> str:
        """Equal to a path exactly if `fold` makes it so."""

    @abstractmethod
    def document(self, raw: str, column: Column) -> str:
        """NULL unless it is JSON that the other methods can read."""

    @abstractmethod
    def rebuilt(self, document: str, levels: Sequence[Level]) -> str:
        """With the members of the objects at each level replaced. A path passes through arrays."""

    @abstractmethod
    def decoded(self, string: str) -> str: ...

    @abstractmethod
    def encoded(self, text: str) -> str: ...

    @abstractmethod
    def field(self, struct: str, name: str) -> str: ...

    @abstractmethod
    def struct(self, raw: str, column: Column, replaced: Mapping[str, str | None]) -> str:
        """With new values for some fields. None is a NULL that the field's type is not asked about."""

    @abstractmethod
    def each_element(self, raw: str, column: Column, body: Body) -> str: ...


class NestingSpelling(Spelling):
    """Puts the SQL for each level inside that for the one above."""

    def rebuilt(self, document: str, levels: Sequence[Level], prefix: str = "''") -> str:
        def replaced(member: Member) -> str:
            branches, onward = levels[0].branches(member), levels[0].onward
            if onward:
                inside = self.rebuilt(member.value, levels[1:], f"{member.path} || '.'")
                branches += f" WHEN {is_among(member.path, onward)} THEN {inside}"
            return f"CASE {branches} ELSE {member.value} END"

        def single(item: str) -> str:
            members = self.each_member(item, prefix, replaced)
            is_object, is_suspect = self.call("starts_with", item, "'{'"), self.matches(item, ENCODED_OBJECT)
            return f"CASE WHEN {is_object} THEN {members} WHEN {is_suspect} THEN 'null' ELSE {item} END"

        return self.through_arrays(document, single)

    @abstractmethod
    def through_arrays(self, value: str, body: Body) -> str:
        """Replaces a JSON value that is no array, and in an array each such value, however deep."""

    @abstractmethod
    def each_member(self, value: str, prefix: str, body: Callable[[Member], str]) -> str:
        """Replaces each value of a JSON object. NULL removes the member."""


def is_among(text: str, choices: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(quote, sorted(choices)))})"
