"""The queue, the form, and the decisions on a request."""

import re
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from tests.console.people import field, words


def approve(person, request):
    return person.post(f"{request}/approve", doubts=field(person.get(request), "doubts"))


def test_the_queue_starts_empty_puts_the_most_urgent_first_and_turns_pages(sam, amy):
    assert "No requests yet" in sam.read("/requests")
    days = [datetime.now(UTC).date() - timedelta(days) for days in (3, 50, 60, 10, *[0] * 24)]
    made = [sam.submit("person90@example.org", received=str(day)) for day in days]
    amy.post(f"{made[2]}/reject")
    first, second = (re.findall(r"/requests/[\w-]{36}", sam.get("/requests", page=page).text) for page in (1, 2))
    assert (first[:3], second[-1], sorted(first + second)) == ([made[1], made[3], made[0]], made[2], sorted(made))
    assert "All 28 Open 27 Await approval 27 Overdue 1 On hold 0 Closed 1" in sam.read("/requests")
    assert re.findall(r"/requests/[\w-]{36}", sam.get("/requests", show="overdue").text) == [made[1]]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"name:pii.email": " "}, "at least one of the fields"),
        ({"kind": "retention"}, "Choose what the person asks for"),
        ({"received": "2999-01-01"}, "today or earlier"),
        ({"received": "soon"}, "today or earlier"),
        ({"name:geo.country": "DE"}, "named by these tags only"),
    ],
)
def test_a_mistake_in_the_form_is_named_and_loses_nothing(sam, mistake, advice):
    fields = {"kind": "access", "subject": "customer", "name:pii.email": "person2@example.org"} | mistake
    answer = sam.post("/requests/new", **fields)
    assert (answer.status_code, advice in words(answer)) == (422, True)
    assert field(answer, "name:pii.email") == fields["name:pii.email"]


def test_a_form_that_is_sent_twice_makes_one_request(sam):
    once = field(sam.get("/requests/new"), "once")
    assert sam.submit("person3@example.org", once=once) == sam.submit("person3@example.org", once=once)


def test_the_submitter_cannot_approve_and_nobody_approves_doubts_unseen(console, sam, amy):
    request = sam.submit("person4@example.org")
    assert "somebody else must decide" in sam.read(request)
    assert sam.post(f"{request}/approve", doubts=field(amy.get(request), "doubts")).status_code == 403
    assert amy.post(f"{request}/approve", doubts="of an earlier plan").status_code == 409
    assert approve(amy, request).status_code == 303
    act = f"APPROVE {request.rpartition('/')[2]}"
    assert console.audited(source="(requests)")[-2:] == [("sam", act, "refused"), ("amy", act, "allowed")]


def test_looking_at_a_plan_again_is_no_news_for_the_page_that_follows_it(sam, amy):
    request, revisions = sam.submit("person5@example.org"), set()
    for person in (sam, amy, sam):
        person.read(request)
        revisions.add(person.get(f"{request}/progress").json()["revision"])
    assert len(revisions) == 1


def test_names_that_fit_nobody_are_pointed_out(sam):
    assert "No row was found" in sam.read(sam.submit("nobody@example.org"))


def test_who_may_only_submit_sees_and_cancels_only_their_own_and_no_plan(console, sam):
    clerk, others = console.person("submit"), sam.submit("person6@example.org")
    own = clerk.submit("person7@example.org")
    assert re.findall(r"/requests/[\w-]{36}", clerk.get("/requests").text) == [own]
    answers = (
        clerk.get(others),
        clerk.get(f"{others}/progress"),
        clerk.post(f"{others}/cancel"),
        clerk.post(f"{others}/retry"),
    )
    assert {each.status_code for each in answers} == {403}
    assert "shop.main.customer" in sam.read(own) and "shop.main" not in clerk.read(own)
    clerk.post(f"{own}/cancel")
    assert "This request was cancelled" in clerk.read(own)


def test_a_hold_blocks_until_it_is_released_and_only_its_role_sees_the_reason(console, sam, amy):
    approve(amy, request := sam.submit("person8@example.org"))
    amy.post(f"{request}/hold", reason="Case <17>")
    console.service.worker.tick()
    assert "A legal hold blocks" in sam.read(request)
    assert "Case <17>" in amy.read("/holds") and "Case" not in console.person("view").read("/holds")
    amy.post(re.search(r"/holds/[\w-]+/release", amy.get("/holds").text)[0])
    console.service.worker.tick()
    assert "No query finds the rows" in sam.read(request) and "Interim receipt" in sam.read(request)
    amy.post("/holds", subject="customer", reason="Case 18", **{"name:pii.email": "nobody@example.org"})
    assert "The names fitted no row" in amy.read("/holds")


def test_a_purge_needs_consent_takes_only_the_requests_shown_and_tells_of_a_failure(console, sam, amy, monkeypatch):
    def deleted(email):
        approve(amy, request := sam.submit(email))
        console.service.worker.tick()
        return request

    def purge(**fields):
        answer = amy.post("/purge", requests=shown, **fields)
        console.service.purges._thread.submit(int).result()
        return answer.status_code

    first, shown = deleted("person10@example.org"), field(amy.get("/purge"), "requests")
    later = deleted("person11@example.org")
    assert "takes the role purge" in console.person("view").read(first)
    assert purge() == 422 and "Awaits purge" in sam.read(first)
    with monkeypatch.context() as patch:
        patch.setattr(console.service.desk, "purge", Mock(side_effect=OSError))
        assert purge(understood="yes") == 303
    assert all("last purge did not finish" in sam.read(each) for each in (first, "/purge"))
    assert purge(understood="yes") == 303
    assert "Completed and verified" in sam.read(first) and "Awaits purge" in sam.read(later)
    assert ("amy", f"START PURGE {first.rpartition('/')[2]}", "allowed") in console.audited()
    assert purge(understood="yes") == 409


def test_an_obstacle_is_shown_and_a_retry_leads_to_the_export(console, sam, amy):
    approve(amy, request := sam.submit("person9@example.org", "access"))
    file = console.project.folder / "shop.duckdb"
    file.rename(away := file.with_name("away"))
    try:
        console.service.worker.tick()
        assert re.search("Hindered.*shop cannot be read.*Retry now", sam.read(request))
    finally:
        away.rename(file)
    sam.post(f"{request}/retry")
    console.service.worker.tick()
    assert "The export is ready" in sam.read(request)
    assert "person9@example.org" in sam.post(f"{request}/export", format="json").text
    assert "example.org" not in str(console.audited())
