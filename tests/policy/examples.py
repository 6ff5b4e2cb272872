"""Short ways to write the policies, tables and questions of these tests."""

from datetime import date
from textwrap import dedent

import pytest

from govern.errors import InvalidPolicies
from govern.policy import NO_HISTORY, decide, parse_policies
from proxy.catalog import Column, Kind, Table, TableName

TODAY = date(2030, 6, 15)

BASE = """
tags: {sales: , sales.eu: , hr: , pii: , pii.email: , pii.phone: , secret: , geo: , geo.country: }
groups: {analyst: [staff], fraud: [staff], vendor: []}
users:
  ana: {groups: [analyst], countries: [DE, NO], level: 1}
  fay: {groups: [fraud], purposes: [review]}
  kim: {groups: [vendor], contractor: true}
"""
OPEN_SALES = "grants: {sales: [{allow: [select], for: {groups: staff}}]}"


def parse(text, grants=OPEN_SALES):
    return parse_policies({"base.yaml": BASE, "grants.yaml": grants, "p.yaml": dedent(text).lstrip("\n")})


def mistakes(text):
    with pytest.raises(InvalidPolicies) as caught:
        parse(text, grants="")
    return [str(mistake) for mistake in caught.value.mistakes]


def table(name="t", *columns, ancestors=(), descendants=(), **rest):
    return Table(
        TableName("main", name),
        tuple(column if isinstance(column, Column) else Column(column, "text", Kind.TEXT) for column in columns),
        ancestors=tuple(TableName("main", name) for name in ancestors),
        descendants=tuple(TableName("main", name) for name in descendants),
        **rest,
    )


def ask(policies, target, user="ana", purpose=None, today=TODAY, history=NO_HISTORY):
    return decide(policies.caller(user, purpose), "shop", target, policies, today, history)


def masks(access):
    assert access.allowed, access.reasons
    return {column.name: str(column.mask) for column in access.columns}


def tags(access):
    assert access.allowed, access.reasons
    return {column.name: list(column.tags) for column in access.columns}
