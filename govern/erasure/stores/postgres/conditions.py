"""Writes a selection as a condition, with the keys as arrays that PostgreSQL hashes or looks up in an index."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from govern.erasure.selection import BLANKS, Before, Match, Selection, fold
from govern.erasure.stores import StoreFailure
from govern.erasure.stores.postgres.keys import MOMENTS, in_utc, storable, typed
from govern.erasure.stores.postgres.layout import Attribute, Layout
from govern.erasure.stores.postgres.session import Parameters, Session
from proxy.catalog import Kind

_END_OF_CASED_LETTERS = 0x1F000
_FEW_KEYS = 3


@dataclass(frozen=True)
class Conditions:
    """For the table under one alias in one statement."""

    session: Session
    layout: Layout
    parameters: Parameters
    alias: str = "t"

    def of(self, selection: Selection | None) -> str:
        """True for a selected row, and false or NULL for any other."""
        if selection is None:
            return "TRUE"
        wanted = [
            " AND ".join(map(self._before, term.all)) if isinstance(term, Before) else self._match(term)
            for term in selection.wanted
        ]
        spared = [f" AND {self._match(term)} IS NOT TRUE" for term in selection.spared]
        return f"(({' OR '.join(wanted) or 'FALSE'}){''.join(spared)})"

    def _before(self, term: Before) -> str:
        column = self.layout[term.column]
        if column.kind not in MOMENTS:
            raise StoreFailure(f"{self.layout.name}.{column.name} is no date or timestamp, so it gives rows no age")
        return f"{column.of(self.alias)} < {self.parameters.one(in_utc(term.moment).isoformat(), column.base)}"

    def _match(self, match: Match) -> str:
        columns = [self.layout[name] for name in match.columns]
        terms = [f"num_nulls({self.layout[name].of(self.alias)}) = 1" for name in match.nulls]
        values = [typed(self.session, column, {key[at] for key in match.keys}) for at, column in enumerate(columns)]
        keys = [key for key in match.keys if all(map(dict.__contains__, values, key))]
        if not keys:
            return "FALSE"
        arrays, equalities = [], []
        for at, column in enumerate(columns):
            texts = [values[at][key[at]] for key in keys]
            cell, sql_type = self._compared(column, texts if match.folded else None)
            equals = column.equality if column.equality and not match.folded else "="
            if match.folded and column.kind is Kind.TEXT and len(texts) <= _FEW_KEYS:
                terms.append(self._resembles(column, texts))
            arrays.append(self.parameters.many(texts, sql_type))
            terms.append(f"{cell} {equals} ANY ({arrays[-1]})")
            equalities.append(f"{cell} {equals} k.c{at}")
        if len(columns) > 1:
            listed = f"unnest({', '.join(arrays)}) AS k({', '.join(f'c{at}' for at in range(len(columns)))})"
            terms.append(f"EXISTS (SELECT FROM {listed} WHERE {' AND '.join(equalities)})")
        return f"({' AND '.join(terms) or 'TRUE'})"

    def _compared(self, column: Attribute, folded_keys: Collection[str] | None) -> tuple[str, str]:
        """The cell as it is compared with keys, and their type."""
        if column.kind is Kind.TEXT and folded_keys is not None:
            return self._folded(column.text(self.alias), folded_keys), "text"
        if column.kind is Kind.OTHER or column.labels:
            return column.text(self.alias), "text"
        is_plain_text = column.kind is Kind.TEXT and column.base != "bpchar" and not column.equality
        return column.of(self.alias), "text" if is_plain_text else column.base

    def _resembles(self, column: Attribute, keys: Collection[str]) -> str:
        """A quicker test that every match passes: it holds a part of a key that only ASCII folds to."""
        reachable = set(_foldings().values())
        marked = ("".join(each if each.isascii() and each not in reachable else "\0" for each in key) for key in keys)
        parts = (self.parameters.one(max(text.split("\0"), key=len), "text") for text in marked)
        return f"({' OR '.join(f'strpos(lower({column.text(self.alias)}), {part}) > 0' for part in parts)})"

    def _folded(self, text: str, keys: Collection[str]) -> str:
        """The server's own `lower` depends on its locale, so it is trusted with ASCII alone."""
        is_bytewise = self.session.encoding == "SQL_ASCII"  # where `btrim` and `translate` work on single bytes
        blanks = "".join(filter(str.isascii, BLANKS) if is_bytewise else storable(self.session, BLANKS))
        lowered = f"lower(btrim({text}, {self.parameters.one(blanks, 'text')}))"
        alphabet = set("".join(keys))
        letters = storable(self.session, [letter for letter, folded in _foldings().items() if folded in alphabet])
        if not letters:
            return lowered
        if is_bytewise:
            for letter in letters:
                pair = (self.parameters.one(each, "text") for each in (letter, fold(letter)))
                lowered = f"replace({lowered}, {', '.join(pair)})"
            return lowered
        old, new = (self.parameters.one("".join(each), "text") for each in (letters, map(fold, letters)))
        translated = f"translate({lowered}, {old}, {new})"
        if self.session.encoding != "UTF8":
            return translated
        return f"CASE WHEN octet_length({text}) = length({text}) THEN {lowered} ELSE {translated} END"


@cache
def _foldings() -> dict[str, str]:
    """The characters beyond ASCII that `fold` changes."""
    cased = (each for each in map(chr, range(0x80, _END_OF_CASED_LETTERS)) if each.lower() != each.upper())
    return {letter: folded for letter in cased if (folded := fold(letter)) != letter}
