"""Finds where the policies do not fit what a source really holds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from govern.errors import Mistake, in_file_order
from govern.lineage.graph import NO_LINEAGE
from govern.policy.entries import Entry, Listing
from govern.policy.entry_fit import unmatched_entries
from govern.policy.field_fit import unfit_fields
from govern.policy.inheritance import Inheritance
from govern.policy.policies import Policies
from govern.policy.precedence import mask_rules
from govern.policy.protection import Protection, protection_of
from govern.policy.rules import Case, MaskChoice
from govern.policy.spelling import closest, did_you_mean
from govern.policy.tagging import NO_HISTORY, ColumnHistory, Tagging, column_listings, entry_groups
from govern.warning_codes import Code
from proxy.catalog import Catalog, Column, Kind, Table, TableName


class Ruling(NamedTuple):
    protection: Protection | None
    masks: tuple[Case[MaskChoice], ...]  # defaults and exceptions


class Rulings:
    """The rules on each column, worked out once for all columns that are tagged alike."""

    def __init__(self, policies: Policies) -> None:
        self.policies = policies
        self._known: dict[object, dict[object, Ruling]] = {}

    def of(self, tagging: Tagging) -> Iterator[Ruling]:
        policies, layers, marks = self.policies, tagging.layers, tagging.heritage.marks
        known = self._known.setdefault((tagging.heritage.former_tags, *(layer.tags for layer in layers)), {})
        for position, own in enumerate(zip(*(layer.columns for layer in layers), strict=True)):
            key = (own, *marks[position]) if marks else own
            if key not in known:
                cases = tuple(case for rule in mask_rules(tagging, position, policies.masks) for case in rule.cases)
                known[key] = Ruling(protection_of(tagging, position, policies.protection), cases)
            yield known[key]


def misfits(
    source: str,
    catalog: Catalog,
    policies: Policies,
    histories: Mapping[TableName, ColumnHistory] | None = None,
    inheritance: Inheritance | None = None,
) -> list[Mistake]:
    """Masks and protections that do not fit a column's type, vanished tagged columns, and entries for no table."""
    inheritance, rulings = inheritance or Inheritance(NO_LINEAGE, policies), Rulings(policies)
    found = list(unmatched_entries({source: catalog}, policies))
    for name, table in catalog.tables.items():
        history = (histories or {}).get(name, NO_HISTORY)
        found += unfit_table(source, table, inheritance.shared_tagging(source, table, history), history, rulings)
    return list(in_file_order(found))


def unfit_table(
    source: str, table: Table, tagging: Tagging, history: ColumnHistory, rulings: Rulings
) -> Iterator[Mistake]:
    name, policies = f"{source}.{table.name}", rulings.policies
    entries = entry_groups(source, table, policies.entries, history)[0]
    has_fields = any(entry.has_fields for entry in entries)
    for column in history.recalled(table).columns:
        if has_fields or column.name_is_reused:
            listings = column_listings(entries, column, history)
            yield from unfit_fields(f"{name}.{column.name}", column, listings, tagging.tags, policies)
            yield from _shared_names(f"{name}.{column.name}", column, listings)
    yield from _unfit_masks(name, table, rulings.of(tagging))
    yield from _vanished_columns(name, table, tagging)
    yield from _displaced_columns(name, table, tagging, entries)


def _unfit_masks(name: str, table: Table, rulings: Iterable[Ruling]) -> Iterator[Mistake]:
    for column, (protection, masks) in zip(table.columns, rulings, strict=True):
        if protection:
            if column.kind is Kind.TEXT:
                continue
            message = f"{name}.{column.name} is {column.type}, not text, so it holds clear values"
            yield Code.UNFIT_PROTECTION.at(
                protection.rule.place, message, "load it into a new table with `govern load`"
            )
        for case in masks:
            if not (kind := case.outcome.kind).fits(column.kind):
                message = f"mask '{kind}' does not fit {name}.{column.name} ({column.type}), so it acts as nullify"
                yield Code.UNFIT_MASK.at(case.place, message, "give the column a tag whose mask fits it")


def _shared_names(name: str, column: Column, listings: list[Listing]) -> Iterator[Mistake]:
    former = {each.casefold() for each in column.former_names} - {column.name.casefold()}
    for listing in listings if column.name_is_reused else ():
        if listing.name.casefold() in former and listing.all_tags:
            message = f"{name} was called '{listing.name}', so it has the tags of this line too"
            hint = f"list it as `{column.name}: {{tags: [...], id: {column.id}}}`"
            yield Code.RENAMED_COLUMN.at(listing.place, message, hint)


def _displaced_columns(name: str, table: Table, tagging: Tagging, entries: Iterable[Entry]) -> Iterator[Mistake]:
    """Only the state knows where their tags went, and a review of the policy does not show it."""
    gone = tagging.heritage.displaced and tagging.heritage.displaced - {each.name.casefold() for each in table.columns}
    for listing in (each for entry in entries if entry.is_exact for old in gone for each in entry.listings_of(old)):
        if listing.all_tags:
            message = f"the column '{listing.name}' of {name} was renamed or dropped through Govern"
            hint = "a renamed one keeps its tags; list its new name, or remove the line"
            yield Code.RENAMED_COLUMN.at(listing.place, message, hint)


def _vanished_columns(name: str, table: Table, tagging: Tagging) -> Iterator[Mistake]:
    for listing in tagging.vanished:
        meant = closest(listing.name, [column.name for column in table.columns])
        hint = did_you_mean(meant) if meant else "rename or remove it here, or list it under the table's `dropped`"
        message = f"{name} has no column '{listing.name}', so the table is refused"
        yield Code.VANISHED_COLUMN.at(listing.place, message, hint)
