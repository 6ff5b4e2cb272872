"""Counts how much is unclassified, and where personal data lives."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, TypeAlias

from govern.console.census import Census
from govern.lineage.browsing.finding import Wanted
from govern.lineage.facts import FullName
from govern.policy import Policies
from govern.policy.rules import UNCLASSIFIED, branch

Nature: TypeAlias = Literal["personal", "unclassified", "other"]


class Natures:
    """Personal is what is under `pii`, and whatever names a subject or is blanked with one."""

    def __init__(self, policies: Policies) -> None:
        self._personal = {"pii"}.union(*(subject.personal_tags for subject in policies.subjects.values()))

    def of_tag(self, tag: str) -> Nature:
        return (
            "unclassified" if tag == UNCLASSIFIED else "other" if self._personal.isdisjoint(branch(tag)) else "personal"
        )

    def of_column(self, tags: Iterable[str]) -> Nature:
        found = set(map(self.of_tag, tags))
        return "personal" if "personal" in found else "unclassified" if "unclassified" in found else "other"


@dataclass
class Coverage:
    tables: Counter[str] = field(default_factory=Counter)  # by source
    columns: dict[str, Counter[Nature]] = field(default_factory=lambda: defaultdict(Counter))  # by source
    personal: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # columns by tag and source
    unclassified: Counter[FullName] = field(default_factory=Counter)
    ownerless: int = 0

    @property
    def total(self) -> Counter[Nature]:
        return sum(self.columns.values(), Counter())


def coverage(census: Census, sources: Iterable[str]) -> Coverage:
    counts, natures = Coverage(), Natures(census.policies)
    of_column, of_tag = cache(natures.of_column), cache(natures.of_tag)
    for shape in census.fitting(sources, Wanted()):
        entry, source = census.entry(shape), shape.name.source
        counts.tables[source] += 1
        counts.ownerless += not entry.has_owner
        for tags in entry.columns:
            counts.columns[source][nature := of_column(tags)] += 1
            if nature == "unclassified":
                counts.unclassified[shape.name] += 1
            for tag in (each for each in tags if of_tag(each) == "personal"):
                counts.personal[tag][source] += 1
    return counts
