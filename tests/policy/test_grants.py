"""Who a caller is, and which tables they may read."""

from datetime import timedelta

import pytest

from govern.policy import PurposeNotHeld, UnknownUser
from proxy.access import Reason
from tests.policy.examples import TODAY, ask, parse, table

TABLES = "tables: {shop.main.t: {tags: [sales.eu]}, shop.main.both: {tags: [sales, hr]}}\n"
STAFF = "{allow: [select], for: {groups: staff}}"


def readers(grants, target=None, more="", **how):
    policies = parse(TABLES + more, f"grants: {grants}")
    return {user for user in policies.users if ask(policies, target or table(), user, **how).allowed}


def test_a_caller_must_be_a_user_and_hold_the_purpose():
    policies = parse("")
    assert policies.caller("fay", "review").groups == ("fraud", "staff")
    with pytest.raises(UnknownUser):
        policies.caller("staff", None)
    with pytest.raises(PurposeNotHeld):
        policies.caller("ana", "review")


def test_a_callers_repr_hides_attributes():
    assert "DE" not in repr(parse("").caller("ana", None))


@pytest.mark.parametrize(
    ("who", "expected"),
    [
        ("{groups: staff}", {"ana", "fay"}),
        ("{groups: [analyst, vendor]}", {"ana", "kim"}),
        ("{user: [kim, fay]}", {"kim", "fay"}),
        ("{groups: staff, user: [kim, fay]}", {"fay"}),
        ("{countries: NO}", {"ana"}),
        ("{countries: [FR, DE]}", {"ana"}),
        ("{level: 1.0}", {"ana"}),
        ("{contractor: true}", {"kim"}),
        ("{contractor: [false, 1]}", set()),
        ("{level: [2, true, '1']}", set()),
        ("{purpose: review}", set()),
        ("{groups: staff, _department: x}", set()),
        ("{groups: staff, copy: x}", set()),
    ],
)
def test_every_key_of_for_must_match(who, expected):
    assert readers(f"{{sales: [{{allow: [select], for: {who}}}]}}") == expected


def test_a_purpose_counts_only_once_it_is_stated():
    policies = parse(TABLES, "grants: {sales: [{allow: [select], for: {purpose: review}}]}")
    assert [ask(policies, table(), "fay", purpose).allowed for purpose in (None, "review")] == [False, True]


def test_nothing_is_allowed_until_select_is_granted():
    assert readers("{}") == set()
    assert readers(f"{{hr: [{STAFF}]}}") == set()
    assert readers(f"{{sales: [{STAFF}]}}", table("untagged")) == set()
    assert readers(f"{{sales.eu: [{STAFF}]}}", table("both")) == set()
    assert readers("{sales: [{allow: [insert, update, delete, create], for: {groups: staff}}]}") == set()


def test_a_deny_wins_from_any_tag_and_any_position():
    deny = "{deny: [select], for: {user: ana}}"
    assert readers(f"{{sales: [{STAFF}, {deny}]}}") == {"fay"}
    assert readers(f"{{sales: [{deny}], sales.eu: [{STAFF}]}}") == {"fay"}
    assert readers(f"{{sales: [{STAFF}], hr: [{deny}]}}", table("both")) == {"fay"}
    assert readers(f"{{sales: [{STAFF}, {{deny: [insert], for: {{user: ana}}}}]}}") == {"ana", "fay"}


def test_until_holds_through_its_day():
    grants = f"{{sales: [{{allow: [select], for: {{user: kim}}, until: {TODAY}}}]}}"
    assert readers(grants) == {"kim"}
    assert readers(grants, today=TODAY + timedelta(1)) == set()


def test_groups_nest_to_any_depth():
    chain = ", ".join(f"g{level}: [g{level + 1}]" for level in range(1500))
    more = f"groups: {{{chain}}}\nusers: {{deep: {{groups: [g0, staff]}}}}"
    assert readers(f"{{sales: [{STAFF}, {{deny: [select], for: {{groups: g1500}}}}]}}", more=more) == {"ana", "fay"}


def test_a_user_is_not_the_group_of_the_same_name():
    more = "users: {analyst: {}, vendor: {groups: [staff]}}"
    assert readers(f"{{sales: [{STAFF}]}}", more=more) == {"ana", "fay", "vendor"}


def test_policy_text_is_data_to_casbin():
    more = """users: {"a, b) || (True": {team: "eval(1) # *"}}"""
    assert readers("{sales: [{allow: [select], for: {team: 'eval(1) # *'}}]}", more=more) == {"a, b) || (True"}


def test_the_reason_names_the_grant():
    policies = parse(TABLES, f"grants:\n  sales:\n  - {STAFF}\n  - {{deny: [select], for: {{user: fay}}}}")
    assert [ask(policies, table(), user).reasons for user in ("ana", "fay", "kim")] == [
        (Reason("select is allowed by a grant on 'sales'", "grants.yaml:3"),),
        (Reason("select is denied by a grant on 'sales'", "grants.yaml:4"),),
        (Reason("no grant allows select"),),
    ]


def test_a_view_is_open_unless_grants_cover_its_tags():
    view = table(definition="SELECT 1")
    assert readers(f"{{hr: [{STAFF}]}}", view) == {"ana", "fay", "kim"}
    assert readers(f"{{sales: [{STAFF}]}}", view) == {"ana", "fay"}
    assert readers("{sales: []}", view) == set()
    assert readers("{sales: [{allow: [select], for: {user: ana}, until: 2000-01-01}]}", view) == set()


def test_a_child_has_its_parents_grants_but_gives_only_its_denies():
    assert readers(f"{{sales: [{STAFF}]}}", table("child", ancestors=["t"])) == {"ana", "fay"}
    assert readers(f"{{sales: [{STAFF}]}}", table("parent", descendants=["t"])) == set()
    grants = f"{{sales: [{STAFF}], hr: [{{deny: [select], for: {{user: ana}}}}]}}"
    assert readers(grants, table(descendants=["both"])) == {"fay"}
