"""Whom a shred reaches, and whom it leaves."""

import pytest

from tests.vault.core.people import EMAIL, EMPLOYEE, NAME, PHONE, encrypt, enrol, find, read, shred, tokenize
from tests.vault.core.sites import rows_of
from vault.errors import UnfitInput
from vault.shredding import Shredded

GONE = "<shredded>"
EVA, HOME = (EMAIL, "eva@example.com"), (PHONE, "555 0100")


def label(names):
    listed = names if isinstance(names, list) else [names]
    return ",".join(str(name[1] if isinstance(name, tuple) else name) for name in listed)


def has(vault, identifier, *customers):
    tag, value = identifier
    return tokenize(vault, tag, [value] * len(customers), customers)[:1]


def guest(vault, identifier, *others):
    """A row with no customer number. Gives the ciphertext of its name."""
    by, owner = identifier
    for tag, value in (identifier, *others):
        tokenize(vault, tag, [value], [owner], by)
    return encrypt(vault, NAME, ["Guest"], [owner], by)


def test_a_shred_takes_one_subject_and_says_which_names_it_found(vault):
    stored, names = enrol(vault, [1, 2, 3])
    employee = encrypt(vault, NAME, ["Ida"], [2], by=EMPLOYEE)
    assert shred(vault, 9, 2, 2) == Shredded([False, True, True], 1)
    assert read(vault, NAME, stored + employee) == [GONE if name == "Name 2" else name for name in names] + ["Ida"]
    before = rows_of(vault.store)
    assert shred(vault, 2) == Shredded([False], 0)
    assert shred(vault) == Shredded([], 0)
    assert rows_of(vault.store) == before


def test_a_shredded_value_comes_back_under_another_token_and_key(vault):
    old, _ = enrol(vault, [1])
    shred(vault, 1)
    assert find(vault, NAME, ["Name 1"]) == [None]
    new, names = enrol(vault, [1])
    assert new[0] != old[0]
    assert read(vault, NAME, old + new) == [GONE, GONE, *names]


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1)])
def test_a_shared_value_lasts_as_long_as_any_holder(vault, order):
    token = has(vault, HOME, 1, 2)
    assert has(vault, HOME, 3) == token
    for customer in order:
        assert read(vault, PHONE, token) == [HOME[1]]
        assert find(vault, PHONE, [HOME[1]]) == token
        assert shred(vault, customer).keys == 1
    assert read(vault, PHONE, token) == [GONE]


def test_a_value_with_no_subject_is_reached_only_by_name(vault):
    token = tokenize(vault, NAME, ["Eva"])
    assert tokenize(vault, NAME, ["Eva"], [1]) == token
    shred(vault, 1)
    assert read(vault, NAME, token) == ["Eva"]
    shred(vault, (NAME, "Eva"))
    assert read(vault, NAME, token) == [GONE]


def test_a_value_that_is_no_identifier_does_not_lead_to_its_holder(vault):
    stored, names = enrol(vault, [1])
    assert shred(vault, (NAME, "Name 1")) == Shredded([False], 0)
    assert read(vault, NAME, stored) == names


@pytest.mark.parametrize("names", [[1], [EVA], [(EMAIL, " EVA@example.com")], [HOME], [EVA, 1], [HOME, EVA]], ids=label)
def test_any_name_of_a_person_reaches_all_their_keys(vault, names):
    own, _ = enrol(vault, [1])
    bystander, kept = enrol(vault, [2])
    email, phone = has(vault, EVA, 1), has(vault, HOME, 1)
    own += guest(vault, EVA, HOME) + guest(vault, HOME)
    assert shred(vault, *names) == Shredded([True] * len(names), 3)
    assert read(vault, NAME, own + bystander) == [GONE] * 4 + kept
    assert read(vault, EMAIL, email) + read(vault, PHONE, phone) == [GONE] * 2


@pytest.mark.parametrize("name", [1, EVA, HOME], ids=label)
def test_an_identifier_known_only_from_a_guests_row_is_followed_too(vault, name):
    own = enrol(vault, [1])[0] + guest(vault, EVA, HOME) + guest(vault, HOME)
    has(vault, EVA, 1)
    assert shred(vault, name).keys == 3
    assert read(vault, NAME, own) == [GONE] * 4


def test_an_identifier_that_another_subject_has_is_not_followed(vault):
    stored, _ = enrol(vault, [1, 2])
    has(vault, HOME, 1, 2)
    stored += guest(vault, HOME)
    assert shred(vault, 1).keys == 1
    assert read(vault, NAME, stored) == [GONE, "Name 2", GONE, "Name 2", "Guest"]
    assert shred(vault, 2).keys == 2
    assert read(vault, NAME, stored) == [GONE] * 5


def test_a_guest_who_shares_a_telephone_is_a_bystander(vault):
    has(vault, HOME, 1)
    stored = guest(vault, EVA, HOME) + guest(vault, HOME)
    with pytest.raises(UnfitInput, match="several subjects"):
        shred(vault, HOME)
    assert shred(vault, 1).keys == 1
    assert read(vault, NAME, stored) == ["Guest"] * 2


@pytest.mark.parametrize("names", [[3, HOME], [1, HOME], [EVA, HOME]], ids=label)
def test_an_identifier_is_refused_unless_all_who_have_it_are_named(vault, names):
    """Were `1, HOME` to take customer 1 alone, the same command run again would take customer 2."""
    enrol(vault, [1, 2, 3])
    has(vault, HOME, 1, 2)
    has(vault, EVA, 1)
    before = rows_of(vault.store)
    with pytest.raises(UnfitInput, match="several subjects") as raised:
        shred(vault, *names)
    assert raised.value.position == 1
    assert "555" not in str(raised.value)
    assert rows_of(vault.store) == before
    assert shred(vault, HOME, EVA, 2) == Shredded([True] * 3, 2)


def test_identifiers_that_hold_each_other_are_one_person(vault):
    stored = guest(vault, EVA, HOME) + guest(vault, HOME, EVA)
    assert shred(vault, HOME).keys == 2
    assert read(vault, NAME, stored) == [GONE] * 2


def test_a_customer_and_an_employee_with_one_address_are_two_subjects(vault):
    token = has(vault, EVA, 1)
    tokenize(vault, EMAIL, [EVA[1]], [1], by=EMPLOYEE)
    with pytest.raises(UnfitInput, match="several subjects"):
        shred(vault, EVA)
    assert shred(vault, 1).keys == 1
    assert read(vault, EMAIL, token) == [EVA[1]]


def test_an_identifier_that_is_only_encrypted_links_nothing(vault):
    email, name = encrypt(vault, EMAIL, [EVA[1]], [1]), guest(vault, EVA)
    shred(vault, EVA)
    assert read(vault, EMAIL, email) + read(vault, NAME, name) == [EVA[1], GONE]
