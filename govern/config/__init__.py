"""Reads govern.yaml.

`${NAME}` is read from the environment only when a value is asked for: `source.path`, `source.url`, `config.policies`
and `config.state` are properties, and raise a GovernError with the value's place if a variable is not set.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, SecretStr, StrictBool, TypeAdapter

from govern.config.lineage import LineageNames, unknown_sources
from govern.config.network import LimitSettings, OidcSettings, TlsSettings
from govern.config.requests import RequestSettings
from govern.config.root_key import ROOT_KEY_TYPES, KeyFile, RootKey
from govern.config.settings import POSTGRES_SCHEMES, Origin, Setting, check_path, check_state, setting
from govern.config.sources import SOURCE_TYPES, IcebergSource, Source, TrinoSource, unknown_engines
from govern.errors import GovernError, InvalidPolicies, Mistake
from govern.policy.document import Node, Place, read_documents, shown
from govern.policy.shape import Shape, Version, validate
from govern.policy.spelling import suggest

FILE = "govern.yaml"


class ConfigFile(Shape):
    model_config = ConfigDict(validate_default=True)

    version: Version = 1
    sources: dict[str, object]  # each is validated by its type
    policies: Annotated[Setting, setting("policies", check_path)] = Field("policies")  # type: ignore[assignment]
    last_good_policies: StrictBool = False
    state: Annotated[Setting, setting("state", check_state)] = Field(".govern")  # type: ignore[assignment]
    root_key: dict[str, object] = Field(default_factory=dict)
    lineage: LineageNames = LineageNames()
    requests: RequestSettings = RequestSettings()
    tls: TlsSettings | None = None
    oidc: OidcSettings | None = None
    limits: LimitSettings = LimitSettings()


class Config(BaseModel, frozen=True):
    folder: Path  # absolute
    sources: dict[str, Source]
    root_key: RootKey
    lineage: LineageNames = LineageNames()
    requests: RequestSettings = RequestSettings()
    tls: TlsSettings | None = None
    oidc: OidcSettings | None = None
    limits: LimitSettings = LimitSettings()
    last_good_policies: bool = False
    written_policies: Annotated[Setting, PlainValidator(lambda value: value)]
    written_state: Annotated[Setting, PlainValidator(lambda value: value)]

    @property
    def policies(self) -> Path:
        return self.written_policies.path()

    @property
    def state(self) -> Path | SecretStr:
        text = self.written_state.expand()
        return SecretStr(text) if text.startswith(POSTGRES_SCHEMES) else self.written_state.path()

    def trino(self, name: str) -> TrinoSource | None:
        """The cluster that runs this source's statements, if one does."""
        source = self.sources[name]
        engine = source.engine if isinstance(source, IcebergSource) else source
        # A named source's schemas limit only what it serves itself.
        named = self.sources[engine].model_copy(update={"schemas": ()}) if isinstance(engine, str) else engine
        return named if isinstance(named, TrinoSource) else None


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
    return parse_config(_read(folder), folder)


def parse_config(text: bytes, folder: Path) -> Config:
    """Reads no file and no variable. Relative paths will start at `folder`, which is absolute."""
    mistakes: list[Mistake] = []
    root = _root(text, mistakes)
    if root is None:
        raise InvalidConfig(mistakes, folder, None)
    file = validate(TypeAdapter(ConfigFile), root, mistakes, Origin(root, folder))
    mistakes += _source_names(root.get("sources"))
    listed = root.get("sources").pairs()
    sources = {pair.key: _by_type("source", pair.node, SOURCE_TYPES, folder, mistakes) for pair in listed}
    mistakes += unknown_engines(root.get("sources"), sources)
    mistakes += unknown_sources(root.get("lineage"), sources)
    named = root.get("root_key")
    root_key = _by_type("root key", named, ROOT_KEY_TYPES, folder, mistakes) if named.keys else KeyFile()
    if file is None or mistakes:
        raise InvalidConfig(mistakes, folder, root)
    return Config(
        folder=folder,
        sources=sources,
        root_key=root_key,
        lineage=file.lineage,
        requests=file.requests,
        tls=file.tls,
        oidc=file.oidc,
        limits=file.limits,
        last_good_policies=file.last_good_policies,
        written_policies=file.policies,
        written_state=file.state,
    )


def _read(folder: Path) -> bytes:
    try:
        return (folder / FILE).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        advice = "run this in a project's folder, name one with --project DIR, or try `govern demo`"
        raise GovernError(f"there is no {FILE} in {folder}; {advice}") from None
    except OSError as error:
        raise GovernError(f"cannot read {folder / FILE}: {error.strerror}") from None


def _root(text: bytes, mistakes: list[Mistake]) -> Node | None:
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


def _by_type(
    what: str, node: Node, types: Mapping[str, TypeAdapter[Any]], folder: Path, mistakes: list[Mistake]
) -> Any:
    written = node.get("type")
    if isinstance(written.value, str) and written.value in types:
        return validate(types[written.value], node, mistakes, Origin(node, folder))
    problem = f"a {what} needs a 'type'" if written.value is None else f"unknown {what} type {shown(written.value)}"
    mistakes.append(written.place.mistake(problem, suggest(written.value, types)))
    return None
