"""A batch answers every item that it can, in order, and marks the others."""

from base64 import b64decode, b64encode
from random import Random

import pyarrow as pa
import pytest

from tests.vault.core.people import CUSTOMER, EMAIL, NAME, PHONE, encrypt, enrol, read, shred, tokenize
from tests.vault.core.sites import rows_of, set_back
from vault.errors import UnfitInput

JUNK = ["", " ", "Eva", "\0", "\ud800", "é", "tok_" + "0" * 32, "' OR 1=1 --", '"', "%s", "null", "x" * 100_000]
JUNK += ["gv1:", "gv1:é", "gv1:\ud800", "gv1:AAAA", "gv1:" + "A" * 72, "gv1:" + "/" * 72, "gv1:" + "B" * 28]


def test_shredded_unknown_and_foreign_items_leave_the_rest_in_order(vault, new_site):
    kept, names = enrol(vault, [1, 2, 3])
    gone, _ = enrol(vault, [4, 5])
    other_tag = tokenize(vault, EMAIL, ["a@example.com"], [1]) + encrypt(vault, EMAIL, ["a@example.com"], [1])
    other_vault, _ = enrol(new_site().open(), [1])
    near = [kept[0].upper(), kept[0] + " ", kept[0][:-1], kept[-1][:-4], "gv2:" + kept[-1][4:]]
    shred(vault, 4, 5)
    cases = [*zip(kept, names, strict=True), (None, None), *((each, "<shredded>") for each in gone)]
    cases += [(each, "<unknown>") for each in JUNK + other_tag + other_vault + near]
    random = Random(1)
    for batch in (cases, *(random.choices(cases, k=size) for size in (1, 2, 3, 5, 500))):
        assert read(vault, NAME, [stored for stored, _ in batch]) == [expected for _, expected in batch]


def test_each_verb_takes_only_its_own_kind(vault):
    stored, _ = enrol(vault, [1])
    behind_the_token = rows_of(vault.store)["vault_holdings"][0][-1]
    assert vault.detokenize(stored, NAME.name).statuses == ["ok", "unknown"]
    assert vault.decrypt([*stored, behind_the_token], NAME.name).statuses == ["unknown", "ok", "unknown"]


def test_a_change_to_any_byte_of_ciphertext_makes_it_unknown(vault):
    [sealed, _] = encrypt(vault, NAME, ["Eva", "Ana"], [1, 2])
    data = b64decode(sealed[4:])
    flipped = [data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :] for at in range(len(data)) for bit in (1, 128)]
    altered = [f"gv1:{b64encode(each).decode()}" for each in (*flipped, *(data[:at] for at in range(len(data))))]
    assert read(vault, NAME, [*altered, sealed]) == ["<unknown>"] * len(altered) + ["Eva"]


def test_ciphertext_differs_every_time_and_hides_small_differences_of_length(vault):
    sealed = encrypt(vault, NAME, [True, True, False], [1, 1, 1])
    assert len(set(sealed)) == 3
    assert len(set(map(len, sealed))) == 1


def test_values_swapped_in_the_store_are_unknown(vault):
    tokens, rows = tokenize(vault, NAME, ["Eva", "Ana"], [1, 1]), rows_of(vault.store)
    first, second = rows["vault_holdings"]
    set_back(vault.store, rows | {"vault_holdings": [(*first[:-1], second[-1]), (*second[:-1], first[-1])]})
    assert read(vault, NAME, tokens) == ["<unknown>"] * 2


def test_a_shared_token_under_another_tag_is_unknown_after_one_holder_is_shredded(vault):
    tokens = tokenize(vault, PHONE, ["555"] * 2, [1, 2])
    shred(vault, 1)
    assert read(vault, EMAIL, tokens) == ["<unknown>"] * 2


def test_a_rows_subject_is_the_first_column_that_names_one(vault):
    subjects = [(CUSTOMER, pa.array(["1", None, " ", "2"])), (EMAIL, pa.array(["a@x.example"] * 4))]
    sealed = vault.encrypt(pa.array(list("abcd")), NAME, subjects).to_pylist()
    shred(vault, (EMAIL, "A@x.example "))
    assert read(vault, NAME, sealed) == ["a", "<shredded>", "<shredded>", "d"]


def test_a_value_to_encrypt_needs_a_subject(vault):
    with pytest.raises(UnfitInput, match="no subject") as raised:
        encrypt(vault, NAME, ["Ana", None, "Eva", "Ida"], ["1", None, "", None])
    assert raised.value.position == 2
    assert "Eva" not in str(raised.value)
    for protect in (tokenize, encrypt):
        with pytest.raises(UnfitInput, match="2 values, but 1 subjects"):
            protect(vault, NAME, ["Ana", "Eva"], [1])
    assert rows_of(vault.store)["vault_keys"] == []
