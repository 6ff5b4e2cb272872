"""Sorts types, as SQL dialects and Arrow name them, by what they could hold."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache

from govern.scan.findings import Pii


class Form(Enum):
    """Each value is a pattern for the start of a type's name. The first that matches counts."""

    NESTED = r"jsonb?|struct|row|map|hstore|variant|union"
    FLAG = r"bool(ean)?|bit"
    DATE = r"date(32|64)?"
    MOMENT = r"(small)?datetime\w*|timestamp\w*"
    DURATION = r"time(tz|32|64)?|interval|duration"
    WHOLE = r"u?(tiny|small|medium|big|huge)?int(eger)?\d*|(big|small)?serial|(numeric|decimal\d*)(?=\(\d+(, ?0)?\))"
    FRACTION = r"numeric|decimal\d*|number|real|float\d*|double|(small)?money"
    BYTES = r"bytea|\w*blob|\w*binary|image"
    UUID = r"uuid|uniqueidentifier"
    NETWORK = r"inet|cidr|ipaddress"
    TEXT = r".*"


_NUMBERED = {Pii.PHONE, Pii.POSTAL_CODE, Pii.NATIONAL_ID, Pii.PAYMENT_CARD, Pii.BANK_ACCOUNT, Pii.OTHER}
_HOLDS = {
    Form.FLAG: {Pii.OTHER},
    Form.DATE: {Pii.BIRTH_DATE, Pii.PAYMENT_CARD, Pii.OTHER},
    Form.MOMENT: {Pii.BIRTH_DATE, Pii.OTHER},
    Form.DURATION: set(),
    Form.WHOLE: _NUMBERED | {Pii.BIRTH_DATE, Pii.IP_ADDRESS, Pii.CREDENTIAL},
    Form.FRACTION: _NUMBERED | {Pii.BIRTH_DATE},
    Form.UUID: {Pii.CREDENTIAL, Pii.OTHER},
}


@lru_cache(maxsize=1024)
def form_of(type_name: str) -> Form:
    """A list has the form of its items."""
    name = re.sub(r"^((large_)?list<\w+: |array\()+", "", type_name.lower())
    return next(form for form in Form if re.match(rf"({form.value})(?![\w.])", name))


def can_hold(form: Form, tag: Pii) -> bool:
    return form not in _HOLDS or tag in _HOLDS[form]
