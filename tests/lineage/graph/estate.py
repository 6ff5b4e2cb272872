"""A real authority and state, told of writes as the proxy would tell it."""

from itertools import count
from textwrap import dedent

from sqlalchemy import select

from govern.authority import PolicyAuthority
from govern.lineage.facts import Derivation, FullName, Input
from govern.policy import parse_policies
from govern.state.schema import lineage_nodes
from proxy.access import Glance, Mask, MaskKind
from proxy.catalog import Catalog, Column, Kind, Table, TableName
from proxy.changes import (
    ColumnAdded,
    ColumnDropped,
    ColumnRenamed,
    Created,
    Dropped,
    Filled,
    Flow,
    Origin,
    Renamed,
)

RULES = """
tags: {data: , hr: , work: , zone.cold: , pii: , pii.email: , pii.name: , geo: , regional: }
groups: {staff: [], builders: [staff]}
users:
  bob: {groups: [builders]}
  bea: {groups: [builders]}
  ana: {groups: [staff], countries: [DE]}
  amy: {groups: [staff], countries: [FR]}
  kim: {groups: [staff], countries: [DE], contractor: true}
grants:
  data: [{allow: [select], for: {groups: staff}}]
  hr: [{deny: [select, insert], for: {contractor: true}}]
  work: [{allow: [insert, update, delete, create], for: {groups: staff}}]
masks:
  unclassified: {mask: nullify}
  pii: {mask: redact, except: [{for: {groups: builders}, mask: clear}]}
  pii.email: {mask: email, except: [{for: {groups: builders}, mask: clear}, {for: {user: ana}, mask: hash}]}
filters:
  geo: {where: ":column IN (:countries)", except: [{for: {groups: builders}}]}
  regional: {where: "region IN (:countries)", except: [{for: {groups: builders}}]}
"""
TABLES = """
"*.*.*": {tags: [data]}
shop.mart.*: {tags: [work]}
shop.main.person: {columns: {id: [], email: [pii.email], name: [pii.name]}}
shop.main.customer: {columns: {id: [], email: [pii.email], country: [geo]}}
shop.main.staff: {tags: [hr], columns: {id: []}}
shop.main.site: {tags: [regional], columns: {"*": []}}
"""
BASE = {
    "main.person": "id email name note",
    "main.customer": "id email country",
    "main.staff": "id",
    "main.site": "id region",
}
SOURCES = {"shop": "postgres", "crm": "duckdb"}


class HeldPolicies:
    mistakes = ()

    def stale(self, since=None):
        return False


def name(text):
    return TableName(*text.split(".")) if "." in text else TableName("mart", text)


def full(text):
    return FullName(*text.split(".")) if text.count(".") == 2 else FullName("shop", name(text).schema, name(text).name)


def origin(text, flow=Flow.COPY, mask=None):
    table, _, column = text.rpartition(".")
    return Origin(name(table), column, flow, Mask(MaskKind(mask)) if isinstance(mask, str) else mask)


def changed(text):
    return origin(text, Flow.TRANSFORMED)


def fill(table, read=(), blended=(), seen=None, **columns):
    """Each column gets an origin, a list of them, or None for a constant."""
    listed = {
        column: given if isinstance(given, list) else [given] if given else [] for column, given in columns.items()
    }
    origins = {
        column: frozenset(origin(o) if isinstance(o, str) else o for o in each) for column, each in listed.items()
    }
    tables = {*map(name, read), *(each.table for found in origins.values() for each in found)}
    return Filled(name(table), tuple(origins.items()), frozenset(tables), frozenset(map(name, blended)), seen)


def make(table, read=(), blended=(), seen=None, **columns):
    return [Created(name(table), tuple(columns)), fill(table, read, blended, seen, **columns)]


def rename(table, to):
    return Renamed(name(table), name(to))


def drop(table):
    return Dropped(name(table))


def told(table, witness="dbt", replaces=True, **columns):
    def given(text):
        table, _, column = text.rpartition(".")
        return Input(full(table), column, Flow.COPY)

    inputs = {column: frozenset([given(each) if isinstance(each, str) else each]) for column, each in columns.items()}
    read = frozenset(each.table for found in inputs.values() for each in found)
    return Derivation(full(table), inputs, read, witness, replaces)


class Estate:
    def __init__(self, state, tables=None):
        self.state, self.live, self._ids = state, HeldPolicies(), count(1)
        self.entries("")
        self.authority = PolicyAuthority(self.live, state, SOURCES)
        self.tables = {} if tables is None else tables
        if tables is None:
            for table, columns in BASE.items():
                self.put(table, columns, observe=False)
        self.observe()

    def entries(self, more, tables=TABLES, rules=RULES):
        lines = "".join(f"  {line}\n" for line in (tables + dedent(more)).splitlines())
        self.live.current = parse_policies({"rules.yaml": rules, "tables.yaml": f"tables:\n{lines}"}, SOURCES)

    def put(self, table, columns, observe=True, **rest):
        """Around the proxy."""
        made = tuple(Column(each, "text", Kind.TEXT) if isinstance(each, str) else each for each in _split(columns))
        self.tables[name(table)] = Table(name(table), made, **rest)
        if observe:
            self.observe()

    def observe(self):
        self.catalog = Catalog("shop", dict(self.tables), ("main",))
        self.authority.observe("shop", self.catalog)

    def write(self, user, *changes):
        intent = self.authority.intend(user, "shop", changes)
        self.commit(*changes)
        self.authority.settle(intent, committed=True)
        self.observe()

    def commit(self, *changes):
        """The engine's part."""
        for change in changes:
            table = str(change.table)
            had = [column.name for column in self.tables[change.table].columns] if change.table in self.tables else []
            match change:
                case Created():
                    self.put(table, change.columns, observe=False)
                case Renamed() | Dropped():
                    del self.tables[change.table]
                    if isinstance(change, Renamed):
                        self.put(str(change.to), had, observe=False)
                case ColumnAdded():
                    self.put(table, [*had, change.column], observe=False)
                case ColumnRenamed():
                    self.put(table, [change.to if each == change.column else each for each in had], observe=False)
                case ColumnDropped():
                    self.put(table, [each for each in had if each != change.column], observe=False)

    def record(self, *facts):
        return self.authority.lineage.record(facts, self.live.current)

    def clearance(self, user):
        if self.authority.stale():
            self.authority.refresh()
        return self.authority.clearance(user, None, "shop", self.catalog)

    def access(self, user, table):
        """Each decision that a test asks for is also held against the catalog's shortcut to it."""
        clearance, table = self.clearance(user), self.tables[name(table)]
        access = clearance.access(table)
        masks = {each.name: each.mask.kind for each in access.columns if each.mask.kind is not MaskKind.CLEAR}
        assert clearance.glance(table) == (Glance(masks, bool(access.filters)) if access.allowed else None)
        return access

    def standing(self, user, table):
        return self.clearance(user).standing(self.tables[name(table)])

    def masks(self, user, table):
        access = self.access(user, table)
        assert access.allowed, access.reasons
        return {column.name: str(column.mask) for column in access.columns}

    def rows(self, user, table):
        """The columns that rows are filtered on, or why there are none."""
        access = self.access(user, table)
        if not access.allowed:
            return "locked" if access.complaint else "denied"
        return [each.column or each.sql for each in access.filters]

    def stored(self):
        with self.state.database.reading() as connection:
            return {row.name: row.body for row in connection.execute(select(lineage_nodes))}


def _split(columns):
    return columns.split() if isinstance(columns, str) else columns
