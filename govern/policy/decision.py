"""Decides what one caller may see of one table, and says why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from govern.policy.policies import Policies
from govern.policy.precedence import CLEAR, DENY, NULLIFY, combine, mask_rules
from govern.policy.protection import Protection, protection_of
from govern.policy.rules import UNCLASSIFIED, Caller, Case, Expression, branch, covering
from govern.policy.tagging import NO_HISTORY, ColumnHistory, Layer, Tagging, tag_table
from proxy.access import ColumnAccess, Mask, MaskKind, Protected, Reason, Snippet, TableAccess
from proxy.catalog import Column, Kind, Table
from vault.ciphertext import CIPHERTEXT
from vault.tokens import TOKEN

__all__ = ["NO_HISTORY", "ColumnHistory", "decide", "sees_clear"]

# A value that was written around Govern is not protected, so it must not come back as stored.
_AS_STORED = Mask(MaskKind.STORED, pattern=f"^({TOKEN}|{CIPHERTEXT})$")

# The caller is told these, so they name no column and no tag.
_COLUMN_VANISHED = "its policy tags a column that it does not have; an administrator must mend the policy"
_FILTER_UNBOUND = "a row filter needs a column that it does not have; an administrator must mend the policy"
_FILTER_BLIND = "a row filter needs a column that is stored protected; an administrator must mend the policy"


def decide(
    caller: Caller, source: str, table: Table, policies: Policies, today: date, history: ColumnHistory = NO_HISTORY
) -> TableAccess:
    """`today` is the date in UTC. For a view, the answer applies on top of its definition."""
    tagging = tag_table(source, table, policies.entries, history)
    question = _Question(caller, source, table, tagging, policies, today)
    tags = tuple(sorted(tagging.tags))
    granted, grant = question.grant()
    if not granted:
        return TableAccess(False, tags=tags, reasons=(grant,))
    for complaint, faults in (
        (_COLUMN_VANISHED, question.vanished()),
        (_FILTER_UNBOUND, question.unbound_filters()),
        (_FILTER_BLIND, question.blind_filters()),
    ):
        if reasons := tuple(dict.fromkeys(faults)):
            return TableAccess(False, tags=tags, reasons=(grant, *reasons), complaint=complaint)
    filters = dict.fromkeys(question.filters())
    return TableAccess(
        True,
        columns=tuple(question.column(position, column) for position, column in enumerate(table.columns)),
        filters=tuple(dict.fromkeys(snippet for snippet, _ in filters if snippet)),
        tags=tags,
        reasons=(grant, *(reason for _, reason in filters)),
    )


def sees_clear(caller: Caller, tag: str, policies: Policies, today: date) -> bool:
    """Whether the tag is declared, and a column with it alone would have the mask `clear`."""
    if tag not in policies.tags and tag != UNCLASSIFIED:
        return False
    rule = next((policies.masks[above] for above in branch(tag) if above in policies.masks), None)
    return not rule or policies.arbiter.case_for(caller, rule, today).outcome.kind is MaskKind.CLEAR


@dataclass(frozen=True)
class _Question:
    caller: Caller
    source: str
    table: Table
    tagging: Tagging
    policies: Policies
    today: date

    def grant(self) -> tuple[bool, Reason]:
        own = covering(self.tagging.layers[0].tags)
        ruled = sorted(tag for tag in covering(self.tagging.tags) if tag in self.policies.grants)
        if self.table.definition is not None and not ruled:
            return True, Reason("no grant covers this view, so the tables that it reads decide")
        grants = tuple(
            grant
            for tag in ruled
            for grant in self.policies.grants[tag]
            if "select" in grant.outcome.actions and (tag in own or not grant.outcome.allows)
        )
        allowed, grant = self.policies.arbiter.permits(self.caller, grants, self.today)
        if grant is None:
            return allowed, Reason(
                "no grant allows select" if own else "no entry tags the table, so no grant covers it"
            )
        verdict = "allowed" if allowed else "denied"
        return allowed, Reason(f"select is {verdict} by a grant on '{grant.tag}'{_term(grant)}", str(grant.place))

    def column(self, position: int, column: Column) -> ColumnAccess:
        rules = mask_rules(self.tagging, position, self.policies.masks)
        cases = [self.policies.arbiter.case_for(self.caller, rule, self.today) for rule in rules]
        masks = [case.outcome.bind(self.caller, column.name) for case in cases]
        reasons = [_because(str(mask), case) for mask, case in zip(masks, cases, strict=True)]
        mask = combine(masks)
        if mask != DENY and len(set(masks) - {CLEAR}) > 1:
            reasons.append(Reason("nullify, as different masks apply"))
        protected = None
        if protection := self._protection(position):
            tag, rule = protection
            protected = Protected(f"{self.source}.{self.table.name}", column.name, tag, rule.outcome == "token")
            reasons.append(_because(f"stored as {'tokens' if protected.is_token else 'ciphertext'}", rule))
            mask = mask if mask in (CLEAR, NULLIFY, DENY) else _AS_STORED
        if not mask.kind.fits(column.kind):
            place = reasons[masks.index(mask)].place
            reasons.append(Reason(f"nullify, as {mask} does not fit the type {column.type}", place))
            mask = NULLIFY
        tags = tuple(sorted(self.tagging.column_tags(position)))
        return ColumnAccess(column.name, mask, tags, tuple(reasons), protected)

    def filters(self) -> Iterator[tuple[Snippet | None, Reason]]:
        """Each filter, or None for an exemption."""
        for layer in self.tagging.layers:
            for case in self._filter_cases(layer.tags.union(*layer.columns)):
                if case.outcome is None:
                    yield None, _because("no row filter", case)
                elif case.outcome.uses_column:
                    for name in self._columns_under(case.tag, layer):
                        yield case.outcome.bind(self.caller, name), _because(f"rows are filtered on '{name}'", case)
                else:
                    yield case.outcome.bind(self.caller, None), _because("rows are filtered", case)

    def vanished(self) -> Iterator[Reason]:
        for listing in self.tagging.vanished:
            yield Reason(f"the tagged column '{listing.name}' is not in the table", str(listing.place))

    def unbound_filters(self) -> Iterator[Reason]:
        for layer in self.tagging.layers:
            for case in self._filter_cases(layer.tags):
                if case.outcome and case.outcome.uses_column and not self._columns_under(case.tag, layer):
                    yield Reason(f"the filter on '{case.tag}' uses :column, but no column has the tag", str(case.place))
        for listing in self.tagging.out_of_reach:
            for case in self._filter_cases(listing.tags):
                if case.outcome:
                    text = f"the filter on '{case.tag}' needs the column '{listing.name}', which only a child table has"
                    yield Reason(text, str(case.place))

    def blind_filters(self) -> Iterator[Reason]:
        """`NOT IN` would let every token through."""
        for position, column in enumerate(self.table.columns):
            if self._protection(position):
                for case in self._filter_cases(self.tagging.column_tags(position)):
                    if case.outcome and case.outcome.uses_column:
                        text = f"the filter on '{case.tag}' cannot read the protected column '{column.name}'"
                        yield Reason(text, str(case.place))

    def _protection(self, position: int) -> Protection | None:
        """A column that is not text cannot hold tokens, so it holds clear values, and is masked as any other."""
        if self.policies.protection and self.table.columns[position].kind is Kind.TEXT:
            return protection_of(self.tagging, position, self.policies.protection)
        return None

    def _filter_cases(self, tags: frozenset[str]) -> Iterator[Case[Expression | None]]:
        for tag in sorted(covering(tags)):
            if rule := self.policies.filters.get(tag):
                yield self.policies.arbiter.case_for(self.caller, rule, self.today)

    def _columns_under(self, tag: str, layer: Layer) -> list[str]:
        tagged = zip(self.table.columns, layer.columns, strict=True)
        return [column.name for column, tags in tagged if tag in covering(tags)]


def _because(outcome: str, case: Case[Any]) -> Reason:
    origin = "an exception to the rule" if case.wanted else "the rule"
    return Reason(f"{outcome}, by {origin} on '{case.tag}'{_term(case)}", str(case.place))


def _term(case: Case[Any]) -> str:
    return f", until {case.until}" if case.until else ""
