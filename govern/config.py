"""Reads govern.yaml.

`${NAME}` is read from the environment only when a value is asked for: `source.path`, `source.url`, `config.policies`
and `config.state` are properties, and raise a GovernError with the value's place if a variable is not set.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    TypeAdapter,
    ValidationInfo,
)

from govern.errors import GovernError, InvalidPolicies, Mistake
from govern.policy.document import Node, Pair, Place, read_documents, shown
from govern.policy.shape import NOT_SUPPORTED, Shape, Unfit, Version, validate
from govern.policy.spelling import suggest

FILE = "govern.yaml"
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_FUNCTION = re.compile(r"([\w$]+\.)?[\w$]+")
_POSTGRES_SCHEMES = ("postgresql://", "postgres://")
_UNSUPPORTED_TYPES = ("iceberg", "delta", "files", "trino")


def _check_path(text: str) -> None:
    if "://" in text or "password=" in text or "\0" in text:
        raise Unfit("expected the path of a file or folder")


def _check_url(text: str) -> None:
    if not text.startswith(_POSTGRES_SCHEMES):
        raise Unfit("expected a PostgreSQL URL", "write it as postgresql://user:password@host:5432/database")


def _check_state(text: str) -> None:
    (_check_url if "://" in text else _check_path)(text)


@dataclass(frozen=True)
class _Setting:
    """A value as it is written, before the environment is read."""

    text: str = field(repr=False)
    check: Callable[[str], None] = field(repr=False)
    place: Place
    folder: Path

    def expand(self) -> str:
        try:
            text = _VARIABLE.sub(lambda match: _variable(match[1]), self.text)
            self.check(text)
        except Unfit as unfit:
            raise GovernError(str(self.place.mistake(unfit.message, unfit.suggestion))) from None
        return text

    def path(self) -> Path:
        # Links stay unresolved: git-sync and Kubernetes publish a new version by swapping one.
        return self.folder / os.path.expanduser(self.expand())  # noqa: PTH111 - Path's raises on an unknown user


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise Unfit(f"the environment variable {name} is {'empty' if name in os.environ else 'not set'}")
    return os.environ[name]


class _Origin(NamedTuple):
    mapping: Node
    folder: Path


def _setting(key: str, check: Callable[[str], None]) -> PlainValidator:
    def read(value: object, info: ValidationInfo) -> _Setting:
        if not isinstance(value, str) or not value:
            raise Unfit("expected text")
        if "${" in _VARIABLE.sub("", value):
            raise Unfit("malformed reference to an environment variable", "write it as ${NAME}")
        if not _VARIABLE.search(value):
            check(value)
        assert isinstance(info.context, _Origin)
        return _Setting(value, check, info.context.mapping.get(key).place, info.context.folder)

    return PlainValidator(read)


def _function(name: str) -> str:
    if not _FUNCTION.fullmatch(name):
        raise Unfit("expected the name of a function", "write it as name or schema.name")
    return name


class _Source(Shape):
    functions: tuple[Annotated[str, AfterValidator(_function)], ...] = ()  # the database's own, admitted by name


class DuckDBSource(_Source):
    type: Literal["duckdb"]
    written_path: Annotated[_Setting, _setting("path", _check_path)] = Field(alias="path")

    @property
    def path(self) -> Path:
        return self.written_path.path()


class PostgresSource(_Source):
    type: Literal["postgres"]
    written_url: Annotated[_Setting, _setting("url", _check_url)] = Field(alias="url")

    @property
    def url(self) -> SecretStr:
        return SecretStr(self.written_url.expand())


Source: TypeAlias = DuckDBSource | PostgresSource
_SOURCE_TYPES: dict[str, TypeAdapter[Any]] = {
    "duckdb": TypeAdapter(DuckDBSource),
    "postgres": TypeAdapter(PostgresSource),
}


class _ConfigFile(Shape):
    model_config = ConfigDict(validate_default=True)

    version: Version = 1
    sources: dict[str, object]  # each is validated by its type
    policies: Annotated[_Setting, _setting("policies", _check_path)] = Field("policies")  # type: ignore[assignment]
    state: Annotated[_Setting, _setting("state", _check_state)] = Field(".govern")  # type: ignore[assignment]


class Config(BaseModel, frozen=True):
    folder: Path  # absolute
    sources: dict[str, Source]
    written_policies: Annotated[_Setting, PlainValidator(lambda setting: setting)]
    written_state: Annotated[_Setting, PlainValidator(lambda setting: setting)]

    @property
    def policies(self) -> Path:
        return self.written_policies.path()

    @property
    def state(self) -> Path | SecretStr:
        text = self.written_state.expand()
        return SecretStr(text) if text.startswith(_POSTGRES_SCHEMES) else self.written_state.path()


class InvalidConfig(InvalidPolicies):
    """govern.yaml holds mistakes. What could be read of it still lets the policies be checked."""

    def __init__(self, mistakes: list[Mistake], folder: Path, root: Node | None) -> None:
        super().__init__(mistakes)
        self.source_names = list(root.get("sources").keys) or None if root else None
        self.policies: Path | None = None
        text = (root.get("policies").value if root else None) or "policies"
        if isinstance(text, str) and (folder / text).is_dir():
            self.policies = folder / text


def load_config(project: Path) -> Config:
    """Raises InvalidConfig with all the file's mistakes, or a GovernError if it cannot be read."""
    folder = project.absolute()
    mistakes: list[Mistake] = []
    root = _root(folder, mistakes)
    if root is None:
        raise InvalidConfig(mistakes, folder, None)
    file = validate(TypeAdapter(_ConfigFile), root, mistakes, _Origin(root, folder))
    mistakes += _source_names(root.get("sources"))
    sources = {pair.key: source for pair in root.get("sources").pairs() if (source := _source(pair, folder, mistakes))}
    if file is None or mistakes:
        raise InvalidConfig(mistakes, folder, root)
    return Config(folder=folder, sources=sources, written_policies=file.policies, written_state=file.state)


def _root(folder: Path, mistakes: list[Mistake]) -> Node | None:
    try:
        text = (folder / FILE).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        advice = "run this in a project's folder, name one with --project DIR, or try `govern demo`"
        raise GovernError(f"there is no {FILE} in {folder}; {advice}") from None
    except OSError as error:
        raise GovernError(f"cannot read {folder / FILE}: {error.strerror}") from None
    documents = read_documents(FILE, text, mistakes)
    if documents is None:
        return None
    mistakes += (extra.place.mistake(f"{FILE} holds one YAML document", "remove the ---") for extra in documents[1:])
    return documents[0] if documents else Node.leaf({}, Place(FILE))


def _source_names(sources: Node) -> list[Mistake]:
    mistakes = []
    by_folded: dict[str, str] = {}
    for name, place in sources.keys.items():
        if re.search(r'[.*"]', name):
            mistakes.append(place.mistake(f"the source name {shown(name)} holds a dot, * or quote", "use _ instead"))
        if (first := by_folded.setdefault(name.casefold(), name)) != name:
            mistakes.append(place.mistake(f"policies cannot tell the source {shown(name)} from {shown(first)}"))
    return mistakes


def _source(pair: Pair, folder: Path, mistakes: list[Mistake]) -> Source | None:
    written = pair.node.get("type")
    if isinstance(written.value, str) and written.value in _SOURCE_TYPES:
        return validate(_SOURCE_TYPES[written.value], pair.node, mistakes, _Origin(pair.node, folder))
    if written.value is None:
        problem = "a source needs a 'type'"
    elif written.value in _UNSUPPORTED_TYPES:
        problem = f"the source type '{written.value}' {NOT_SUPPORTED}"
    else:
        problem = f"unknown source type {shown(written.value)}"
    mistakes.append(written.place.mistake(problem, suggest(written.value, _SOURCE_TYPES)))
    return None
