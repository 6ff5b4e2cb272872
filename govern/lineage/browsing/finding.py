"""Finds tables and columns, with their tags and where each came from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypedDict

from govern.lineage.browsing.atlas import Atlas
from govern.lineage.records import Ref, Shape
from govern.policy.column_flow import ColumnFlow, Spot
from govern.policy.rules import covering
from govern.policy.story import Asked


class FoundTag(TypedDict):
    tag: str
    field: str | None  # the part of the value that has it
    inherited_from: str | None  # the column that was given it
    place: str | None  # file:line
    masks: list[str]  # that the value has already been through


class FoundColumn(TypedDict):
    column: str
    type: str
    tags: list[FoundTag]


class FoundTable(TypedDict):
    table: str
    kind: str
    owner: str | None
    tags: list[FoundTag]
    columns: list[FoundColumn]


@dataclass(frozen=True)
class Wanted:
    text: str = ""
    tag: str | None = None
    owner: str | None = None

    def has_tag(self, tags: Iterable[FoundTag]) -> bool:
        return self.tag is None or self.tag in covering(each["tag"] for each in tags)

    def is_owner(self, owner: str | None) -> bool:
        return self.owner is None or self.owner.casefold() == (owner or "").casefold()

    def is_in(self, name: str) -> bool:
        return self.text.casefold() in name.casefold()


def find(atlas: Atlas, sources: Iterable[str], wanted: Wanted) -> Iterator[FoundTable]:
    """A table comes with all its columns if it fits itself, and otherwise with those that do."""
    return (table for _, table in among(atlas, (each for source in sources for each in atlas.shapes(source)), wanted))


def among(atlas: Atlas, shapes: Iterable[Shape], wanted: Wanted) -> Iterator[tuple[Shape, FoundTable]]:
    flow = ColumnFlow(atlas.stories)
    for shape in shapes:
        ref = Ref(shape.name)
        named = [column for column in shape.columns if wanted.is_in(f"{shape.name}.{column.name}")]
        owner = atlas.owner(ref) if named else None
        if not named or not wanted.is_owner(owner):
            continue
        tags = _table_tags(atlas, ref)
        columns = [FoundColumn(column=each.name, type=each.type, tags=_tags(flow, shape, each.name)) for each in named]
        if columns := [column for column in columns if wanted.has_tag(tags) or wanted.has_tag(column["tags"])]:
            kind = atlas.standing(ref)
            yield shape, FoundTable(table=str(shape.name), kind=kind, owner=owner, tags=tags, columns=columns)


def _table_tags(atlas: Atlas, ref: Ref) -> list[FoundTag]:
    story = atlas.story(ref)
    found: dict[str, FoundTag] = {}
    for name in (story.own, *story.former):
        origin = None if name is story.own else str(name.name)
        for entry in (entry for group in name.groups for entry in group):
            for tag in entry.tags - found.keys():
                found[tag] = FoundTag(tag=tag, field=None, inherited_from=origin, place=str(entry.place), masks=[])
    return [found[tag] for tag in sorted(found)]


def _tags(flow: ColumnFlow, shape: Shape, column: str) -> list[FoundTag]:
    found = {}
    for mark, trace in flow.carried(Spot(Asked(Ref(shape.name), by_proxy=False), column)).items():
        origin = None if (trace.table, trace.column) == (shape.name, column) else str(trace)
        masks = sorted({"sql" if label.startswith("sql ") else label for label in mark.applied})
        if origin or not mark.is_of_table:
            tag = FoundTag(
                tag=mark.tag, field=".".join(mark.path) or None, inherited_from=origin, place=trace.place, masks=masks
            )
            found[mark.tag, mark.path, origin or "", tuple(masks)] = tag
    return [found[key] for key in sorted(found)]
