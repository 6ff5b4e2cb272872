"""Reads YAML 1.2 into values that remember where they were written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from types import MappingProxyType
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from govern.errors import Mistake

_MAX_DEPTH = 32
_TEXT_TAG = "tag:yaml.org,2002:str"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_ZERO_PADDED = re.compile(r"[-+]?0[0-9]+")
_INTEGER = re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NO_CHILDREN: Mapping[str | int, Node] = MappingProxyType({})
_NO_KEYS: Mapping[str, Place] = MappingProxyType({})


class Place(NamedTuple):
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def mistake(self, message: str, suggestion: str | None = None) -> Mistake:
        return Mistake(self.file, self.line, self.column, message, suggestion)


class Pair(NamedTuple):
    key: str
    place: Place  # of the key
    node: Node


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Node:
    """A value and its place. Where a part has another shape than is asked for, it reads as empty."""

    value: object  # plain dicts, lists and scalars
    place: Place
    children: Mapping[str | int, Node]
    keys: Mapping[str, Place]

    @classmethod
    def leaf(cls, value: object, place: Place) -> Node:
        return cls(value, place, _NO_CHILDREN, _NO_KEYS)

    def get(self, key: str | int) -> Node:
        return self.children.get(key) or Node.leaf(None, self.place)

    def pairs(self) -> Iterator[Pair]:
        return (Pair(key, place, self.children[key]) for key, place in self.keys.items())

    def items(self) -> list[Node]:
        """The items of a list; a lone value counts as a list of one."""
        if isinstance(self.value, list):
            return list(self.children.values())
        return [] if self.value is None else [self]

    def texts(self) -> Iterator[tuple[str, Place]]:
        return ((item.value, item.place) for item in self.items() if isinstance(item.value, str))


def read_documents(file: str, text: bytes | str, mistakes: list[Mistake]) -> list[Node] | None:
    """The file's documents that are not empty, or None if it is not YAML. Adds what is wrong to `mistakes`."""
    builder = _Builder(file, YAML(typ="safe", pure=True).parse(text), mistakes)
    try:
        return builder.documents()
    except ReaderError as error:
        mistakes.append(_encoding_mistake(file, text, error))
    except MarkedYAMLError as error:
        mistakes.append(_syntax_mistake(file, error))
    except (AssertionError, ValueError, OverflowError) as error:  # an unknown %YAML version, an escape out of range
        mistakes.append(Place(file).mistake(f"not valid YAML: {error}"))
    return None


def _encoding_mistake(file: str, text: bytes | str, error: ReaderError) -> Mistake:
    before = text[: error.position + 1].splitlines() or [""]
    place = Place(file, len(before), len(before[-1]) or 1)
    return place.mistake(f"not UTF-8 text: {error.reason}", "save the file as UTF-8, without control characters")


def _syntax_mistake(file: str, error: MarkedYAMLError) -> Mistake:
    # The error's own text is never used, as it quotes the line, and the line may hold a password.
    mark = error.problem_mark or error.context_mark
    suggestion = None
    if "'\\t'" in error.problem:
        suggestion = "use spaces, not tabs"
    elif (at := (getattr(mark, "buffer", None) or "").find(":\N{NO-BREAK SPACE}")) >= 0:
        suggestion = f"replace the no-break space on line {len(mark.buffer[: at + 1].splitlines())} with a space"
    elif "alias" in f"{error.context} {error.problem}":
        suggestion = "put a name that starts with * in quotes"
    elif error.context and error.context_mark:
        suggestion = f"found {error.context} that starts on line {error.context_mark.line + 1}"
    return Place(file, mark.line + 1, mark.column + 1).mistake(f"not valid YAML: {error.problem}", suggestion)


class _Builder:
    """Builds nodes from the parser's events, which keeps keys as written and lets one pass find every duplicate."""

    def __init__(self, file: str, stream: Iterator[Any], mistakes: list[Mistake]) -> None:
        self._file = file
        self._stream = stream
        self._mistakes = mistakes
        self._anchors: dict[str, Node] = {}

    def documents(self) -> list[Node]:
        starts = (event for event in self._stream if isinstance(event, events.DocumentStartEvent))
        roots = [self._node(next(self._stream), 0) for _ in starts]
        return [root for root in roots if root.value is not None]

    def _node(self, event: Any, depth: int, *, is_key: bool = False) -> Node:
        place = Place(self._file, event.start_mark.line + 1, event.start_mark.column + 1)
        if depth > _MAX_DEPTH:
            raise MarkedYAMLError(problem="nested too deeply", problem_mark=event.start_mark)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise MarkedYAMLError(problem="an alias has no anchor before it", problem_mark=event.start_mark)
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            self._mistakes.append(place.mistake("YAML tags are not supported", "put text that starts with ! in quotes"))
        if isinstance(event, events.ScalarEvent):
            node = self._scalar(event, place, is_key)
        elif isinstance(event, events.SequenceStartEvent):
            items = [self._node(item, depth + 1) for item in self._until_end()]
            node = Node([item.value for item in items], place, dict(enumerate(items)), _NO_KEYS)
        else:
            node = self._mapping(place, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _mapping(self, place: Place, depth: int) -> Node:
        pairs: dict[str, Pair] = {}
        for event in self._until_end():
            key, node = self._node(event, depth, is_key=True), self._node(next(self._stream), depth)
            if isinstance(key.value, str) and key.value:
                add_once(pairs, Pair(key.value, key.place, node), self._mistakes)
            else:
                self._mistakes.append(key.place.mistake("a key must be a name"))
        if merge := pairs.pop("<<", None):
            self._merge(merge.node, pairs)
        return Node(
            {key: pair.node.value for key, pair in pairs.items()},
            place,
            {key: pair.node for key, pair in pairs.items()},
            {key: pair.place for key, pair in pairs.items()},
        )

    def _merge(self, merged: Node, pairs: dict[str, Pair]) -> None:
        for mapping in merged.items() or [merged]:
            if not isinstance(mapping.value, dict):
                self._mistakes.append(mapping.place.mistake("'<<' takes a mapping or a list of mappings"))
            for pair in mapping.pairs():
                pairs.setdefault(pair.key, pair)

    def _scalar(self, event: Any, place: Place, is_key: bool) -> Node:
        text: str = event.value
        if event.style or event.tag:
            return Node.leaf(text, place)
        if not (text[:1] + text[-1:]).isprintable():  # it would look like the name that it then fails to match
            message = "an invisible character, such as a no-break space, starts or ends this text"
            self._mistakes.append(place.mistake(message, "remove it"))
        return Node.leaf(text if is_key else self._typed(text, place), place)

    def _typed(self, text: str, place: Place) -> object:
        if text in _WORDS:
            return _WORDS[text]
        if _ZERO_PADDED.fullmatch(text):
            self._mistakes.append(place.mistake("a number would lose its leading zero", "put a code in quotes"))
            return text
        if _INTEGER.fullmatch(text):
            return int(text, 0)
        if _FLOAT.fullmatch(text):
            return float(text)
        if _DATE.fullmatch(text):
            with suppress(ValueError):
                return date.fromisoformat(text)
        return text


def add_once(pairs: dict[str, Pair], pair: Pair, mistakes: list[Mistake]) -> None:
    first = pairs.setdefault(pair.key, pair)
    if first is not pair:
        message = f"key {shown(pair.key)} is given twice, first at {first.place}:{first.place.column}"
        mistakes.append(pair.place.mistake(message))


def shown(name: object) -> str:
    """A name in quotes, unless it may be what a slip of punctuation left of a value, such as a URL."""
    return f"'{name}'" if isinstance(name, str) and not re.search(r"[:@=]", name) else "(not shown)"
