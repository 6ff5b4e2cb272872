"""The kinds of source in govern.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, PlainValidator, SecretStr, TypeAdapter, ValidationInfo, model_validator

from govern.config.settings import Origin, Setting, check_path, check_url, read_setting, setting
from govern.errors import GovernError, Mistake
from govern.policy.document import Node, shown
from govern.policy.shape import Shape, Unfit, validate
from govern.policy.spelling import suggest
from proxy.engines.trino.address import Address, parse_url

_FUNCTION = re.compile(r"([\w$]+\.)?[\w$]+")
CATALOG_TYPES = ("sql", "rest")
_INLINE_ENGINE = 'write the cluster as engine: {type: trino, url: "https://host:8443", catalog: iceberg}'


def _function(name: str) -> str:
    if not _FUNCTION.fullmatch(name):
        raise Unfit("expected the name of a function", "write it as name or schema.name")
    return name


class _Source(Shape):
    functions: tuple[Annotated[str, AfterValidator(_function)], ...] = ()  # the database's own, admitted by name


class _LocalSource(_Source):
    written_path: Annotated[Setting, setting("path", check_path)] = Field(alias="path")

    @property
    def path(self) -> Path:
        return self.written_path.path()


class DuckDBSource(_LocalSource):
    type: Literal["duckdb"]


class FilesSource(_LocalSource):
    type: Literal["files"]


class PostgresSource(_Source):
    type: Literal["postgres"]
    written_url: Annotated[Setting, setting("url", check_url)] = Field(alias="url")

    @property
    def url(self) -> SecretStr:
        return SecretStr(self.written_url.expand())


class DeltaSource(_LocalSource):
    type: Literal["delta"]


def _check_coordinator(text: str) -> None:
    try:
        parse_url(text)
    except ValueError as error:
        raise Unfit(str(error), "write it as https://host:8443 or http://host:8080") from None


def _trino_name(name: str) -> str:
    if not re.fullmatch(r"[\w$-]+", name, re.ASCII):
        raise Unfit("expected a name of letters, digits, _ and -")
    return name.lower()


_TrinoName = Annotated[str, AfterValidator(_trino_name)]


class TrinoSource(_Source):
    type: Literal["trino"]
    url: Annotated[Setting, setting("url", _check_coordinator)]
    catalog: _TrinoName
    default_schema: _TrinoName | None = Field(None, alias="schema")
    schemas: tuple[_TrinoName, ...] = ()
    user: Annotated[Setting | None, setting("user")] = None
    password: Annotated[Setting | None, setting("password")] = None
    token: Annotated[Setting | None, setting("token")] = None
    ca_file: Annotated[Setting | None, setting("ca_file", check_path)] = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.password and self.token:
            raise Unfit("give either 'password' or 'token'")
        if (self.password or self.token) and self.url.text.lower().startswith("http://"):
            raise Unfit("a password or a token is never sent over http://", "use an https:// URL")
        if self.schemas and self.default_schema not in (None, *self.schemas):
            raise Unfit("'schema' is not one of 'schemas'")
        return self

    @property
    def address(self) -> Address:
        user, password, token = (each.expand() if each else None for each in (self.user, self.password, self.token))
        try:
            where = parse_url(self.url.expand(), user), self.catalog, self.schemas, self.default_schema
            return Address(*where, password, token, self.ca_file.path() if self.ca_file else None)
        except ValueError as error:
            raise GovernError(str(self.url.place.mistake(str(error)))) from None


def _engine(value: object, info: ValidationInfo) -> str | TrinoSource:
    assert isinstance(info.context, Origin)
    if isinstance(value, str):
        return value
    if not isinstance(value, dict) or value.get("type") != "trino":
        raise Unfit("expected the name of a trino source, or its settings", _INLINE_ENGINE)
    node, mistakes = info.context.mapping.get("engine"), list[Mistake]()
    source: TrinoSource | None = validate(SOURCE_TYPES["trino"], node, mistakes, Origin(node, info.context.folder))
    if not source:
        raise Unfit(mistakes[0].message, mistakes[0].suggestion)
    if source.schemas or source.functions:
        raise Unfit("an engine takes neither 'schemas' nor 'functions'")
    return source


def _catalog(value: object, info: ValidationInfo) -> dict[str, Any]:
    assert isinstance(info.context, Origin)
    if not isinstance(value, dict) or not value:
        raise Unfit(
            "expected PyIceberg's settings", 'write them as {type: sql, uri: "sqlite:///lake.db", warehouse: lake}'
        )
    if value.get("type", "sql") not in CATALOG_TYPES:
        raise Unfit("unknown type of catalog", f"write one of {', '.join(CATALOG_TYPES)}")
    if "uri" not in value:
        raise Unfit("key 'uri' is missing")
    return _settings(Origin(info.context.mapping.get("catalog"), info.context.folder))


def _settings(origin: Origin) -> dict[str, Any]:
    """PyIceberg takes text, and for `auth` mappings of it. Any value may be a secret."""
    settings: dict[str, Any] = {}
    for pair in origin.mapping.pairs():
        value = pair.node.value
        if isinstance(value, dict):
            settings[pair.key] = _settings(Origin(pair.node, origin.folder))
        else:
            text = str(value).lower() if isinstance(value, bool | int | float) else value
            settings[pair.key] = read_setting(text, pair.key, origin)
    return settings


def _expanded(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: each.expand() if isinstance(each, Setting) else _expanded(each) for key, each in settings.items()}


class IcebergSource(_Source):
    type: Literal["iceberg"]
    written_catalog: Annotated[dict[str, Any], PlainValidator(_catalog)] = Field(alias="catalog")
    engine: Annotated[str | TrinoSource | None, PlainValidator(_engine)] = None

    @property
    def catalog(self) -> dict[str, Any]:
        return _expanded(self.written_catalog)


Source: TypeAlias = DuckDBSource | FilesSource | PostgresSource | IcebergSource | DeltaSource | TrinoSource
SOURCE_TYPES: dict[str, TypeAdapter[Any]] = {
    "duckdb": TypeAdapter(DuckDBSource),
    "files": TypeAdapter(FilesSource),
    "iceberg": TypeAdapter(IcebergSource),
    "delta": TypeAdapter(DeltaSource),
    "postgres": TypeAdapter(PostgresSource),
    "trino": TypeAdapter(TrinoSource),
}


def unknown_engines(section: Node, sources: Mapping[str, Source | None]) -> Iterator[Mistake]:
    known = [pair.key for pair in section.pairs() if pair.node.get("type").value == "trino"]
    for name, source in sources.items():
        if isinstance(source, IcebergSource) and isinstance(source.engine, str) and source.engine not in known:
            place = section.get(name).get("engine").place
            if "/" in source.engine:  # a URL, which may hold a password
                yield place.mistake("expected the name of a trino source, or its settings", _INLINE_ENGINE)
            else:
                hint = suggest(source.engine, known) if known else _INLINE_ENGINE
                yield place.mistake(f"there is no trino source {shown(source.engine)}", hint)
