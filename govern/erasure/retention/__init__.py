"""Plans what the `retention` section asks for at a given moment. It only reads."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from govern.erasure.blanks import blanks_of
from govern.erasure.finding.fates import in_foreign_keys
from govern.erasure.finding.homes import kinds_at_home
from govern.erasure.finding.stages import stages
from govern.erasure.finding.treatment import erasure_rules, unreviewed_columns
from govern.erasure.plan import Item, Plan, Unreached
from govern.erasure.retention.cascade import Cascade
from govern.erasure.retention.clocks import Clock, clock_of, is_borrowed, personal_in, rules_for
from govern.erasure.retention.copies import stale_copies
from govern.erasure.retention.references import references_to, relatives
from govern.erasure.selection import Cells, Match, Selection, united
from govern.erasure.stores import StoreFailure
from govern.lineage.facts import FullName
from govern.lineage.records import full_name
from proxy.catalog import TEMPORARY

if TYPE_CHECKING:
    from govern.erasure.estate import Estate

_WHOLLY_HELD = "a legal hold is in force, and the held subject's rows cannot be told apart here"


def plan_retention(estate: Estate, now: datetime, held: Sequence[Plan]) -> Plan:
    """`held` are the plans of the subjects under a legal hold. A `retain` item has a count, and no selection."""
    if not estate.policies.retention:
        return Plan(())
    items: list[Item] = []
    unreached: list[Unreached] = []
    down = dict(estate.down)
    for source in (each for each in estate.config.sources if each not in down):
        planner = _Planner(estate, source, now, held)
        try:
            items += planner.items()
        except StoreFailure as failure:
            down[source] = str(failure)
        unreached += planner.unreached
    unreached += stale_copies(estate, {item.table for item in items})
    return Plan(tuple(sorted(items, key=lambda item: item.stage)), unreached=tuple(unreached), down=down)


class _Planner:
    """For one source: no foreign key leaves it."""

    def __init__(self, estate: Estate, source: str, now: datetime, held: Sequence[Plan]) -> None:
        self._estate, self._source, self._now, self._policies = estate, source, now, estate.policies
        self._tables = {
            name: table
            for name, table in sorted(estate.tables.items())
            if name.source == source
            and name.schema != TEMPORARY
            and (table.definition is None or table.is_materialized)
        }
        clocks = ((name, clock_of(table, estate.tagging(name), self._policies)) for name, table in self._tables.items())
        self._clocks = {name: clock for name, clock in clocks if clock}
        self._stages = stages(self._tables)
        self._held, self._wholly_held = self._holds(held)
        self.unreached: list[Unreached] = []

    def items(self) -> list[Item]:
        self.unreached += self._out_of_sight()
        expired = {name: self._expired(name) for name in self._due()}
        free = {name: each for name, each in expired.items() if name not in self._wholly_held}
        deleted = {name: each for name, each in free.items() if self._clocks[name].action == "delete"}
        references = references_to(deleted, self._tables, self._why_kept)
        cascade = Cascade(deleted, references, self._held, self._tally)
        items = [self._anonymizing(name, each) for name, each in free.items() if name not in deleted]
        for name in cascade.tables:
            leading = next((each for each in references if each.child == name and each.is_followed), None)
            via, parent = (leading.via, leading.parent) if leading else (self._clocks[name].via(self._now), None)
            items.append(Item(name, "delete", *cascade.going(name), self._stages[name], via, parent))
        for name, selection in expired.items():
            items += self._retaining(name, selection, *(cascade.kept(name) if name in deleted else (0, [])))
        return items

    def _tally(self, name: FullName, selection: Selection, columns: Sequence[str] = ()) -> Counter[Cells]:
        return self._estate.store(self._source).tally(self._tables[name], selection, columns)

    def _holds(self, plans: Sequence[Plan]) -> tuple[Mapping[FullName, tuple[Match, ...]], set[FullName]]:
        """What to spare in each table, and the tables in which that cannot be said."""
        selections, unclear = defaultdict(list), {each.place for plan in plans for each in plan.unreached}
        for item in (item for plan in plans for item in plan.items):
            selections[item.table].append(item.held)
            if item.action == "rebuild" and not item.held.wanted:
                unclear.add(str(item.table))
        spared, wholly = {}, set()
        for name, table in self._tables.items():
            family = [name, *relatives(name, table)]
            terms = united(each for member in family for each in selections[member]).wanted
            spared[name] = tuple(term for term in terms if isinstance(term, Match) and term.keys)
            needed = {column for match in spared[name] for column in (*match.columns, *match.nulls)}
            if not unclear.isdisjoint(map(str, family)) or not needed <= {column.name for column in table.columns}:
                spared[name] = ()
                wholly.add(name)
        return spared, wholly

    def _out_of_sight(self) -> Iterator[Unreached]:
        for table, reason in self._estate.store(self._source).unreadable().items():
            entries = self._policies.entries.matching(self._source, table)
            listings = (listing for entry in entries for listing in entry.listings)
            if any(rules_for(listing.all_tags, self._policies) for listing in listings):
                yield Unreached(str(full_name(self._source, table)), reason)

    def _due(self) -> Iterator[FullName]:
        """The tables whose rules can be enforced. The others are named as not reached."""
        ruled = [name for name in self._clocks if not is_borrowed(self._estate.tagging(name), self._policies)]
        for name in self._clocks:
            table = self._tables[name]
            if any(full_name(self._source, each) in ruled for each in table.ancestors):
                continue
            if name not in ruled:
                if not table.descendants:
                    self.unreached.append(Unreached(str(name), "only a former name has the tag; give it an entry"))
            elif reason := self._obstacle(name, self._clocks[name]):
                self.unreached.append(Unreached(str(name), reason))
            else:
                yield name

    def _obstacle(self, name: FullName, clock: Clock) -> str | None:
        if reason := self._estate.store(self._source).unwritable(self._tables[name]):
            return f"its expired rows cannot be removed: {reason}"
        if not clock.fault and clock.action == "anonymize" and not personal_in(self._estate, name):
            return "its rule says `anonymize`, and none of its columns is tagged as personal; tag them"
        return clock.fault

    def _expired(self, name: FullName) -> Selection:
        first, *others = self._clocks[name].deadlines(self._now)
        return Selection((replace(first, also=tuple(others)),))

    def _why_kept(self, child: FullName, parent: FullName) -> str | None:
        if child in self._clocks:
            return "rows that have a retention rule of their own"
        if any(kinds_at_home(each, self._policies) for each in (child, *relatives(child, self._tables[child]))):
            return "subjects' own rows"
        if child in self._wholly_held:
            return "rows that may be under a legal hold"
        own, shared = (erasure_rules(self._estate.tagging(each), self._policies) for each in (child, parent))
        for rule in own:
            if rule.action in ("retain", "anonymize") and not any(rule is each for each in shared):
                return f"rows that an erasure rule keeps{f': {rule.reason}' if rule.reason else ''}"
        return self._estate.store(self._source).unwritable(self._tables[child])

    def _anonymizing(self, name: FullName, expired: Selection) -> Item:
        clock, selection = self._clocks[name], Selection(expired.wanted, self._held[name])
        personal, keys = personal_in(self._estate, name), in_foreign_keys(self._estate, name)
        columns, bound = (tuple(each for each in personal if (each in keys) == is_key) for is_key in (False, True))
        found = self._tally(name, selection).total()
        if found and bound:
            reason = f"its expired rows cannot lose {', '.join(bound)}, which a foreign key needs; use a surrogate key"
            self.unreached.append(Unreached(str(name), reason))
        blanks = blanks_of(self._estate, name, columns if found else ())
        rows = self._estate.store(self._source).filled(self._tables[name], selection, blanks) if blanks else 0
        kept = (*bound, *unreviewed_columns(self._tables[name], self._estate.tagging(name)))
        via, reason = clock.via(self._now), clock.reason or "its retention has run out"
        return Item(name, "anonymize", rows, selection, self._stages[name], via, None, columns, kept, reason)

    def _retaining(self, name: FullName, expired: Selection, referred_to: int, keepers: Sequence[str]) -> list[Item]:
        held, reasons = 0, []
        if name in self._wholly_held:
            held = self._tally(name, expired).total()
        elif self._held[name]:
            free = self._tally(name, Selection(expired.wanted, self._held[name])).total()
            held = max(0, self._tally(name, expired).total() - free)
        if held:
            reasons.append(f"{held:,} {f'as {_WHOLLY_HELD}' if name in self._wholly_held else 'under a legal hold'}")
        if referred_to:
            reasons.append(f"{referred_to:,} referred to by {', '.join(keepers)}")
        via, reason = self._clocks[name].via(self._now), f"expired, and kept: {'; '.join(reasons)}"
        item = Item(name, "retain", held + referred_to, Selection(), self._stages[name], via, reason=reason)
        return [item] if item.rows else []
