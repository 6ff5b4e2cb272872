"""Tells from the data in which form a computed column holds a name or a key, where lineage does not say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from govern.erasure.finding.forms import AS_IS, DIGEST_LENGTHS, USUAL_DIGESTS, Form, looks_hashed, spellings
from govern.erasure.finding.linking import Question
from govern.erasure.finding.reading import Reader
from govern.erasure.finding.sheets import canonical
from govern.erasure.finding.tracing import Place
from govern.erasure.selection import Match, Selection, fold
from govern.erasure.stores.placeholders import is_blank

_SAMPLE = 200
_CHUNK = 5000
_ENOUGH = 20  # digests that are explained, after which the rest of a large table is not hashed
_SHARE = 0.9  # a copy may still have values that its original has lost
_NONE = pa.array([], pa.large_string())
_NUMBER = re.compile(r"\s*[-+]?[0-9.]+\s*")


class Evidence:
    """`known` has, by root, the values of the batch's subjects, whose original rows may be gone already."""

    def __init__(self, reader: Reader, known: Mapping[str, Collection[str]]) -> None:
        self._reader, self._estate, self._known = reader, reader.estate, known

    def forms(self, question: Question) -> frozenset[Form]:
        with self._reader.attempting(question.place.table):
            copy = next((each for each in self._batches(question.place) if len(each)), _NONE)
            sample = [
                each for each in _spread(copy) if not (is_blank(each) and (question.is_identifier or not each.strip()))
            ]
            if not sample:
                return frozenset([AS_IS])
            if all(map(looks_hashed, sample)):
                if forms := self._digests(question, copy, sample):
                    return forms
            return self._plain(question, sample)
        return frozenset()

    def _plain(self, question: Question, sample: list[str]) -> frozenset[Form]:
        same = fold if question.is_identifier else str
        forms = [AS_IS, ("upper",)] if question.is_identifier else [AS_IS]
        own = set(self._known.get(str(question.root), ()))
        asked = {*sample, *(() if question.is_identifier else (*map(str.lower, sample), *map(str.upper, sample)))}
        originals = own.union(
            *(self._among(place, asked, question.is_identifier) for place in self._originals(question))
        )
        is_numeric = not question.is_identifier and all(map(_NUMBER.fullmatch, sample))
        for tried in (forms, [("lower",)], [("upper",)]):
            explained = {same(text) for form in tried for text in spellings(form, originals, b"")}
            if sum(same(each) in explained for each in sample) >= _SHARE * len(sample):
                is_sure = not is_numeric or self._is_corroborated(question, own)
                return frozenset(tried if is_sure else ())
        return frozenset()

    def _is_corroborated(self, question: Question, own: set[str]) -> bool:
        """Most numbers are somebody's key, so that `id + 1` looks like a copy. It takes more than that."""
        copy = self._values(question.place)
        neighbours = set(copy.sort()[-_SAMPLE:].to_pylist()) - own
        for place in self._originals(question):
            pairs = [(column, each.column) for column, each in question.witnesses if each.table == place.table]
            if pairs and self._agree(question.place, place, pairs, neighbours):
                return True
            erased = pa.array(own, pa.large_string())
            left, right = (each.filter(pc.invert(pc.is_in(each, erased))) for each in (copy, self._values(place)))
            if (question.is_tagged or len(left) == len(right)) and pc.all(pc.is_in(left, right)).as_py() is not False:
                return True
        return False

    def _agree(self, copy: Place, original: Place, pairs: list[tuple[str, str]], keys: set[str]) -> bool:
        """Whether the columns copied along with it have the original row's values, which differ from row to row."""

        def read(place: Place, columns: list[str]) -> set[tuple[str | None, ...]]:
            asked = list(dict.fromkeys([place.column, *columns]))
            match = Match((place.column,), frozenset((key,) for key in keys))
            rows = self._estate.store(place.table.source).tally(
                self._estate.tables[place.table], Selection((match,)), asked
            )
            return {(row[0], *(row[asked.index(column)] for column in columns)) for row in rows}

        rows = read(copy, [column for column, _ in pairs])
        agreeing = rows & read(original, [column for _, column in pairs])
        return len(agreeing) >= _SHARE * len(rows) and len({row[1:] for row in agreeing}) > max(1, len(rows) / 2)

    def _digests(self, question: Question, copy: pa.Array, sample: list[str]) -> frozenset[Form]:
        lengths, lowered = set(map(len, sample)), pc.utf8_lower(copy)
        trimmed = [("trim", *form) for form in USUAL_DIGESTS]
        tried = [form for form in (*USUAL_DIGESTS, *trimmed) if DIGEST_LENGTHS[form[-1]] in lengths]
        forms: set[Form] = set()
        explained: set[str] = set()
        for chunk in self._chunks(question):
            for form in tried:
                digests = pa.array(spellings(form, chunk, self._reader.hash_key), pa.large_string())
                if found := digests.filter(pc.is_in(digests, lowered)).to_pylist():
                    forms.add(form)
                    explained.update(found)
            if len(chunk) == _CHUNK and len(explained) >= _ENOUGH:
                break
        else:
            if sum(each.lower() in explained for each in sample) < _SHARE * len(sample):
                return frozenset()
        in_capitals = {(*form, "upper") for form in forms if any(each != each.lower() for each in sample)}
        return frozenset(forms | in_capitals)

    def _chunks(self, question: Question) -> Iterator[list[str]]:
        yield list(self._known.get(str(question.root), ()))
        for values in (each for place in self._originals(question) for each in self._batches(place)):
            yield from (values[start : start + _CHUNK].to_pylist() for start in range(0, len(values), _CHUNK))

    def _originals(self, question: Question) -> list[Place]:
        tables = self._estate.tables
        present = (place for place in question.originals if place.table in tables)
        return [place for place in present if any(each.name == place.column for each in tables[place.table].columns)]

    def _among(self, place: Place, values: set[str], is_folded: bool) -> set[str]:
        table = self._estate.tables[place.table]
        spell = canonical(next(each for each in table.columns if each.name == place.column), is_folded)
        match = Match((place.column,), frozenset((spell(each),) for each in values), is_folded)
        rows = self._estate.store(place.table.source).tally(table, Selection((match,)), [place.column])
        return {cell for (cell,) in rows if cell}

    def _values(self, place: Place) -> pa.Array:
        return pc.unique(pa.chunked_array([_NONE, *self._batches(place)]))

    def _batches(self, place: Place) -> Iterator[pa.Array]:
        store, table = self._estate.store(place.table.source), self._estate.tables[place.table]
        return (_texts(rows[0]) for rows in store.combinations(table, None, [place.column]))


def _texts(column: pa.ChunkedArray) -> pa.Array:
    """Each once; none of a type that has no text."""
    if column.type == pa.uuid():
        return pa.array({str(each) for each in column.drop_null().to_pylist()}, pa.large_string())
    try:
        return pc.unique(column.drop_null().cast(pa.large_string()))
    except pa.ArrowException:
        return pa.array(["(no text)"], pa.large_string())


def _spread(values: pa.Array) -> list[str]:
    return list(values.take(pa.array(range(0, len(values), len(values) // _SAMPLE + 1), pa.int64())).to_pylist())
