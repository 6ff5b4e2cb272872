"""The kinds of source in govern.yaml."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, SecretStr, TypeAdapter

from govern.config.settings import Setting, check_path, check_url, setting
from govern.policy.shape import Shape, Unfit

_FUNCTION = re.compile(r"([\w$]+\.)?[\w$]+")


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


Source: TypeAlias = DuckDBSource | FilesSource | PostgresSource
SOURCE_TYPES: dict[str, TypeAdapter[Any]] = {
    "duckdb": TypeAdapter(DuckDBSource),
    "files": TypeAdapter(FilesSource),
    "postgres": TypeAdapter(PostgresSource),
}
