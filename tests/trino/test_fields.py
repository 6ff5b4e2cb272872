"""Masks inside rows, arrays, maps and JSON give on Trino what their plain-Python version gives."""

import json
from random import Random

import pytest

from proxy.engines.trino.types import column_of, from_text
from proxy.sql.dialects import DIALECTS
from proxy.sql.fields.values import fields_sql
from tests.fields import test_documents as documents
from tests.fields import test_structs as structs
from tests.fields.benches import KEY, field_mask
from tests.fields.model import comparable, masked_json, masked_struct, parsed
from tests.trino.database import rows_sql
from tests.twin.engines import quoted
from tests.twin.masks import DENY, EMAIL, HASH
from tests.twin.rounds import seeds


def masked(trino, kind, values, paths):
    """As text. Without the TRY of a scan, so that no failure passes for a NULL."""
    sql = fields_sql(field_mask(paths), "t.value", column_of("value", from_text(kind)), DIALECTS["trino"], None)
    sql = sql.replace("$0)", f"X'{KEY.hex()}')")
    rows = rows_sql({"id": "integer", "value": kind}, [{"id": at, "value": it} for at, it in enumerate(values)])
    shown = sql if kind == "varchar" else f"json_format(CAST({sql} AS json))"
    return [row[0] for row in trino.sql(f"SELECT {shown} FROM ({rows}) t ORDER BY id")]


def test_documents_are_spelt_as_on_the_other_engines(trino):
    expected = documents.CASES | dict.fromkeys(documents.NOT_DOCUMENTS)
    assert dict(zip(expected, masked(trino, "varchar", expected, documents.ADDRESS), strict=True)) == expected


@pytest.mark.parametrize("seed", seeds(1))
def test_random_documents_under_random_masks(trino, seed):
    paths = documents._paths(Random(seed))
    for text, got in zip(documents.RANDOM, masked(trino, "varchar", documents.RANDOM, paths), strict=True):
        assert comparable(parsed(got)) == comparable(masked_json(parsed(text), paths, KEY)), text


def test_json_in_a_map_in_a_row_and_texts_of_a_limited_length(trino):
    kind = 'row("notes" map(varchar, json), "code" varchar(3), "kept" varchar(1))'
    value = {"notes": {"Home": {"email": "ann@x.org", "n": 1}, "ssn": 7, "other": [1]}, "code": "abc", "kept": "k"}
    [got] = masked(trino, kind, [value], {"notes.home.email": EMAIL, "notes.ssn": DENY, "code": HASH})
    notes = {"Home": {"email": "a***@x.org", "n": 1}, "other": [1]}
    assert json.loads(got) == {"notes": notes, "code": HASH("abc", {}, KEY), "kept": "k"}


def _type(shape):
    if isinstance(shape, list):
        return f"array({_type(shape[0])})"
    if isinstance(shape, dict):
        return f"row({', '.join(f'{quoted(name)} {_type(part)}' for name, part in shape.items())})"
    return "varchar" if shape in ("text", "date") else shape  # Trino casts no JSON to a date


def _as_json(value):
    return json.loads(json.dumps(value, default=str))


@pytest.mark.parametrize("seed", seeds(3))
def test_random_rows_under_random_masks(trino, seed):
    shape, values, paths = structs._sample(seed)
    values = _as_json(values)
    got = [text and json.loads(text) for text in masked(trino, _type(shape), values, paths)]
    assert got == [masked_struct(value, paths, KEY) for value in values]
