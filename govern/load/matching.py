"""Decides which of the table's columns each of the file's goes to."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from govern.load.columns import Column, FileColumn
from govern.load.faults import FileFault

_LIKE_DATA = re.compile(r"[\W\d_]*|.+@.+|\d{4}-\d\d-\d\d.*", re.DOTALL)
_NO_HEADER = "if the file has no header give --columns, and if a title stands above it --skip-rows"


def plain_name(written: str) -> str:
    """`Last Name ` becomes `last_name`, so that a header's spelling cannot take a column out of its policy."""
    return "_".join(unicodedata.normalize("NFC", written).replace("\ufeff", "").lower().split())


def find(written: str, names: Iterable[str]) -> str | None:
    """The one name that is meant: as it is written, or else regardless of case, spaces and punctuation."""
    names = list(names)
    for key in (str, plain_name, lambda name: re.sub(r"[-_.]", "", plain_name(name))):
        if len(found := [name for name in names if key(name) == key(written)]) == 1:
            return found[0]
    return None


def match(
    given: Sequence[FileColumn], existing: Sequence[Column] | None, can_grow: bool, tagged: Collection[str]
) -> list[str]:
    """The table's name for each of the file's columns. `tagged` are the names that the policies list for it."""
    known = [column.name for column in existing or ()]
    found = [find(column.name, known) for column in given]
    listed = f"the table has {', '.join(known)}"
    if existing and not any(found):
        raise FileFault(f"no column is one of the table's; {_NO_HEADER}; {listed}")
    names: list[str] = []
    for column, name in zip(given, found, strict=True):
        if name is None and existing and not can_grow:
            raise FileFault(f"the table has no column of this name; {listed}", column=column.position)
        names.append(name or _as_tagged(_new_name(column), tagged))
    distinct = [name or new.casefold() for name, new in zip(found, names, strict=True)]
    for column, name in zip(given, distinct, strict=True):
        if (first := given[distinct.index(name)]) is not column:
            raise FileFault(f"it has the same name as column {first.position}; {_NO_HEADER}", column=column.position)
    for needed in existing or ():
        if needed.name not in names and not needed.nullable and not needed.has_default:
            raise FileFault(f"the file lacks the column {needed.name}, which cannot be NULL")
    return names


def _as_tagged(name: str, tagged: Collection[str]) -> str:
    """`e-mail` becomes the policy's `email`, or it would be stored in clear."""
    return name if name.casefold() in tagged else find(name, tagged) or name


def _new_name(column: FileColumn) -> str:
    name = plain_name(column.name) if column.type is None else column.name
    if (column.type is None and _LIKE_DATA.fullmatch(name)) or not name or not name.isprintable():
        raise FileFault(f"its name looks like a value; {_NO_HEADER}", column=column.position)
    return name
