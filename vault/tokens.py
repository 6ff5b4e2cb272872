"""Makes random tokens. No real value has a token's shape, so neither can be mistaken for the other."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection
from enum import StrEnum

from vault.randomness import random_pieces

# Valid in Python, PostgreSQL and RE2 alike. Nobody is assigned `.invalid`, the calling code 999 or the issuer 99.
TOKEN = r"tok_[0-9a-f]{32}|[0-9a-f]{32}@tokens[.]invalid|[+]999[0-9]{12}|99[0-9]{10,17}"

_CARD = re.compile(r"[0-9]{12,19}")
_CARD_SEPARATORS = re.compile(r"[\s.-]")
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)


class Shape(StrEnum):
    OPAQUE = "opaque"
    EMAIL = "email"
    PHONE = "phone"
    CARD = "card"

    @property
    def can_collide(self) -> bool:
        return self in (Shape.PHONE, Shape.CARD)

    def mint(self, values: Collection[str]) -> list[str]:
        """Only a card's token takes anything from its value."""
        if self is Shape.OPAQUE:
            return [f"tok_{piece.hex()}" for piece in random_pieces(len(values), 16)]
        if self is Shape.EMAIL:
            return [f"{piece.hex()}@tokens.invalid" for piece in random_pieces(len(values), 16)]
        if self is Shape.PHONE:
            return [f"+999{_digits(12)}" for _ in values]
        numbers = (_CARD_SEPARATORS.sub("", value) for value in values)
        return [_card(number if _CARD.fullmatch(number) else _digits(16)) for number in numbers]


def _digits(count: int) -> str:
    return f"{secrets.randbelow(10**count):0{count}}"


def _card(number: str) -> str:
    """The last four digits stay, so it is the fifth from the end that makes Luhn's sum come out."""
    head, tail = f"99{_digits(len(number) - 7)}", number[-4:]
    backwards = [int(digit) for digit in reversed(f"{head}0{tail}")]
    total = sum(backwards[::2]) + sum(_DOUBLED[digit] for digit in backwards[1::2])
    return f"{head}{-total % 10}{tail}"
