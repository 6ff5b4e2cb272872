"""A session's temporary tables. They hold only what their caller has seen, so no policy applies to them.

Nobody else learns of them: what is copied through one is told as coming from where its own rows came from.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from proxy.access import (
    Action,
    Clearance,
    ColumnAccess,
    Glance,
    Mask,
    MaskKind,
    Reason,
    Screen,
    Snippet,
    Standing,
    TableAccess,
)
from proxy.catalog import TEMPORARY, Catalog, Table, TableName
from proxy.changes import Change, ColumnDropped, ColumnRenamed, Created, Dropped, Filled, Origin, Renamed

_OWN = Reason("a temporary table is its session's own")


@dataclass(frozen=True)
class Temporaries:
    fills: Mapping[TableName, tuple[Filled, ...]] = field(default_factory=dict)  # from lasting tables only

    def after(self, changes: Sequence[Change]) -> tuple[Temporaries, list[Change]]:
        """As they are after the changes; and the changes to lasting tables, with no temporary one among the origins."""
        now, lasting = self, list[Change]()
        for change in changes:
            for each in now._resolved(change) if isinstance(change, Filled) else [change]:
                if each.table.schema == TEMPORARY:
                    now = now._with(each)
                else:
                    lasting.append(each)
        return now, lasting

    def _resolved(self, change: Filled) -> Iterator[Filled]:
        """One write for each way by which rows came, as each was read under the lineage of its own time."""
        temporary = {name for name in change.read if name.schema == TEMPORARY}
        earlier = [fill for name in temporary for fill in self.fills.get(name, ())]
        ways = [
            change.read,
            *({table for fill in self.fills.get(name, ()) for table in fill.read} for name in temporary),
        ]
        blended = change.blended | {table for way in ways for table in way if sum(table in each for each in ways) > 1}
        columns = tuple((column, frozenset(_lasting(origins))) for column, origins in change.columns)
        seen = change.seen.lasting if isinstance(change.seen, OwnClearance) else change.seen
        read = change.read - temporary
        direct = Filled(change.table, columns, read, blended & read, seen, change.given)
        indirect = [
            Filled(
                change.table,
                tuple((name, frozenset(_through(origins, fill))) for name, origins in change.columns if fill.columns),
                fill.read,
                fill.read if fill.table in blended else fill.blended | (blended & fill.read),
                fill.seen,
                change.given | {name for name, origins in change.columns if _is_given(origins, fill)},
            )
            for fill in earlier
        ]
        yield from [*indirect, direct] if direct.read or not indirect else indirect

    def _with(self, change: Change) -> Temporaries:
        fills, own = dict(self.fills), self.fills.get(change.table, ())
        match change:
            case Filled():
                if any(change == each and change.seen is each.seen for each in own):
                    return self
                fills[change.table] = (*own, change)
            case Created() | Dropped():
                fills.pop(change.table, None)
            case Renamed():
                fills[change.to] = tuple(replace(fill, table=change.to) for fill in fills.pop(change.table, ()))
            case ColumnRenamed() | ColumnDropped():
                to = change.to if isinstance(change, ColumnRenamed) else None
                fills[change.table] = tuple(_renamed(fill, change.column, to) for fill in own)
        return Temporaries(fills)


@dataclass(frozen=True, eq=False)
class OwnClearance:
    """A session's standing, where it has tables that others do not."""

    lasting: Clearance
    temporaries: Temporaries

    @property
    def policy_version(self) -> str:
        return self.lasting.policy_version

    def access(self, table: Table) -> TableAccess:
        if table.name.schema != TEMPORARY:
            return self.lasting.access(table)
        columns = tuple(ColumnAccess(column.name, Mask(MaskKind.CLEAR)) for column in table.columns)
        return TableAccess(True, columns, reasons=(_OWN,))

    def glance(self, table: Table) -> Glance | None:
        return Glance({}, is_filtered=False) if table.name.schema == TEMPORARY else self.lasting.glance(table)

    def standing(self, table: Table) -> Standing:
        if table.name.schema != TEMPORARY:
            return self.lasting.standing(table)
        return Standing(frozenset(Action), {}, is_author=True)

    def after(self, changes: Sequence[Change], catalog: Catalog) -> Clearance:
        temporaries, lasting = self.temporaries.after(changes)
        return OwnClearance(self.lasting.after(lasting, catalog) if lasting else self.lasting, temporaries)

    def screen(self, table: Table, changes: Sequence[Change], catalog: Catalog, *, adds_rows: bool) -> Screen | None:
        if table.name.schema == TEMPORARY:
            return None
        return self.lasting.screen(table, self.temporaries.after(changes)[1], catalog, adds_rows=adds_rows)

    def may_tokenize(self, tag: str) -> bool:
        return self.lasting.may_tokenize(tag)

    def may_write(self) -> bool:
        return self.lasting.may_write()

    def may_create(self, name: TableName) -> bool:
        return self.lasting.may_create(name)

    def may_create_in(self, schema: str | None) -> bool:
        return self.lasting.may_create_in(schema)

    def snippets(self, *, own: bool) -> Sequence[Snippet]:
        return self.lasting.snippets(own=own)


def _lasting(origins: frozenset[Origin]) -> Iterator[Origin]:
    for origin in origins:
        if origin.table.schema != TEMPORARY:
            yield replace(origin, through=None) if origin.through and origin.through.schema == TEMPORARY else origin


def _through(origins: frozenset[Origin], fill: Filled) -> Iterator[Origin]:
    held = dict(fill.columns)
    for origin in origins:
        if origin.table != fill.table:
            continue
        is_count_of_rows = origin.column not in held and origin.column == "*"
        firsts = [Origin(table, "*") for table in fill.read] if is_count_of_rows else held.get(origin.column, ())
        yield from (replace(first, flow=first.flow.then(origin.flow)) for first in firsts)


def _is_given(origins: frozenset[Origin], fill: Filled) -> bool:
    return any(origin.table == fill.table and origin.column in fill.given for origin in origins)


def _renamed(fill: Filled, column: str, to: str | None) -> Filled:
    columns = ((to if name == column else name, origins) for name, origins in fill.columns)
    given = frozenset(filter(None, (to if name == column else name for name in fill.given)))
    return replace(fill, columns=tuple((name, origins) for name, origins in columns if name is not None), given=given)
