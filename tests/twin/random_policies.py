"""Generates policies over the shop's columns: masks that fit or do not, filters, exceptions and denies."""

from datetime import date
from decimal import Decimal

from tests.twin.masks import CLEAR, DENY, EMAIL, HASH, LAST4, NULLIFY, REDACT, YEAR, bucket, expression
from tests.twin.policy import COSTLY_IN_REGIONS, IN_REGIONS, ON_ROSTER, Caller, Filter, Policy, Rule

USERS = ("ana", "bo")
_WHO = [
    {"user": "ana"},
    {"user": "bo"},
    {"groups": "analyst"},
    {"groups": "staff", "level": 2},
    {"regions": "east"},
    {"level": 1},
]
_LENGTH = expression("CAST(length(:column) AS text)", lambda value, row: str(len(value)))
_IF_NORTH = expression(
    "CASE WHEN region = 'north' THEN :column END", lambda value, row: value if row["region"] == "north" else None
)
_TEXT = [REDACT, EMAIL, LAST4, HASH, _LENGTH, YEAR]
_WHOLE = [bucket(2), bucket(10), REDACT, expression(":column % 5", lambda value, row: value % 5)]
_FRACTION = [bucket(0.25), bucket(7), bucket(1000), HASH]
_MOMENT = [YEAR, YEAR, bucket(10)]
_MASKS = {
    **dict.fromkeys(["name", "phone", "card", "note", "ssn"], (*_TEXT, _IF_NORTH)),
    **dict.fromkeys(["email", "region", "body", "team", "title", "Full Name"], _TEXT),
    **dict.fromkeys(["person_id", "boss_id", "qty", "product_id", "größe"], _WHOLE),
    **dict.fromkeys(["salary", "total", "price", "score"], _FRACTION),
    **dict.fromkeys(["born", "placed", "opened", "gone"], _MOMENT),
    "active": [REDACT],
}


def _unless_null(where, passes):
    return Filter(where, lambda value, caller: value is not None and passes(value, caller))


_FILTERS = {
    "region": [
        IN_REGIONS,
        *[COSTLY_IN_REGIONS] * 3,
        _unless_null(":column <> 'west'", lambda value, caller: value != "west"),
        _unless_null("upper(:column) LIKE '%T%' AND :column < 'w'", lambda value, caller: value in ("north", "east")),
        Filter(":column IS NULL OR :user = 'bo'", lambda value, caller: value is None or caller.name == "bo"),
    ],
    "team": [ON_ROSTER, _unless_null(":column IN ('billing', 'field')", lambda value, caller: value != "legal")],
    "qty": [_unless_null(":column >= :level", lambda value, caller: value >= caller.attributes["level"])],
    "person_id": [_unless_null(":column % 3 <> :level", lambda value, caller: value % 3 != caller.attributes["level"])],
    "salary": [_unless_null(":column < 6543.21", lambda value, caller: value < Decimal("6543.21"))],
    "born": [_unless_null(":column > DATE '1975-06-15'", lambda value, caller: value > date(1975, 6, 15))],
    "active": [_unless_null(":column", lambda value, caller: value)],
}


def random_policy(random):
    def rule(choices, exemption):
        exceptions = [(who, random.choice([exemption, *choices])) for who in random.sample(_WHO, random.randint(0, 2))]
        return Rule(random.choice(choices), exceptions)

    def caller(name, group):
        regions = random.sample(["north", "east", "süd", "o'er"], random.randint(2, 3))
        return Caller(name, group, {"regions": regions, "level": random.randint(1, 2)})

    likely = {"region": 0.9, "team": 0.7}
    return Policy(
        callers=[*map(caller, USERS, ("analyst", "support"))],
        masks={name: rule([*fit, NULLIFY, DENY], CLEAR) for name, fit in _MASKS.items() if random.random() < 0.4},
        filters={name: rule(each, None) for name, each in _FILTERS.items() if random.random() < likely.get(name, 0.25)},
        denies={name: random.choice(_WHO) for name in ("rate", "line") if random.random() < 0.3},
    )
