"""Decides which row filters a caller is under, and finds those that cannot be applied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from govern.lineage.facts import FullName
from govern.policy.heritage import Binding, Lock
from govern.policy.question import Question, because
from govern.policy.rules import Case, Expression, covering
from govern.policy.tagging import Layer
from proxy.access import Reason, Snippet

B = TypeVar("B", Binding, Lock)


@dataclass(frozen=True)
class Filtering:
    question: Question

    def filters(self) -> Iterator[tuple[Snippet | None, Reason]]:
        """Each filter, or None for an exemption."""
        for layer in self.question.tagging.layers:
            for case in self._cases(layer.tags.union(*layer.columns, self._field_tags())):
                yield from self._bound(case, self._columns_under(case.tag, layer), "")
        for binding, case, origin in self._inherited(Binding):
            yield from self._bound(case, [binding.column] if binding.column else [], f" as in {origin}")
        for _, case, origin in self._inherited(Lock):
            yield None, because(f"open to its writers and to callers exempt from the filter of {origin}", case)

    def lost(self) -> Iterator[Reason]:
        for lock, case, origin in self._inherited(Lock):
            if case.outcome and lock.writer != self.question.caller.user:
                text = f"it holds rows of {origin}, but not the columns that the filter on '{lock.tag}' needs"
                yield Reason(text, str(case.place))

    def unbound(self) -> Iterator[Reason]:
        tagging = self.question.tagging
        wanting = [
            case
            for layer in tagging.layers
            for case in self._cases(layer.tags)
            if not self._columns_under(case.tag, layer)
        ]
        wanting += [case for binding, case, _ in self._inherited(Binding) if not binding.column]
        for case in wanting:
            if case.outcome and case.outcome.uses_column:
                yield Reason(f"the filter on '{case.tag}' uses :column, but no column has the tag", str(case.place))
        for case in self._cases(self._field_tags()):
            if case.outcome and case.outcome.uses_column:
                yield Reason(f"the filter on '{case.tag}' uses :column, but the tag is on a field", str(case.place))
        for listing in tagging.out_of_reach:
            for case in self._cases(listing.all_tags):
                if case.outcome:
                    text = f"the filter on '{case.tag}' needs the column '{listing.name}', which only a child table has"
                    yield Reason(text, str(case.place))

    def blind(self) -> Iterator[Reason]:
        """`NOT IN` would let every token through."""
        question = self.question
        for position, column in enumerate(question.table.columns if question.policies.protection else ()):
            if question.protection(position):
                own = frozenset(tag for layer in question.tagging.layers for tag in layer.columns[position])
                bound = [case for binding, case, _ in self._inherited(Binding) if binding.column == column.name]
                for case in (*self._cases(own), *bound):
                    if case.outcome and case.outcome.uses_column:
                        text = f"the filter on '{case.tag}' cannot read the protected column '{column.name}'"
                        yield Reason(text, str(case.place))

    def _bound(
        self, case: Case[Expression | None], columns: list[str], origin: str
    ) -> Iterator[tuple[Snippet | None, Reason]]:
        caller = self.question.caller
        if case.outcome is None:
            yield None, because("no row filter", case)
        elif case.outcome.uses_column:
            for name in columns:
                yield case.outcome.bind(caller, name), because(f"rows are filtered on '{name}'{origin}", case)
        else:
            yield case.outcome.bind(caller, None), because(f"rows are filtered{origin}", case)

    def _inherited(self, kind: type[B]) -> Iterator[tuple[B, Case[Expression | None], FullName]]:
        question = self.question
        for barrier, origin in sorted(question.tagging.heritage.barriers.items(), key=str):
            if isinstance(barrier, kind):
                yield barrier, question.case(question.policies.filters[barrier.tag]), origin

    def _cases(self, tags: Iterable[str]) -> Iterator[Case[Expression | None]]:
        for tag in sorted(covering(tags)):
            if rule := self.question.policies.filters.get(tag):
                yield self.question.case(rule)

    def _field_tags(self) -> set[str]:
        """Those of its own entries."""
        name, marks = self.question.name, self.question.tagging.heritage.marks
        return {mark.tag for each in marks for mark, trace in each.items() if mark.path and trace.table == name}

    def _columns_under(self, tag: str, layer: Layer) -> list[str]:
        tagged = zip(self.question.table.columns, layer.columns, strict=True)
        return [column.name for column, tags in tagged if tag in covering(tags)]
