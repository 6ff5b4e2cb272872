"""A rewritten statement, ready for any literals that fit its shape."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from proxy.access import Protected, TableAccess
from proxy.catalog import Column, Table, TableName
from proxy.changes import Change
from proxy.errors import (
    INSUFFICIENT_PRIVILEGE,
    POLICY_FAILED,
    UNDEFINED_TABLE,
    UNIQUE_VIOLATION,
    Refusal,
    SchemaChanged,
    SqlError,
    VaultFailure,
)
from proxy.evidence import Footprint
from proxy.reads import Read
from proxy.sql.inspection import Inspection
from proxy.sql.shape import HOLE
from proxy.writes import CopyFormat, Write

# Marks in a template, besides offsets in the caller's shape.
HIDDEN = -1  # what follows comes from a policy or a view
UNPLACED = -2  # what follows is the caller's

NULL_TEXT = "CAST(NULL AS varchar)"  # to DuckDB, a bare NULL is an integer

# What Govern's own checks in a write make the engine say.
OUTSIDE_FILTER, HIDDEN_CONFLICT = "govern: outside the filter", "govern: hidden conflict"

# One session goes to look a little early, so that the others need not.
_TRUST_SECONDS, _RENEWAL_SECONDS = 0.1, 0.09

_WITHHELD = "the statement failed; the engine's message is withheld, as it may quote a hidden value"
_CONSTRAINT_CLASS, _FOREIGN_KEY = "23", "23503"  # their messages hold names only, and their details values
# The engine's failures that say nothing of any value.
_IMPERSONAL_CLASSES = ("08", "25", "40", "53", "55", "57", "58")
_COMPILE_CLASSES = ("0A", "42")
# Ambiguous, duplicate or missing names, grouping, windows and types: found before any row is read.
_OF_STRUCTURE = ("42701", "42702", "42703", "42712", "42803", "42804", "42846", "42P10", "42P18", "42P19", "42P20")
_NOT_FOUND = re.compile(r'govern: no reg(class|type|proc|namespace|role) "?(.*)"', re.DOTALL)  # of a catalog's cast
_UNDEFINED = {"class": (UNDEFINED_TABLE, "relation"), "namespace": ("3F000", "schema"), "proc": ("42883", "function")}
_MADE_NAME = re.compile(r"\bgovern_\d+\b")
_ROW_REFERENCE = re.compile(r'\bgovern_row"?\.')
_IMPERSONAL = re.compile(
    r"division by zero|(small|big)?int(eger)? out of range|more than one row returned by a [a-z ]+"
)


class Lookup(NamedTuple):
    """A call of `tokenize`."""

    tag: str
    place: int  # among the statement's literals or parameters
    is_parameter: bool
    is_compared: bool  # for equality


class Reveal(NamedTuple):
    """A call of `detokenize`."""

    position: int  # among the result's columns; from the end, if it is negative
    columns: tuple[Protected, ...]  # several, all bound alike, behind a set operation


class Copy(NamedTuple):
    table: Table
    columns: tuple[Column, ...]
    options: CopyFormat


@dataclass(frozen=True)
class Writing:
    """What a plan that is no query needs besides its SQL. With no SQL, there is nothing to do."""

    what: Write
    tag: str  # with {} for the number of rows
    changes: tuple[Change, ...] = ()
    shows_rows: bool = False  # to the caller
    own_columns: int = 0  # how many of the last columns that it returns are Govern's
    inspection: Inspection | None = None
    watch: str = ""  # a count of hidden rows, which must be the same before and after
    probe: str = ""  # the template of a new table's or view's query, for the engine to describe first
    fill: Callable[[Sequence[str]], tuple[Change, ...]] | None = None  # once a new table's columns are known
    copy: Copy | None = None
    is_restricted: bool = True  # whether an error's detail or hint could tell of something hidden
    has_triggers: bool = False


@dataclass(eq=False)
class Plan:
    footprint: Footprint
    names: frozenset[str] | None  # the bare table names that it depends on; None for the whole catalog
    consulted: Mapping[int, str]  # the literals that it holds for, of those that mattered
    decisions: Mapping[TableName, TableAccess]
    refusal: Refusal | None = None
    template: str = ""  # SQL, with literals' indexes and marks between pairs of holes
    parameters: int = 0
    fenced: bool = False
    self_checking: bool = False  # whether it fails by itself once its tables have other columns
    fallible_policy: bool = False  # whether a mask or filter could fail on, and so quote, a raw value
    secret_names: frozenset[str] = field(default_factory=frozenset)
    own_names: Mapping[str, str] = field(default_factory=dict)
    scans: Mapping[str, str] = field(default_factory=dict)  # the table that each of Govern's CTEs stands for
    lookups: tuple[Lookup, ...] = ()
    reveals: tuple[Reveal, ...] = ()
    reads: tuple[Read, ...] = ()  # of a lake's tables; their SQL has holes for literals
    writing: Writing | None = None
    keys: Mapping[int, int] = field(default_factory=dict)  # the literals that may go as parameters, with their types
    checked: float = 0.0  # when the catalog was last seen to be unchanged
    asked: float = 0.0  # when somebody was last sent to look at it again

    def is_trusted(self, now: float) -> bool:
        """Whether a plan that notices a change of columns by itself may skip the look at the catalog."""
        return self.self_checking and now - self.checked < (
            _TRUST_SECONDS if self.asked > self.checked else _RENEWAL_SECONDS
        )

    @cached_property
    def key_types(self) -> tuple[int, ...]:
        return tuple(self.keys.values())

    def sql(self, literals: Sequence[str]) -> str:
        return self._format.format(*literals)

    def reads_with(self, literals: Sequence[str]) -> Sequence[Read]:
        return self.reads and [_filled_read(read, literals) for read in self.reads]

    def without_values(self, literals: Sequence[str]) -> Sequence[str]:
        """For where the statement is not run, since the engine must never get a value that is to be tokenized."""
        blanked = {lookup.place for lookup in self.lookups if not lookup.is_parameter}
        return [NULL_TEXT if at in blanked else text for at, text in enumerate(literals)] if blanked else literals

    def enforce(self) -> None:
        if refusal := self.refusal:  # a copy, since whoever catches it may move its offset
            raise Refusal(refusal.sqlstate, refusal.message, hint=refusal.hint, offset=refusal.offset)

    def holds_for(self, literals: Sequence[str]) -> bool:
        return all(literals[index] == text for index, text in self.consulted.items())

    def for_caller(self, error: SqlError, literals: Sequence[str]) -> SqlError:
        """The engine's error, less anything that could show a policy's text or a raw value, placed in the shape."""
        if isinstance(error, VaultFailure | Refusal | SchemaChanged):
            return error
        if self.writing and (own := _of_write(error, self.writing)):
            return own
        mark = UNPLACED if error.offset is None else self._mark_before(error.offset, literals)
        if mark == HIDDEN or self._may_quote_secret(error):
            advice = "An administrator can see the policy's SQL with `govern explain`."
            if mark == HIDDEN and error.sqlstate[:2] in _COMPILE_CLASSES:
                return SqlError(POLICY_FAILED, "a mask, a row filter or a view could not be evaluated", hint=advice)
            return SqlError(error.sqlstate, _WITHHELD, hint=advice)
        if found := _NOT_FOUND.search(error.message):
            sqlstate, what = _UNDEFINED.get(found[1], ("42704", found[1]))
            return SqlError(sqlstate, f'{what} "{found[2]}" does not exist')
        offset = None if mark == UNPLACED else mark
        hint, detail = (text and self._in_own_names(text) for text in (error.hint, error.detail))
        if self.writing and (self.writing.is_restricted or error.sqlstate == _FOREIGN_KEY):
            hint = detail = None
        return SqlError(error.sqlstate, self._in_own_names(error.message), hint=hint, detail=detail, offset=offset)

    def _in_own_names(self, text: str) -> str:
        return _MADE_NAME.sub(lambda made: self.own_names.get(made[0], made[0]), text)

    def _may_quote_secret(self, error: SqlError) -> bool:
        if error.sqlstate[:2] in _IMPERSONAL_CLASSES or _IMPERSONAL.fullmatch(error.message):
            return False
        is_bare = self.writing and self.writing.is_restricted
        said = error.message if is_bare else f"{error.message} {error.detail} {error.hint}"
        names_one = error.offset is None and any(name in said for name in self.secret_names)
        is_placed = error.sqlstate[:2] in _COMPILE_CLASSES and error.offset is not None
        is_of_the_text = is_placed or error.sqlstate in _OF_STRUCTURE or error.sqlstate[:2] == _CONSTRAINT_CLASS
        return names_one or (self.fallible_policy and not is_of_the_text)

    def _mark_before(self, offset: int, literals: Sequence[str]) -> int:
        mark, length = UNPLACED, 0
        for index, part in enumerate(self.template.split(HOLE)):
            if index % 2 and part[0] == "@":
                mark = int(part[1:])
            else:
                length += len(literals[int(part)] if index % 2 else part)
                if length > offset:
                    break
        return mark

    @cached_property
    def _format(self) -> str:
        parts = self.template.replace("{", "{{").replace("}", "}}").split(HOLE)
        parts[1::2] = ["" if part[0] == "@" else f"{{{part}}}" for part in parts[1::2]]
        return "".join(parts)


def _of_write(error: SqlError, writing: Writing) -> SqlError | None:
    if OUTSIDE_FILTER in error.message:
        return outside_filter(writing)
    if HIDDEN_CONFLICT in error.message:
        return SqlError(UNIQUE_VIOLATION, "a new row conflicts with one that you cannot update")
    if _ROW_REFERENCE.search(error.message) and error.sqlstate not in _OF_STRUCTURE:
        return SqlError(error.sqlstate, _WITHHELD)  # DuckDB prints an expression that it rejects, masks and all
    if writing.has_triggers and error.in_routine and error.sqlstate[:2] not in _IMPERSONAL_CLASSES:
        return SqlError(error.sqlstate, _WITHHELD, hint="It comes from a trigger, which sees raw rows.")
    return None


def outside_filter(writing: Writing) -> Refusal:
    message = f"a row written to {writing.what.table} does not pass your row filter"
    return Refusal(INSUFFICIENT_PRIVILEGE, message, hint="You can write only rows that you can then see.")


def _filled_read(read: Read, literals: Sequence[str]) -> Read:
    def filled(sql: str) -> str:
        return "".join(literals[int(part)] if at % 2 else part for at, part in enumerate(sql.split(HOLE)))

    conditions = tuple(replace(each, values=tuple(map(filled, each.values))) for each in read.conditions)
    moment = read.moment and replace(read.moment, value=filled(read.moment.value))
    return replace(read, conditions=conditions, moment=moment)
