"""What tokens look like, when two values share one, and that none is ever used twice."""

import re
from random import Random

import pytest

from tests.vault.core.people import CARD, CUSTOMER, EMAIL, NAME, PHONE, encrypt, find, read, shred, tokenize
from tests.vault.core.sites import rows_of
from vault import tokens as minting
from vault.errors import VaultError
from vault.tags import Tag

SPACE = 8


@pytest.fixture
def few_tokens(monkeypatch):
    """Seeded, since finding the last free token is a matter of luck."""
    random = Random(1)
    monkeypatch.setattr(minting, "_digits", lambda count: f"{random.randrange(SPACE):0{count}}")


def passes_luhn(number):
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return sum(each // 10 + each % 10 for each in weighted) % 10 == 0


def cards(numbers):
    return [f"4{number:07}1234" for number in numbers]


def test_each_shape_is_as_documented(vault):
    shapes = {
        NAME: "tok_[0-9a-f]{32}",
        EMAIL: r"[0-9a-f]{32}@tokens\.invalid",
        PHONE: r"\+999\d{12}",
        CARD: r"99\d{14}",
    }
    values = ["", *(f"value {number}" for number in range(200))]
    for tag, pattern in shapes.items():
        tokens = tokenize(vault, tag, values)
        assert all(re.fullmatch(pattern, token) and re.fullmatch(minting.TOKEN, token) for token in tokens)
        assert read(vault, tag, tokens) == values
        assert tokenize(vault, tag, values[::-1] * 2) == tokens[::-1] * 2 == find(vault, tag, values[::-1] * 2)


def test_a_card_keeps_its_length_and_last_four_and_passes_luhn(vault):
    random = Random(2)
    assert passes_luhn("4111111111111111") and not passes_luhn("4111111111111112")
    numbers = ["".join(random.choices("0123456789", k=length)) for length in range(12, 20) for _ in range(50)]
    written = [random.choice(["", " ", "-", "."]).join(re.findall(".{1,4}", number)) for number in numbers]
    tokens = tokenize(vault, CARD, written)
    for number, token in zip(numbers, tokens, strict=True):
        assert (token[:2], len(token), token[-4:], passes_luhn(token)) == ("99", len(number), number[-4:], True)
        assert re.fullmatch(minting.TOKEN, token)
    assert read(vault, CARD, tokens) == written


def test_what_is_not_a_card_gives_its_token_no_digits(vault):
    values = [f"{head}1234" for number in range(20) for head in (f"{number:07}", f"{number:016}", f"x{number:011}")]
    tokens = tokenize(vault, CARD, values)
    assert all(len(token) == 16 and passes_luhn(token) for token in tokens)
    assert sum(token.endswith("1234") for token in tokens) < 5


def test_tokens_differ_between_tags_and_between_vaults(vault, new_site):
    tokens = tokenize(vault, NAME, ["1"]) + tokenize(vault, CUSTOMER, ["1"]) + tokenize(new_site().open(), NAME, ["1"])
    assert len(set(tokens)) == 3


def test_finding_stores_nothing(vault):
    [token], before = tokenize(vault, NAME, ["Eva"]), rows_of(vault.store)
    assert find(vault, NAME, ["Ana", None, "Eva"]) == [None, None, token]
    assert find(vault, EMAIL, ["Eva"]) == [None]
    assert rows_of(vault.store) == before


@pytest.mark.parametrize("tag", [CARD, PHONE], ids=["card", "phone"])
def test_a_space_fills_without_a_collision_and_then_refuses(vault, few_tokens, tag):
    other = Tag("pii.other", tag.shape)
    first, second = tokenize(vault, tag, cards(range(5))), tokenize(vault, other, cards(range(5, SPACE)))
    assert len(set(first + second)) == SPACE
    before = rows_of(vault.store)
    with pytest.raises(VaultError, match="too few tokens") as raised:
        tokenize(vault, tag, cards([0, SPACE]))
    assert "1234" not in str(raised.value)
    assert rows_of(vault.store) == before
    assert read(vault, tag, first) + read(vault, other, second) == cards(range(SPACE))


def test_a_shredded_token_is_never_issued_again(vault, few_tokens):
    old = tokenize(vault, CARD, cards(range(4)), [1] * 4)
    shred(vault, 1)
    new = tokenize(vault, CARD, cards(range(4)), [1] * 4)
    assert len(set(old + new)) == SPACE
    shred(vault, 1)
    with pytest.raises(VaultError, match="too few tokens"):
        tokenize(vault, CARD, cards([0]))
    assert read(vault, CARD, old + new) == ["<shredded>"] * SPACE


def test_a_value_is_never_its_own_token(vault, monkeypatch):
    drawn = iter(["0" * 12, "1" * 12])
    monkeypatch.setattr(minting, "_digits", lambda count: next(drawn))
    assert tokenize(vault, PHONE, ["+999" + "0" * 12]) == ["+999" + "1" * 12]


def test_normalization_joins_what_it_should_and_no_more(vault):
    classes = {
        "": [["a b"], ["A b"], ["a b "], ["é"], ["e\u0301"]],
        "case": [["Éva", "éVA", "E\u0301va"], ["Eva"], ["éva "], ["\u01f0", "J\u030c"], ["Maße"], ["Masse"]],
        "trim": [["a b", " a  b\t", "a\u00a0b\n"], ["ab"], ["A b"]],
        "spaces": [["a b", "ab", " a\u2009b "], ["a-b"]],
        "punctuation": [["(030) 12-34", "030 12.34", "030 12\u201334"], ["+030 1234"], ["0301234"]],
        "trim punctuation case": [["A - B", "a b", " a, b."], ["ab"]],
    }
    for number, (steps, groups) in enumerate(classes.items()):
        tag = Tag(f"kind.{number}", normalize=frozenset(steps.split()))
        tokens = [set(tokenize(vault, tag, group)) for group in groups]
        assert [len(each) for each in tokens] == [1] * len(groups), steps
        assert len(set().union(*tokens)) == len(groups), steps
        for group, (token,) in zip(groups, tokens, strict=True):
            assert read(vault, tag, [token])[0] in group


def test_a_tags_normalization_cannot_change_once_it_is_used(site, vault):
    [token] = tokenize(vault, EMAIL, ["eva@example.com"], [1])
    email, customer = Tag(EMAIL.name, EMAIL.shape), Tag(CUSTOMER.name, normalize=frozenset({"case"}))
    before, other = rows_of(vault.store), site.open()
    for attempt in (
        lambda: tokenize(other, email, ["eva@example.com"]),
        lambda: find(other, email, ["eva@example.com"]),
        lambda: tokenize(other, NAME, ["Eva"], [1], by=customer),
        lambda: encrypt(other, NAME, ["Eva"], [1], by=customer),
        lambda: shred(other, (customer, "1")),
    ):
        with pytest.raises(VaultError, match=r"under `normalize: \[.*\]`, which cannot change"):
            attempt()
    assert rows_of(vault.store) == before
    assert tokenize(other, Tag(EMAIL.name, normalize=EMAIL.normalize), ["EVA@example.com"]) == [token]
