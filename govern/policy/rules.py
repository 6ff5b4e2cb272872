"""Callers and rules, in the form that deciding needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Generic, Literal, TypeAlias, TypeVar

from govern.policy.document import Place
from proxy.access import Mask, MaskKind, Scalar, Snippet, Value
from proxy.sql.row_names import row_names

T = TypeVar("T")
Method: TypeAlias = Literal["token", "encrypt", "clear"]
Typed: TypeAlias = frozenset[tuple[str, Scalar]]

UNCLASSIFIED = "unclassified"
_TYPE_NAMES = {str: "text", bool: "a boolean", int: "a number", float: "a number", date: "a date"}


_names = lru_cache(1024)(row_names)


def type_name(value: object) -> str:
    return _TYPE_NAMES.get(type(value), "nothing")


def typed(value: Value) -> Typed:
    """Each item with its type, since to Python `True` equals 1."""
    return frozenset((type_name(item), item) for item in (value if isinstance(value, tuple) else (value,)))


@lru_cache(4096)
def branch(tag: str) -> tuple[str, ...]:
    """The tag and those above it, most specific first."""
    parts = tag.split(".")
    return tuple(".".join(parts[:length]) for length in range(len(parts), 0, -1))


def covering(tags: Iterable[str]) -> set[str]:
    """Every tag whose rules cover one of these."""
    return {above for tag in tags for above in branch(tag)}


@lru_cache(4096)
def tips(tags: frozenset[str]) -> frozenset[str]:
    """Those that have no more specific one beside them."""
    return tags - covering(tag.rpartition(".")[0] for tag in tags)


@dataclass(frozen=True, slots=True)
class Subject:
    """A kind of person, and the tags by which one is named."""

    table: str
    key: str
    identifiers: tuple[str, ...]
    personal: tuple[str, ...]  # the tags that `anonymize` blanks, as written
    place: Place = field(compare=False)

    @property
    def personal_tags(self) -> frozenset[str]:
        """Each covers its children. Unless they are listed: `pii`, and the whole branch of each identifier."""
        roots = {branch(tag)[-1] for tag in self.identifiers} - {branch(self.key)[-1]}
        return frozenset([*self.identifiers, *(self.personal or ["pii", *roots])])


@dataclass(frozen=True, slots=True)
class User:
    groups: tuple[str, ...]  # only the direct ones
    purposes: tuple[str, ...]
    attributes: Mapping[str, Value] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Claims:
    """What an identity provider says of a caller. Compared as text, since to Python `True` equals 1."""

    user: User = field(compare=False)
    spelling: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        user = self.user
        object.__setattr__(self, "spelling", repr((user.groups, user.purposes, sorted(user.attributes.items()))))


@dataclass(frozen=True, slots=True, eq=False)
class Caller:
    """Who asks, and why. Compared by identity, under which verdicts are cached: keep one for many decisions."""

    user: str
    purpose: str | None
    groups: tuple[str, ...]  # direct or not, sorted
    attributes: Mapping[str, Value] = field(repr=False)
    claims: Claims | None = None  # of the token that they came with

    def fact(self, name: str) -> Value:
        """What a key of `for` is compared with, and what a placeholder stands for."""
        match name:
            case "user":
                return self.user
            case "purpose":
                return self.purpose
            case "groups":
                return self.groups
        return self.attributes.get(name)

    def leaves_open(self, name: str, values: Typed) -> bool:
        """Whether a token says nothing that those values can be compared with."""
        if self.claims is None or name == "purpose":
            return False
        kinds = {kind for kind, _ in typed(self.fact(name))}
        return bool(kinds) and kinds.isdisjoint(kind for kind, _ in values)


@dataclass(frozen=True, slots=True)
class Expression:
    sql: str
    placeholders: frozenset[str]

    @property
    def uses_column(self) -> bool:
        return "column" in self.placeholders

    @property
    def names(self) -> frozenset[str]:
        """Folded, each name in it that may mean a column of the row."""
        return _names(self.sql)

    def bind(self, caller: Caller, column: str | None) -> Snippet:
        facts = ((name, caller.fact(name)) for name in sorted(self.placeholders - {"column"}))
        return Snippet(self.sql, column, tuple((name, fact) for name, fact in facts if fact is not None))


@dataclass(frozen=True, slots=True)
class MaskChoice:
    kind: MaskKind
    size: Decimal | None = None
    expression: Expression | None = None

    def bind(self, caller: Caller, column: str) -> Mask:
        return Mask(self.kind, self.size, self.expression.bind(caller, column) if self.expression else None)


@dataclass(frozen=True, slots=True, eq=False)
class Case(Generic[T]):
    """A grant, an exception or a rule's default: an outcome, for whom, and until when."""

    tag: str
    outcome: T
    place: Place
    wanted: Mapping[str, Typed] = field(default_factory=dict, repr=False)  # the keys of `for`
    until: date | None = None


@dataclass(frozen=True, slots=True)
class Rule(Generic[T]):
    default: Case[T]
    exceptions: tuple[Case[T], ...]

    @property
    def cases(self) -> tuple[Case[T], ...]:
        return self.default, *self.exceptions


@dataclass(frozen=True, slots=True)
class Effect:
    allows: bool
    actions: frozenset[str]


Grant: TypeAlias = Case[Effect]
MaskRule: TypeAlias = Rule[MaskChoice]
FilterRule: TypeAlias = Rule[Expression | None]  # None exempts
