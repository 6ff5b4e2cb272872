"""Runs each case in cases/ as several callers, through the proxy and on the caller's twin."""

import re
from zlib import crc32

import pytest

from tests.twin.casefiles import read_cases
from tests.twin.engines import ENGINES
from tests.twin.masks import CLEAR, DENY, EMAIL, HASH, LAST4, NULLIFY, REDACT, YEAR, bucket, expression
from tests.twin.policy import COSTLY_IN_REGIONS, IN_REGIONS, ON_ROSTER, Caller, Policy, Rule
from tests.twin.rounds import IS_LONG_RUN
from tests.twin.shop import TABLES, VIEWS

AUDITORS, SUPPORT = {"groups": "audit"}, {"groups": "support"}
INITIAL = expression("left(:column, 1) || CAST(id AS text)", lambda value, row: f"{value[0]}{row['id']}")
POLICY = Policy(
    callers=[
        Caller("ana", "analyst", {"regions": ["north", "east"]}),
        Caller("bo", "support", {"regions": ["east", "süd"]}),
        Caller("nemo", "analyst"),
        Caller("olga", "audit"),
    ],
    masks={
        "email": Rule(EMAIL, [(AUDITORS, CLEAR), (SUPPORT, HASH)]),
        "phone": Rule(LAST4, [(AUDITORS, CLEAR), (SUPPORT, INITIAL)]),
        "card": Rule(LAST4, [(AUDITORS, CLEAR), (SUPPORT, DENY)]),
        "born": Rule(YEAR, [(AUDITORS, CLEAR), (SUPPORT, NULLIFY)]),
        "salary": Rule(bucket(1000), [(AUDITORS, CLEAR)]),
        "ssn": Rule(DENY, [(AUDITORS, CLEAR)]),
        "pin": Rule(
            expression("CAST(length(:column) AS text)", lambda value, row: str(len(value))), [(AUDITORS, CLEAR)]
        ),
        "Full Name": Rule(REDACT, [(AUDITORS, CLEAR)]),
        "custodian": Rule(NULLIFY, [(AUDITORS, CLEAR)]),
    },
    filters={
        "region": Rule(COSTLY_IN_REGIONS, [(AUDITORS, None), (SUPPORT, IN_REGIONS)]),
        "team": Rule(ON_ROSTER, [(AUDITORS, None)]),
    },
    denies={"rate": SUPPORT},
)
CASES = list(read_cases())


def cases(*expectations):
    return pytest.mark.parametrize(
        ("engine", "case"),
        [
            pytest.param(engine, case, id=f"{engine}-{case.name}")
            for engine in ENGINES
            for case in CASES
            if engine.startswith(case.engines) and case.expect in expectations
        ],
    )


@pytest.fixture
def estate(serve, engine):
    return serve(engine, TABLES, VIEWS, POLICY)


@cases("same", "fails", "guard")
def test_answers_as_the_twin_does(estate, engine, case):
    faults = []
    for statement in case.statements:
        twins, found = {}, {}
        for user in _callers(case, engine):
            twins[user], fault = estate.compare(user, statement.sql, statement.parameters, statement.twin_sql)
            found |= {user: fault} if fault else {}
        if bool(twins["ana"].error) != (case.expect == "fails"):
            faults.append(f"{statement.sql}\n  is marked wrongly: ana's twin says {twins['ana'].error}")
        if case.expect == "guard" and not estate.original.ask(statement.sql, statement.parameters).error:
            faults.append(f"{statement.sql}\n  is marked wrongly: it does not fail on the whole data")
        if case.says and (fault := _unexplained(estate, "ana", statement, case.says)):
            found.setdefault("ana", fault)
        if found:
            faults.append(f"{statement.sql}\n  as {', '.join(found)}: {next(iter(found.values()))}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@cases("refused")
def test_is_refused_with_a_reason(estate, case):
    faults = []
    for statement in case.statements:
        found = {user: fault for user in ("ana", "olga") if (fault := _unexplained(estate, user, statement, case.says))}
        if found:
            faults.append(f"{statement.sql}\n  as {', '.join(found)}: {next(iter(found.values()))}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_cases_have_distinct_names():
    names = [(case.name, case.engines) for case in CASES]
    assert len(set(names)) == len(names)


def _callers(case, engine):
    """ana, and a second caller, who must not be served her cached plan. A long run takes all."""
    others = ["bo", "nemo", "olga"]
    turn = crc32(case.name.encode()) + ENGINES.index(engine)
    return ["ana", *others] if IS_LONG_RUN else ["ana", others[turn % len(others)]]


def _unexplained(estate, user, statement, says):
    answer = estate.ask(user, statement.sql, statement.parameters)
    explained = re.search(says, answer.error or "", re.IGNORECASE)
    return estate.leak(user, statement.sql, answer) or (None if explained else f"says {answer.error!r}, not /{says}/")
