"""Tags a table by its entries and by its lineage."""

from __future__ import annotations

from dataclasses import replace

from govern.lineage.graph import Graph
from govern.lineage.records import Ref, full_name, shape_of
from govern.policy.column_flow import ColumnFlow, field_marks
from govern.policy.heritage import Barrier, Binding, Heritage, Lock, Marks, Trace
from govern.policy.policies import Policies
from govern.policy.row_flow import RowFlow
from govern.policy.stories import Stories
from govern.policy.story import Asked, Story
from govern.policy.tagging import ColumnHistory, Tagging, tag_table
from proxy.catalog import Table, TableName

_NO_MARKS: Marks = {}


class Inheritance:
    """One for each version of the graph and of the policies. It remembers what holds for all callers."""

    def __init__(self, graph: Graph, policies: Policies) -> None:
        self.graph, self.policies = graph, policies
        self.stories = Stories(graph, policies)
        self._columns = ColumnFlow(self.stories)
        self._rows = RowFlow(self.stories, self._columns)
        self._taggings: dict[tuple[str, TableName], tuple[tuple[Table, ColumnHistory], Tagging]] = {}

    def shared_tagging(self, source: str, table: Table, history: ColumnHistory) -> Tagging:
        """Kept for the next caller."""
        known = self._taggings.get((source, table.name))
        if not known or known[0] != (table, history):
            known = self._taggings[source, table.name] = (table, history), self.tagging(source, table, history)
        return known[1]

    def tagging(self, source: str, table: Table, history: ColumnHistory) -> Tagging:
        name, table = full_name(source, table.name), history.recalled(table)
        seen = self.graph.shape(name)
        shape = shape_of(name, seen.dialect if seen else "", table, history.former_names, history.former_tables)
        stories = self.stories.tell(Asked(Ref(name), by_proxy=True), shape)
        plain = _plain_columns(stories)
        heritage = Heritage(
            marks=tuple(
                _NO_MARKS if column.name.casefold() in plain else self._marks(stories, column.name)
                for column in table.columns
            ),
            barriers={_fitted(each, table): origin for each, origin in self._rows.inherited(stories).items()},
            former_tags=frozenset(tag for story in stories for former in story.former for tag in former.tags),
            intact=frozenset(
                column.name.casefold()
                for column in table.columns
                if plain or all(each.is_intact(column.name) for each in stories)
            ),
            displaced=frozenset(name for story in stories for name in story.displaced),
            authors=frozenset(story.record.author for story in stories if not story.is_aside),
        )
        tagging = tag_table(source, table, self.policies.entries, _since_made(history, stories), heritage)
        # Or else a rename would open a table that is refused.
        stranded = (each for story in stories for name in story.former for each in story.vanished(name.groups[0]))
        return tagging if stories[0].is_reviewed else replace(tagging, vanished=(*tagging.vanished, *stranded))

    def _marks(self, stories: list[Story], column: str) -> Marks:
        story = stories[0]
        listings = (each for group in story.own.groups for each in story.listings(group, column))
        own = field_marks(listings, Trace(story.own.name, column))
        return {**self._columns.inherited(stories, column), **dict(own)}


def _plain_columns(stories: list[Story]) -> set[str]:
    """Folded, those that are listed by name, with no fields, in a table without a past: most columns of most tables."""
    story, *others = stories
    if others or not story.is_original or len(story.own.groups) > 1 or not story.shape:
        return set()
    entries = story.own.groups[0]
    if any(entry.has_fields for entry in entries) or any(column.name_is_reused for column in story.shape.columns):
        return set()
    return {name for entry in entries for name in entry.named}


def _fitted(barrier: Barrier, table: Table) -> Barrier:
    """An open intent may speak of columns that the table does not have."""
    if not isinstance(barrier, Binding):
        return barrier
    names = {column.name for column in table.columns}
    is_there = barrier.column in {*names, None} and barrier.needed <= {name.casefold() for name in names}
    return barrier if is_there else Lock(barrier.tag)


def _since_made(history: ColumnHistory, stories: list[Story]) -> ColumnHistory:
    """A table that was made anew has not lost the columns of the one that it replaced."""
    if not all(story.record.author for story in stories if not story.is_aside):
        return history
    return replace(history, lost=history.lost & {column for story in stories for column in story.pasts})
