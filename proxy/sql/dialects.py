"""What the rewriter needs to know of each engine's SQL."""

from __future__ import annotations

import string
from dataclasses import dataclass
from importlib import resources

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

    @property
    def is_duckdb(self) -> bool:
        return self.name == "duckdb"

    def spell(self, name: str, *, quoted: bool) -> str:
        """A name as the engine's parser hands it on."""
        if self.is_duckdb:
            return name
        return (name if quoted else lower(name)).encode()[:63].decode(errors="ignore")

    def key(self, name: str) -> str:
        """Equal for two spelled names exactly if the engine takes them for the same."""
        return lower(name) if self.is_duckdb else name


def lower(name: str) -> str:
    """Engines fold ASCII letters only."""
    return name.lower() if name.isascii() else name.translate(_ASCII_LOWER)


def _sections(name: str) -> dict[str, frozenset[str]]:
    sections: dict[str, list[str]] = {}
    for line in resources.files("proxy.sql").joinpath("names", f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            words = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            words += line.split()
    return {section: frozenset(words) for section, words in sections.items()}


DIALECTS = {name: Dialect(name, **_sections(name)) for name in ("postgres", "duckdb")}
COMMON_WORDS = _sections("common")["words"]
