"""Reads the catalog's SQL. `common.toml` explains the notation."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from proxy.catalog import TableName

ARGUMENT = re.compile(r"\$([1-9])")
_MACRO, _PUNCTUATION = re.compile(r"@(\w+)\("), re.compile(r"[(),]")


@dataclass(frozen=True)
class Rule:
    """A relation's rows come from `source` if it has one, and otherwise from the engine's relation of that name."""

    source: str | None = None
    where: str = "true"
    columns: Mapping[str, str] = field(default_factory=dict)
    blank: Sequence[str] = ()


@dataclass(frozen=True)
class Function:
    types: tuple[str, ...]
    defaults: tuple[str, ...]  # of the last arguments
    result: str
    body: str


@dataclass(frozen=True)
class Library:
    macros: Mapping[str, str]
    shared: Mapping[str, str]
    relations: Mapping[TableName, Rule]
    functions: Mapping[str, Sequence[Function]]
    inline: Mapping[str, str]

    def expand(self, sql: str, without: str | None = None) -> str:
        """The macro that is named in `without` gives its argument as it is."""
        while found := _MACRO.search(sql):
            arguments, end = _arguments(sql, found.end())
            pieces = ARGUMENT.split("$1" if found[1] == without else self.macros[found[1]])
            pieces[1::2] = [arguments[int(number) - 1] for number in pieces[1::2]]
            sql = f"{sql[: found.start()]}({''.join(pieces)}){sql[end:]}"
        return sql

    def function(self, name: str, count: int) -> Function | None:
        forms = self.functions.get(name, ())
        return next((each for each in forms if 0 <= len(each.types) - count <= len(each.defaults)), None)


def _arguments(sql: str, start: int) -> tuple[list[str], int]:
    arguments, depth = [], 0
    for mark in _PUNCTUATION.finditer(sql, start):
        if depth == 0 and mark[0] != "(":
            arguments.append(sql[start : mark.start()].strip())
            start = mark.end()
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth < 0:
            break
    return arguments, start


def text_of(file: str) -> str:
    return resources.files("proxy.sql.system").joinpath(file).read_text("utf-8")


def relation_name(written: str) -> TableName:
    return TableName("pg_catalog" if written.startswith("pg_") else "information_schema", written)


@cache
def library(dialect: str) -> Library:
    if dialect == "trino":  # it has no `pg_catalog` to build on
        return Library({}, {}, {}, {}, {})
    files = [tomllib.loads(text_of(f"{file}.toml")) for file in ("common", dialect)]

    def section(title: str) -> dict[str, Any]:
        return {key: value for file in files for key, value in file.get(title, {}).items()}

    relations = {name: Rule("(SELECT 1) AS nothing", "false") for name in files[0]["empty"].split()}
    relations |= {name: Rule(**rule) for name, rule in section("relations").items()}
    functions: dict[str, list[Function]] = {}
    for signature, body in section("functions").items():
        names, listed, result = re.split(r"\(|\) ", " ".join(signature.split()))
        arguments = [each.partition("=") for each in listed.split(", ") if each]
        function = Function(tuple(a[0] for a in arguments), tuple(a[2] for a in arguments if a[2]), result, body)
        for name in names.split():
            functions.setdefault(name, []).append(function)
    named = {relation_name(name): rule for name, rule in relations.items()}
    return Library(section("macros"), section("shared"), named, functions, section("inline"))
