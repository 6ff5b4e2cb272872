"""What the rewriter needs to know of each engine's SQL."""

from __future__ import annotations

import string
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources

_TITLES = {"postgres": "PostgreSQL", "duckdb": "DuckDB", "trino": "Trino"}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str
    reserved: frozenset[str]  # upper case; never a name unless quoted
    callable_words: frozenset[str]  # upper case; may name a function or a type, but nothing else
    functions: frozenset[str]
    types: frozenset[str]
    infallible: frozenset[str]  # functions from text to text that no input makes fail
    table_functions: frozenset[str] | None = None  # where FROM has functions of its own
    clause_words: frozenset[str] = (
        frozenset()
    )  # upper case; may be names, but start a clause where an alias could stand

    @property
    def title(self) -> str:
        return _TITLES[self.name]

    @property
    def is_postgres(self) -> bool:
        return self.name == "postgres"

    @property
    def is_duckdb(self) -> bool:
        return self.name == "duckdb"

    @property
    def is_trino(self) -> bool:
        return self.name == "trino"

    def spell(self, name: str, *, quoted: bool) -> str:
        """A name as the engine's parser hands it on."""
        if not self.is_postgres:
            return name
        return (name if quoted else lower(name)).encode()[:63].decode(errors="ignore")

    def key(self, name: str) -> str:
        """Equal for two spelled names exactly if the engine takes them for the same."""
        return _FOLDS[self.name](name)


def lower(name: str) -> str:
    """Engines fold ASCII letters only."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def _as_java_compares(name: str) -> str:
    """By way of upper case, so that a long s is an s."""
    if name.isascii():
        return name.lower()
    return "".join((letter if len(letter.upper()) > 1 else letter.upper()).lower()[0] for letter in name)


_FOLDS: dict[str, Callable[[str], str]] = {"postgres": str, "duckdb": lower, "trino": _as_java_compares}


def _sections(name: str) -> dict[str, frozenset[str]]:
    sections: dict[str, list[str]] = {}
    for line in resources.files("proxy.sql").joinpath("names", f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            words = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            words += line.split()
    return {section: frozenset(words) for section, words in sections.items()}


DIALECTS = {name: Dialect(name, **_sections(name)) for name in _FOLDS}
COMMON_WORDS = _sections("common")["words"]
