"""Signing in and out, and what ends a session."""

import time

import pytest
from sqlalchemy import select

from govern.api import doorkeeper
from govern.console import sessions
from govern.state.schema import console_sessions
from proxy.wire.scram import make_verifier
from tests.console.bank import POLICY, make_bank, open_console
from tests.console.people import words
from tests.network.provider import providing
from tests.projects import PASSWORD


def twin_of(person, console):
    """Somebody who has copied the cookies."""
    twin = console.stranger()
    twin.client.cookies, twin.csrf = dict(person.client.cookies), person.csrf
    return twin


def test_a_wrong_name_and_a_wrong_password_look_alike_and_are_audited(console, amy):
    stranger = console.stranger(address="192.0.2.1")
    tries = [
        ("amy", "wrong"),
        ("amy", ""),
        ("amy", "\0"),
        ("eva@example.org", PASSWORD),
        ("ana", PASSWORD),
        ("\0", "x"),
    ]
    answers = [stranger.sign_in(*each) for each in tries]
    assert len({(each.status_code, each.text) for each in answers}) == 1
    assert (answers[0].status_code, stranger.is_signed_in) == (401, False)
    failed = [user for user, _, _ in console.audited(source="(login)")[-6:]]
    assert failed == ["amy", "amy", "amy", "(unknown)", "ana", "(unknown)"]


def test_guesses_share_the_allowance_of_the_sql_port(console, amy, monkeypatch):
    monkeypatch.setattr(doorkeeper, "_PATIENCE_SECONDS", 0.01)
    stranger, throttle = console.stranger(address="192.0.2.2"), console.station.server.throttle
    for _ in range(4):
        throttle.charge("192.0.2.2", "amy")
    with monkeypatch.context() as frozen:
        frozen.setattr("proxy.throttle.monotonic", lambda moment=time.monotonic(): moment)  # noqa: B008
        assert [stranger.sign_in("amy", each).status_code for each in ("a", "b", PASSWORD)] == [401, 429, 429]


@pytest.mark.parametrize(
    "place",
    [
        "//a.example",
        "https://a.example/console/x",
        "/\\a.example",
        "/console/../docs",
        "/console//a",
        "/console/x\r\ny",
    ],
)
def test_a_login_leads_only_to_the_consoles_own_pages(console, amy, place):
    assert console.stranger().sign_in("amy", next=place).headers["location"] == "/console/"


def test_a_login_leads_back_to_the_page_that_was_asked_for(console, amy):
    person = console.stranger()
    login = person.client.get("/console/catalog?tag=pii.email&q=a+b")
    wanted = login.url.params["next"]
    assert person.sign_in("amy", next=wanted).headers["location"] == "/console/catalog?tag=pii.email&q=a+b"


@pytest.mark.parametrize(("scheme", "name"), [("http", "govern-session"), ("https", "__Host-govern-session")])
def test_the_cookie(console, amy, scheme, name):
    person = console.stranger(scheme)
    first, *flags = person.sign_in("amy").headers["set-cookie"].split("; ")
    assert first.startswith(f"{name}=")
    assert set(flags) == {"HttpOnly", "Path=/", "SameSite=lax", *["Secure"] * (scheme == "https")}
    with console.runtime.state.database.reading() as connection:
        stored = str(connection.execute(select(console_sessions)).all())
    assert first.partition("=")[2] not in stored and "SCRAM" not in stored


def test_a_logout_and_a_new_login_end_the_session_for_a_copied_cookie(console):
    person = console.person("amy")
    for end in (lambda: person.sign_in("amy"), lambda: person.post("/logout")):
        assert (twin := twin_of(person, console)).is_signed_in
        end()
        assert not twin.is_signed_in
    assert console.audited(source="(console)")[-2:] == [
        ("amy", "LOGIN -- by password", "allowed"),
        ("amy", "LOGOUT", "allowed"),
    ]


def test_a_new_password_or_a_removal_ends_a_session_for_good(console):
    person = console.person("leaver")
    console.runtime.state.set_verifier("leaver", make_verifier(PASSWORD))
    assert not person.is_signed_in
    person = console.person("leaver")
    with console.under(POLICY | {"users": {name: each for name, each in POLICY["users"].items() if name != "leaver"}}):
        assert not person.is_signed_in
        assert console.stranger().sign_in("leaver").status_code == 401
    assert not person.is_signed_in
    ends = [shape for _, shape, _ in console.audited(user="leaver") if shape.startswith("DISCONNECT")]
    assert ends == ["DISCONNECT -- the password has been changed", "DISCONNECT -- the user has been removed"]


def test_a_session_ends_when_idle_and_when_old_and_polling_does_not_keep_it(console, monkeypatch):
    idle, busy, start = console.person("amy"), console.person("amy"), time.time()
    request = idle.submit("person1@example.org")

    def advance(seconds):
        monkeypatch.setattr(time, "time", lambda: start + seconds)

    for seconds in range(1_500, sessions.LONGEST_SECONDS, 1_500):
        advance(seconds)
        assert idle.get(f"{request}/progress").status_code == (200 if seconds < sessions.IDLE_SECONDS else 401)
        assert busy.is_signed_in
    advance(sessions.LONGEST_SECONDS + 60)
    assert not busy.is_signed_in


def test_replicas_and_a_restarted_server_share_sessions(tmp_path, postgres18):
    postgres18.create("console_state")
    project = make_bank(tmp_path, state=postgres18.url("console_state"))
    with open_console(project, with_sources=False) as one:
        person = one.person("sam")
    with open_console(project, with_sources=False) as two, open_console(project, with_sources=False) as three:
        here, there = twin_of(person, two), twin_of(person, three)
        here.submit("person1@example.org")
        assert "All 1 Open 1 Await approval 1 Overdue 0" in there.read("/requests")
        there.post("/logout")
        assert not here.is_signed_in


def test_a_token_signs_in_with_the_roles_of_its_groups_until_it_expires(tmp_path, monkeypatch):
    with providing() as provider, open_console(make_bank(tmp_path, oidc=provider.settings)) as console:
        member, outsider, remote = console.stranger(), console.stranger(), console.stranger(address="192.0.2.3")
        token = provider.token(groups=["team"])
        assert "only over TLS" in words(remote.sign_in(token=token))
        assert outsider.sign_in(token=provider.token(sub="sam")).status_code == 401
        assert [member.sign_in(token=token).status_code, outsider.sign_in(token=provider.token()).status_code] == [
            303
        ] * 2
        assert [member.get("/audit").status_code, outsider.get("/audit").status_code] == [200, 403]
        assert ("tom", "LOGIN -- by token", "allowed") in console.audited()
        monkeypatch.setattr("govern.logins.tokens.time", lambda: time.time() + 601)
        assert not member.is_signed_in
