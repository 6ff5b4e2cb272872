"""A policy in two forms: the file that Govern reads, and the tables that it leaves to a caller, worked out in Python.

Each column is tagged with its own name, and each table with its own, so no two rules ever overlap.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.twin.masks import CLEAR, DENY, HASH
from tests.twin.shop import ROSTER, UNTAGGED

SOURCE = "shop"
PARENT_GROUP = "staff"


@dataclass(frozen=True)
class Caller:
    name: str
    group: str
    attributes: dict = field(default_factory=dict)

    def matches(self, who):
        facts = {"user": [self.name], "groups": [self.group, PARENT_GROUP]}
        facts |= {name: value if isinstance(value, list) else [value] for name, value in self.attributes.items()}
        return all(wanted in facts.get(key, []) for key, wanted in who.items())


@dataclass(frozen=True)
class Filter:
    where: str
    passes: Callable  # of the raw value and the caller


@dataclass(frozen=True)
class Rule:
    default: object
    exceptions: list = field(default_factory=list)  # pairs of a `for` and a mask, a filter, or None for no filter

    def outcome(self, caller):
        return next((outcome for who, outcome in self.exceptions if caller.matches(who)), self.default)


IN_REGIONS = Filter(":column IN (:regions)", lambda value, caller: value in caller.attributes.get("regions", []))
# Planners test cheap conditions first, so a cheap filter would hide a missing fence.
COSTLY_IN_REGIONS = Filter(f"{'reverse(' * 12}:column{')' * 12} IN (:regions)", IN_REGIONS.passes)
ON_ROSTER = Filter(
    ":column IN (SELECT squad FROM roster WHERE login = :user)",
    lambda value, caller: bool(value) and any((r["login"], r["squad"]) == (caller.name, value) for r in ROSTER.rows),
)


@dataclass(frozen=True)
class Policy:
    callers: list
    masks: dict  # by column name
    filters: dict = field(default_factory=dict)  # by column name
    denies: dict = field(default_factory=dict)  # by table name: a `for`

    def document(self, tables, main_schema):
        tagged = [table for table in tables if table.name not in UNTAGGED]
        columns = {column for table in tagged for column in table.columns}
        roots = [table.name for table in tagged if not table.parent]
        return {
            "tags": dict.fromkeys(sorted([*map(_table_tag, roots), *map(_column_tag, columns)]), ""),
            "tables": {_path(table, main_schema): entry for table in tagged if (entry := _entry(table, tagged))},
            "groups": {caller.group: [PARENT_GROUP] for caller in self.callers},
            "users": {caller.name: {"groups": [caller.group], **caller.attributes} for caller in self.callers},
            "grants": {_table_tag(name): self._grants(name) for name in roots},
            "masks": {_column_tag(name): _mask_rule(rule) for name, rule in self.masks.items() if name in columns},
            "filters": {_column_tag(name): _filter_rule(rule) for name, rule in self.filters.items()},
        }

    def leaves(self, caller, tables, hash_key):
        """The tables that the caller may read, with hidden rows deleted and masked cells overwritten."""
        return [self._cut(table, caller, hash_key) for table in tables if self._is_granted(table, caller)]

    def _grants(self, name):
        denied = [{"deny": ["select"], "for": self.denies[name]}] if name in self.denies else []
        return [{"allow": ["select"], "for": {"groups": PARENT_GROUP}}, *denied]

    def _is_granted(self, table, caller):
        who = self.denies.get(table.parent or table.name)
        return table.name not in UNTAGGED and not (who and caller.matches(who))

    def _cut(self, table, caller, hash_key):
        masks = {name: self.masks.get(name, Rule(CLEAR)).outcome(caller) for name in table.columns}
        masks = {name: mask for name, mask in masks.items() if mask is not DENY}
        filters = {name: rule.outcome(caller) for name, rule in self.filters.items() if name in table.columns}
        rows = [
            {name: mask(row[name], row, hash_key) for name, mask in masks.items()}
            for row in table.rows
            if all(each.passes(row[name], caller) for name, each in filters.items() if each)
        ]
        columns = {name: _masked_type(table.columns[name], mask) for name, mask in masks.items()}
        keeps_key = all(masks.get(name) in (CLEAR, HASH) for name in table.key)
        return replace(table, columns=columns, rows=rows, key=table.key if keeps_key else ())


def _masked_type(declared, mask):
    """A masked text is never cut to its column's length."""
    return "varchar" if mask is not CLEAR and str(declared).startswith("varchar") else declared


def _table_tag(name):
    return "table_" + "".join(filter(str.isalnum, name))


def _column_tag(name):
    return "column_" + "".join(char if char.isascii() and char.isalnum() else "_" for char in name)


def _path(table, main_schema):
    return f"{SOURCE}.{table.name}" if "." in table.name else f"{SOURCE}.{main_schema}.{table.name}"


def _entry(table, tables):
    """A child lists only its own columns: the rest must come from its parent."""
    inherited = next((each.columns for each in tables if each.name == table.parent), {})
    columns = {name: [_column_tag(name)] for name in table.columns if name not in inherited}
    if table.parent:
        return columns and {"columns": columns}
    return {"tags": [_table_tag(table.name)], "columns": columns}


def _mask_rule(rule):
    exceptions = [{"for": who, "mask": mask.spelling} for who, mask in rule.exceptions]
    return {"mask": rule.default.spelling, "except": exceptions}


def _filter_rule(rule):
    exceptions = [{"for": who} | ({"where": each.where} if each else {}) for who, each in rule.exceptions]
    return {"where": rule.default.where, "except": exceptions}
