"""Values come back as they went in, whatever their type, and equal values share a token."""

import traceback
from datetime import UTC, date, datetime, time
from decimal import Decimal
from random import Random
from uuid import UUID

import pyarrow as pa
import pytest

from tests.vault.core.arrays import arrays, contents
from tests.vault.core.people import CUSTOMER, NAME, encrypt, read, shred, tokenize
from tests.vault.core.sites import rows_of
from vault.errors import UnfitInput
from vault.tags import Tag
from vault.values import read as read_texts
from vault.values import spell, type_named


class Badge(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "tests.badge")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


def test_every_type_comes_back_from_tokens_and_ciphertext(site, vault):
    random, reader = Random(1), site.open()
    for number, (values, back) in enumerate(arrays(random)):
        tag = Tag(f"kind.{number}")
        subjects = [(CUSTOMER, pa.array([random.randrange(5) for _ in values]))]
        for protect in (vault.tokenize, vault.encrypt):
            stored = protect(values, tag, subjects)
            assert stored.is_null().equals(values.is_null()), values.type
            revealed = reader.reveal(stored.to_pylist(), tag.name)
            assert set(revealed.statuses) == {"ok"}
            assert (revealed.values.type, contents(revealed.values)) == (back, contents(values)), values.type


@pytest.mark.parametrize("seed", range(10))
def test_sliced_and_dictionary_arrays_are_spelled_as_plain_ones(seed):
    random = Random(seed)
    for values, back in arrays(random):
        whole = spell(values)
        again = read_texts(whole.texts, type_named(whole.type_name))
        assert (again.type, contents(again)) == (back, contents(values))
        start = random.randrange(1, len(values))
        assert spell(values[start:]).texts == whole.texts[start:]
        places = [None, *(random.randrange(len(values)) for _ in range(9))]
        coded = spell(pa.DictionaryArray.from_arrays(pa.array([0, *places], pa.int8()), values)[1:])
        assert coded.type_name == whole.type_name
        assert coded.texts == [None if place is None else whole.texts[place] for place in places]


def test_empty_and_all_null_batches_store_nothing(vault):
    for values in (pa.array([], pa.int64()), pa.nulls(2), pa.array([None], pa.date32())):
        subjects = [(CUSTOMER, pa.array(range(len(values)), pa.int64()))]
        for stored in (vault.tokenize(values, NAME, subjects), vault.encrypt(values, NAME, subjects)):
            assert stored.equals(pa.nulls(len(values), pa.string()))
            assert vault.reveal(stored.to_pylist(), NAME.name).values.to_pylist() == [None] * len(values)
    assert rows_of(vault.store)["vault_keys"] == []


def test_equal_values_of_different_types_share_a_token(vault):
    noon, identifier = datetime(2030, 1, 31, 12, 0, 0, 500_000), UUID(int=7)
    zones = (("ms", "UTC"), ("ns", "Asia/Tokyo"))
    groups = {
        "60": [(60, pa.int8()), (60, pa.uint64()), (60.0, pa.float32()), (Decimal("60.00"), pa.decimal128(9, 2))],
        "0": [(0, pa.int64()), (0.0, pa.float64()), (-0.0, pa.float64()), (Decimal(0), pa.decimal128(20, 12))],
        "0.0000001": [(1e-7, pa.float64()), (1e-7, pa.float32()), (Decimal("1e-7"), pa.decimal256(50, 20))],
        "1" + "0" * 18: [(10**18, pa.int64()), (1e18, pa.float64())],
        "2030-01-31": [(date(2030, 1, 31), pa.date32()), (date(2030, 1, 31), pa.date64())],
        "09:30:00": [(time(9, 30), pa.time32("s")), (time(9, 30), pa.time64("ns"))],
        "2030-01-31 12:00:00.5": [(noon, pa.timestamp("ms")), (noon, pa.timestamp("ns"))],
        "2030-01-31 12:00:00.5Z": [(noon.replace(tzinfo=UTC), pa.timestamp(*each)) for each in zones],
        str(identifier): [(identifier.bytes, pa.uuid())],
        "true": [(True, pa.bool_())],
        "060": [],
        "60.0": [],
    }
    tokens = tokenize(vault, NAME, list(groups))
    assert len(set(tokens)) == len(groups)
    for token, equals in zip(tokens, groups.values(), strict=True):
        for value, kind in equals:
            assert vault.tokenize(pa.array([value], kind), NAME).to_pylist() == [token], kind


def test_a_subject_is_the_same_whatever_the_type_of_their_number(vault):
    stored = [encrypt(vault, NAME, ["Eva"], [number])[0] for number in (60, 60.0, Decimal("60.00"), "60", "060")]
    assert shred(vault, 60).keys == 1
    assert read(vault, NAME, stored) == ["<shredded>"] * 4 + ["Eva"]


def test_values_of_several_types_come_back_as_text(vault):
    stored = encrypt(vault, NAME, [5], [1]) + encrypt(vault, NAME, [date(2030, 1, 31)], [1])
    assert vault.reveal(stored, NAME.name).values.equals(pa.array(["5", "2030-01-31"]))


@pytest.mark.parametrize(
    "values",
    [pa.array([[1]]), pa.array([{"a": 1}]), pa.array([1], pa.duration("s")), pa.array([1], Badge())],
    ids=lambda values: str(values.type),
)
def test_other_types_are_refused(values):
    with pytest.raises(UnfitInput, match="cannot be protected"):
        spell(values)


UNREADABLE = {
    "text": pa.array([b"fine", None, b"31415926\xff"]).view(pa.string()),
    "date": pa.array([0, None, 31415926], pa.date32()),
    "time": pa.array([0, None, 31415926], pa.time32("s")),
    "timestamp": pa.array([0, None, 3141592653589793], pa.timestamp("s", "UTC")),
    "too many digits": pa.array([0, None, 31415926], pa.decimal128(9, 0)).view(pa.decimal128(3, 0)),
    "huge": pa.array([0, None, 31415926 * 10**30], pa.decimal128(38, 0)).view(pa.decimal128(38, -5)),
}


@pytest.mark.parametrize("kind", UNREADABLE)
def test_a_value_that_could_not_come_back_is_refused_by_position_and_not_quoted(kind):
    with pytest.raises(UnfitInput) as raised:
        spell(UNREADABLE[kind])
    assert raised.value.position == 2
    assert "31415926" not in "".join(traceback.format_exception(raised.value))


def test_no_repr_shows_a_value(vault):
    revealed = vault.reveal(tokenize(vault, NAME, ["Eva Novak"]), NAME.name)
    assert revealed.texts == ["Eva Novak"]
    assert "Eva" not in repr([revealed, spell(pa.array(["Eva Novak"])), vars(vault)])
