"""What the proxy asks of whoever decides, and the frozen answers that it gets."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol, TypeAlias

from proxy.catalog import Catalog, Kind, Table, TableName
from proxy.changes import Change

if TYPE_CHECKING:
    import pyarrow as pa

Scalar: TypeAlias = str | int | float | bool | date | None
Value: TypeAlias = Scalar | tuple[Scalar, ...]


@dataclass(frozen=True, slots=True)
class Snippet:
    """An SQL expression from a policy, with what its `:placeholders` stand for."""

    sql: str
    column: str | None = None  # for `:column`
    values: tuple[tuple[str, Value], ...] = ()  # a placeholder that is not here is NULL


class MaskKind(StrEnum):
    CLEAR = "clear"
    REDACT = "redact"
    EMAIL = "email"
    LAST4 = "last4"
    HASH = "hash"
    YEAR = "year"
    BUCKET = "bucket"
    SQL = "sql"
    NULLIFY = "nullify"
    DENY = "deny"
    STORED = "stored"  # the value if it matches a pattern, and otherwise NULL
    FIELDS = "fields"  # a struct or JSON value, with masks on some of its fields

    def fits(self, kind: Kind) -> bool:
        return kind in _FITTING.get(self, tuple(Kind))


_FITTING = {
    **dict.fromkeys((MaskKind.REDACT, MaskKind.EMAIL, MaskKind.LAST4, MaskKind.HASH, MaskKind.STORED), (Kind.TEXT,)),
    MaskKind.YEAR: (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ),
    MaskKind.BUCKET: (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT),
}


@dataclass(frozen=True, slots=True)
class Mask:
    kind: MaskKind
    size: Decimal | None = None  # of a bucket
    snippet: Snippet | None = None  # of an SQL mask
    pattern: str | None = None  # of what counts as stored
    fields: tuple[tuple[tuple[str, ...], Mask], ...] = ()  # by path; none is clear, and no path starts another

    def __str__(self) -> str:
        if self.kind is MaskKind.FIELDS:
            return "fields ({})".format(", ".join(f"{'.'.join(path)}: {mask}" for path, mask in self.fields))
        return f"bucket {self.size}" if self.kind is MaskKind.BUCKET else self.kind.value


@dataclass(frozen=True, slots=True)
class Reason:
    text: str
    place: str | None = None  # file:line of the rule


@dataclass(frozen=True, slots=True)
class Protected:
    """A column that holds tokens or ciphertext. Where its mask is `clear`, the caller may have them revealed."""

    table: str  # source.schema.table
    name: str
    tag: str
    is_token: bool  # and so the same for the same value


@dataclass(frozen=True, slots=True)
class ColumnAccess:
    name: str
    mask: Mask
    tags: tuple[str, ...] = ()  # opaque here: only handed on to the audit record
    reasons: tuple[Reason, ...] = ()
    protected: Protected | None = None


@dataclass(frozen=True, slots=True)
class TableAccess:
    """What one caller may see of one table. For a view: what applies on top of its definition."""

    allowed: bool
    columns: tuple[ColumnAccess, ...] = ()  # one for each column of an allowed table, in the table's order
    filters: tuple[Snippet, ...] = ()  # a row shows if all of them are true
    tags: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    complaint: str | None = None  # why a table that the caller is granted is refused all the same; told to them


@dataclass(frozen=True, slots=True)
class Glance:
    """As much of an allowed table's `TableAccess` as a catalog shows."""

    masks: Mapping[str, MaskKind]  # of the columns that are not clear
    is_filtered: bool


class Action(StrEnum):
    SELECT = "select"
    INSERT = "insert"
    UPDATE = "update"
    DELETE = "delete"
    CREATE = "create"


@dataclass(frozen=True, slots=True)
class Standing:
    """What one caller may do to one table, besides reading it."""

    actions: frozenset[Action]
    protected: Mapping[str, Protected]  # the columns, of any type, that must not be given a clear value
    is_author: bool = False  # whether they made it, through the proxy
    is_named: bool = False  # whether the policy names it in full, and not only by a wildcard
    unread: TableAccess | None = None  # for a caller who may insert but not select: as if they could


UNKNOWN = "\0"  # in a row for a screen, a value that is not worked out yet. No engine's text holds this character


class Screen(Protocol):
    """Keeps those who are barred out of the rows of one write."""

    @property
    def columns(self) -> Sequence[str]: ...

    def bars(self, rows: Sequence[Sequence[str | None]]) -> bool:
        """Whether any row, given as the text of its `columns`, must not be written, as of the last `refresh_bars`."""


class Clearance(Protocol):
    """One caller's standing on one source, for one purpose, under one policy version.

    Its answers never change, so plans are cached under its identity.
    """

    @property
    def policy_version(self) -> str: ...

    def access(self, table: Table) -> TableAccess: ...

    def glance(self, table: Table) -> Glance | None:
        """None unless it is allowed. It agrees with `access`, and is cheap enough to ask of every table."""

    def may_tokenize(self, tag: str) -> bool: ...

    def standing(self, table: Table) -> Standing: ...

    def may_write(self) -> bool:
        """Whether any grant allows this caller more than `select`, under any of their purposes."""

    def may_create(self, name: TableName) -> bool:
        """By the name alone: the table need not exist."""

    def may_create_in(self, schema: str | None) -> bool:
        """Whether a `create` grant covers every name in the schema; for None, any name anywhere in the source."""

    def snippets(self, *, own: bool) -> Sequence[Snippet]:
        """The SQL of every mask and filter in the policy, or with `own` of those that this caller is under."""

    def after(self, changes: Sequence[Change], catalog: Catalog) -> Clearance:
        """As it will be once this caller has made the changes, which lead to that catalog. Nothing is stored."""

    def screen(self, table: Table, changes: Sequence[Change], catalog: Catalog, *, adds_rows: bool) -> Screen | None:
        """For the statement that makes these changes; None where it can bring nobody back."""


class Revealer(Protocol):
    """Whoever keeps the values behind tokens and ciphertext. Every method blocks, and raises only VaultFailure."""

    def token(self, tag: str, value: str) -> str | None:
        """The value's token, if it has one."""

    def clear_type(self, column: Protected) -> pa.DataType: ...

    def reveal(self, column: Protected, stored: Sequence[str | None], kind: pa.DataType) -> pa.Array:
        """In order, with NULL for what is erased or unknown."""


class Authority(Protocol):
    """Whoever decides. The methods marked as blocking are called off the event loop."""

    @property
    def policy_version(self) -> str: ...

    @property
    def policy_status(self) -> str:
        """One word on whether there are newer policies than those in force."""

    def stale(self, since: float = ...) -> bool:
        """Whether `refresh` is due, for policies or lineage. It is asked before a statement, and before its rows.

        `since` is when the statement arrived, on the monotonic clock; an edit of the policies after that may be missed.
        """

    def refresh(self) -> None:
        """Blocking. Takes up changed policies, and lineage that another process has recorded."""

    @property
    def bars_version(self) -> int:
        """Of the list of those who are barred from every table; 0 while it is empty, and no write has a screen."""

    def bars_are_stale(self) -> bool:
        """Whether `refresh_bars` is due. It is asked before a write, and before its commit."""

    def refresh_bars(self) -> None:
        """Blocking."""

    def observe(self, source: str, catalog: Catalog) -> None:
        """Blocking. Is shown each new catalog before anything is decided on it."""

    def intend(self, user: str, source: str, changes: Sequence[Change]) -> object:
        """Blocking. Comes before the engine commits. From its return on, every process decides so that the data is
        safe whether the commit happens or not. Raises SqlError if that cannot be stored."""

    def settle(self, intent: object, *, committed: bool) -> None:
        """Blocking. Ends what `intend` began. It never comes if the outcome is unknown."""

    def clearance(
        self, user: str, purpose: str | None, source: str, catalog: Catalog, claims: Hashable = None
    ) -> Clearance:
        """The same object for as long as its answers hold. Raises Refusal for an unknown user or purpose.

        `claims` are those of the caller's token. Two callers of one name may have different ones.
        """
