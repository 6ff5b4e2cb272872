"""Roles, forged forms, headers and unfit input, on every page."""

import re
from random import Random

import pytest

from govern.console.pages import PAGES
from govern.policy.erasing import ROLES
from tests.api.shop import new_id
from tests.console.bank import POLICY
from tests.console.people import field, words
from tests.projects import PASSWORD

EVERYONE = {*ROLES, "ana"}
ADMITTED = {
    "GET /": EVERYONE,
    "GET /signing-key": EVERYONE,
    "GET /requests": {"view", "submit"},
    "GET /requests/new": {"submit"},
    "POST /requests/new": {"submit"},
    "GET /requests/{id}": {"view", "submit", "approve"},
    "GET /requests/{id}/progress": {"view", "submit", "approve"},
    "POST /requests/{id}/approve": {"approve"},
    "POST /requests/{id}/reject": {"approve"},
    "POST /requests/{id}/cancel": {"submit", "approve"},
    "POST /requests/{id}/retry": {"submit", "approve"},
    "POST /requests/{id}/hold": {"hold"},
    "GET /requests/{id}/receipt": {"view"},
    "GET /requests/{id}/certificate": {"view"},
    "POST /requests/{id}/export": {"export"},
    "GET /purge": {"purge"},
    "POST /purge": {"purge"},
    "GET /holds": {"view", "hold"},
    "POST /holds": {"hold"},
    "POST /holds/{id}/release": {"hold"},
    "GET /catalog": {"browse"},
    "GET /catalog/table": {"browse"},
    "GET /coverage": {"browse"},
    "GET /who": {"explain"},
    "GET /explain": {"explain"},
    "POST /explain": {"explain"},
    "GET /policies": {"explain"},
    "GET /audit": {"audit"},
    "POST /audit": {"audit"},
}


@pytest.fixture(scope="module")
def holders(console):
    return {user: console.person(user) for user in EVERYONE}


def ask(person, page, /, **fields):
    return (person.get if page.method == "GET" else person.post)(page.path.format(id=new_id()), **fields)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.method} {page.path}")
def test_a_page_admits_its_roles_audits_the_others_and_has_its_headers(console, holders, page):
    before = len(console.audited(outcome="refused"))
    answers = {user: ask(person, page) for user, person in holders.items()}
    refused = [user for user, answer in answers.items() if answer.status_code == 403]
    assert EVERYONE - set(refused) == ADMITTED[f"{page.method} {page.path}"]
    assert console.audited(outcome="refused")[before:] == [(user, page.act, "refused") for user in refused]
    stranger = ask(console.stranger(), page)
    assert stranger.status_code == 401 or stranger.headers["location"].startswith("/console/login")
    for answer in (*answers.values(), stranger):
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (answer.headers["cache-control"], answer.headers["x-content-type-options"]) == ("no-store", "nosniff")
        assert answer.status_code < 500 and not re.search(r"<style|<script>| style=| on\w+=\"", answer.text)


def test_the_navigation_has_only_what_the_roles_open(holders):
    def entries(user):
        return re.findall(r'href="/console(/[\w/]+)"', holders[user].get("/nowhere").text.partition("</nav>")[0])

    assert [entries(user) for user in ("browse", "view", "ana")] == [
        ["/catalog", "/coverage"],
        ["/requests", "/holds"],
        [],
    ]
    assert "You have no role yet" in holders["ana"].read("/")


def test_a_role_that_is_taken_away_is_gone_at_the_next_page(console, holders):
    with console.under(POLICY | {"roles": {}}):
        assert holders["audit"].get("/audit").status_code == 403
    assert holders["audit"].get("/audit").status_code == 200


@pytest.mark.parametrize("path", ["/logout", *(page.path for page in PAGES if page.method == "POST")])
def test_a_form_needs_its_own_sessions_token_and_origin(sam, amy, path):
    forgeries = [{"csrf": each} for each in ("", amy.csrf, "ü")]
    forgeries += [{"headers": {"Sec-Fetch-Site": each}} for each in ("cross-site", "same-site")]
    assert {sam.post(path.format(id=new_id()), **each).status_code for each in forgeries} == {403}
    assert sam.is_signed_in


def test_so_does_the_login(console, sam):
    victim, token = console.stranger(), field(console.stranger().get("/login"), "csrf")
    for _ in range(2):  # without a cookie, and then with the one that the refusal sets
        assert victim.post("/login", user="sam", password=PASSWORD, csrf=token).status_code == 403
    assert not victim.is_signed_in


def test_a_large_form_is_turned_away(sam):
    assert sam.post("/explain", sql="x" * 300_000).status_code == 413


def test_no_input_breaks_a_page_or_comes_back_as_markup(sam):
    random = Random(1)
    odd = ["", "\0", "<x-y>", '"><x-y>', "-1", "9" * 12, "9" * 30, "²", "%", "'", "0001-01-01", "9999-12-31", "\n", "."]
    usual = {"source": "shop", "schema": "main", "table": "customer", "user": "ana", "name": "customer", "tag": "pii"}
    usual |= {"sql": "SELECT 1", "subject": "customer", "kind": "access", "name:pii.email": "x@example.org"}
    names = [*usual, "q", "owner", "page", "depth", "column", "purpose", "since", "until", "before", "show", "received"]
    for page in (each for each in PAGES if "{" not in each.path):
        for _ in range(8):
            fields = usual | {name: random.choice(odd) for name in random.sample(names, 4)}
            answer = ask(sam, page, **fields)
            assert answer.status_code < 500 and "<x-y>" not in answer.text, (page.path, fields, words(answer))


def test_nothing_is_done_while_the_audit_log_cannot_be_written(console, sam, monkeypatch):
    monkeypatch.setattr(type(console.runtime.audit), "failing", True)
    answers = sam.get("/audit"), sam.get("/who", name="customer"), console.stranger().sign_in("sam")
    assert [each.status_code for each in answers] == [503] * 3
