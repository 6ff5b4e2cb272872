"""The tags of the vault's tests, and its verbs on plain lists."""

import pyarrow as pa

from vault import shredding
from vault.tags import Tag
from vault.tokens import Shape

CUSTOMER, EMPLOYEE, NAME = Tag("id.customer"), Tag("id.employee"), Tag("pii.name")
EMAIL = Tag("pii.email", Shape.EMAIL, frozenset({"case", "trim"}))
PHONE, CARD = Tag("pii.phone", Shape.PHONE), Tag("pii.card", Shape.CARD)


def tokenize(vault, tag, values, owners=None, by=CUSTOMER):
    return vault.tokenize(pa.array(values), tag, [(by, pa.array(owners))] if owners else []).to_pylist()


def encrypt(vault, tag, values, owners, by=CUSTOMER):
    return vault.encrypt(pa.array(values), tag, [(by, pa.array(owners))]).to_pylist()


def find(vault, tag, values):
    return vault.find(pa.array(values), tag).to_pylist()


def read(vault, tag, stored):
    """Each value's text, or its status in angle brackets."""
    revealed = vault.reveal(stored, tag.name)
    pairs = zip(revealed.texts, revealed.statuses, strict=True)
    return [text if status == "ok" else f"<{status}{text or ''}>" for text, status in pairs]


def shred(vault, *names):
    """A bare name is a customer's number."""
    names = [name if isinstance(name, tuple) else (CUSTOMER, str(name)) for name in names]
    return shredding.shred(vault, names, {CUSTOMER.name, EMPLOYEE.name}, {EMAIL.name, PHONE.name})


def enrol(vault, customers):
    """Gives a token and a ciphertext of each customer's name, and the names in the same order."""
    customers = list(customers)
    names = [f"Name {number}" for number in customers]
    return tokenize(vault, NAME, names, customers) + encrypt(vault, NAME, names, customers), names * 2
