"""Decides one caller's masks on many tables, once for all columns that are tagged alike."""

from __future__ import annotations

from collections.abc import Hashable

from govern.policy.decision import admission
from govern.policy.masking import Masking
from govern.policy.precedence import mask_rules, nearest_rule
from govern.policy.question import Question
from proxy.access import Glance, MaskKind


class Glances:
    """For the questions of one caller, on one day, under one version of the policies."""

    def __init__(self) -> None:
        self._kinds: dict[Hashable, dict[Hashable, MaskKind]] = {}

    def at(self, question: Question) -> Glance | None:
        access = admission(question)
        if not access.allowed:
            return None
        tagging, masks = question.tagging, {}
        known = self._kinds.setdefault((tagging.heritage.former_tags, *(each.tags for each in tagging.layers)), {})
        for position, tags in enumerate(zip(*(each.columns for each in tagging.layers), strict=True)):
            column = question.table.columns[position]
            likeness = column.kind, tags, *tagging.marks(position)
            if not (kind := known.get(likeness)):
                kind = Masking(question, position).access().mask.kind
                if not _meets_sql_mask(question, position):
                    known[likeness] = kind
            if kind is not MaskKind.CLEAR:
                masks[column.name] = kind
        return Glance(masks, bool(access.filters))


def _meets_sql_mask(question: Question, position: int) -> bool:
    """What such a mask comes to depends on the table's other columns too."""
    tagging, rules = question.tagging, question.policies.masks
    inherited = filter(None, (nearest_rule(mark.tag, rules) for mark in tagging.marks(position)))
    return any(question.case(rule).outcome.expression for rule in (*mask_rules(tagging, position, rules), *inherited))
