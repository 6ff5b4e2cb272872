"""The three forms of a review."""

import json
import re
import tracemalloc

import pytest
from markdown_it import MarkdownIt

from govern.lineage.facts import FullName
from govern.policy import parse_policies
from govern.review.changes import Change, Target, Who
from govern.review.regime import Regime
from govern.review.reports.entries import json_pieces
from govern.review.reports.markdown import MARKER, markdown
from govern.review.reports.review import Note, Review
from govern.review.reports.terminal import terminal_lines
from govern.snapshot import FILE, read_snapshot
from tests.review.diff.rig import WIDENING, govern

ODD = ["a|b", "`x`", "``", "<img src=x>", "a\n/merge", "@all", "[a](b)", "**", "\x1b[2J", "\u202eab", " a ", "\\", "#1"]


@pytest.fixture(scope="module")
def regime(shop_template):
    users = {f"u{number}": {"groups": ["temp" if number < 300 else "clerk"]} for number in range(400)}
    policy = {"groups": {"temp": ["staff"], "clerk": ["staff"]}, "users": users}
    return Regime(parse_policies({"p.yaml": json.dumps(policy)}), read_snapshot((shop_template / FILE).read_bytes()))


def review_of(regime, changes, notes=(), ref="main", unread=None):
    return Review(ref, "0123456789", regime, regime, changes, notes, unread or {})


def change(direction, who, tables, after="clear"):
    targets = tuple(Target(FullName("shop", "main", table), "email") for table in tables)
    return Change("mask", direction, "redact", after, tuple(map(Who, who)), targets)


def test_the_terminal_names_callers_owners_rules_and_lineage(shop):
    shop.edit(*WIDENING)
    assert re.sub(r"\([0-9a-f]{7}\)", "(…)", shop.diff().out).splitlines()[:12] == [
        "This change widens access. Compared with HEAD (…).",
        "  Widened: 1 user and 1 group see more of 3 columns in 3 tables.",
        "  Widened: 1 user and 1 group may tokenize more.",
        "  Owners to ask: crm-team, growth-team.",
        "",
        "WIDENED",
        "  Group support (1 user: sam)",
        "    mask: stored -> clear, may detokenize (see policies/policy.yaml:49)",
        "      shop.main.click [no owner]: email",
        "    mask: email -> clear (see policies/policy.yaml:49)",
        "      shop.main.customer [owner crm-team]: email",
        "      shop.main.mailing [owner growth-team]: contact (inherits pii.email from shop.main.customer.email)",
    ]


def test_an_entry_for_each_caller_and_column(shop):
    shop.edit(*WIDENING)
    report = shop.report()
    assert report["counts"] == {"widened": len(report["changes"]), "changed": 0, "narrowed": 0}
    [entry] = (each for each in report["changes"] if (each["who"], each["column"]) == ("sam", "contact"))
    assert entry == {
        "who": "sam",
        "when": None,
        "table": "shop.main.mailing",
        "column": "contact",
        "owner": "growth-team",
        "inherited_from": ["shop.main.customer.email"],
        "aspect": "mask",
        "direction": "widened",
        "before": "email",
        "after": "clear",
        "since": None,
        "rules": ["policies/policy.yaml:49"],
    }


@pytest.mark.parametrize(("edit", "code"), [(WIDENING, 5), (("30d", "1mo"), 5), (("30d", "7d"), 0)])
def test_one_run_gives_the_comment_and_the_gate(shop, tmp_path, edit, code):
    shop.edit(*edit)
    outcome = shop.diff("--fail-on", "widened", "--format", "json", "--markdown", tmp_path / "comment.md")
    assert outcome.code == code and json.loads(outcome.out)["changes"]
    assert (tmp_path / "comment.md").read_text("utf-8") == shop.diff("--format", "markdown").out


def test_a_comment_that_cannot_be_written(shop):
    outcome = shop.diff("--markdown", shop.folder)
    assert outcome.code == 1 and outcome.err.startswith("cannot write")


def test_a_change_that_names_a_new_owner_names_the_former_too(shop):
    shop.edit(*WIDENING)
    shop.edit("crm-team", "me")
    assert "[owner me, before crm-team]" in shop.diff().out


def test_many_users_are_told_by_their_group(regime):
    temps = [f"u{number}" for number in range(300)]

    def heading(who):
        lines = list(terminal_lines(review_of(regime, [change("widened", who, ["customer"])])))
        return lines[lines.index("WIDENED") + 1].strip()

    assert heading([*temps, "u399"]) == "All 300 users of group temp; user u399"
    assert heading(["group:temp", *temps[:2]]) == "Group temp (2 of 300 users: u0, u1)"
    assert heading(["group:staff", "group:temp", "u0"]) == "Group staff and subgroup temp (1 of 400 users: u0)"
    assert heading(["group:temp", "group:clerk+temp", *temps]) == "Group temp (300 users)"


def test_many_sets_of_callers_with_the_same_change_are_told_together(regime):
    changes = [change("widened", [f"u{number}"], [f"t{number}"]) for number in range(300)]
    lines = list(terminal_lines(review_of(regime, changes)))
    assert "  All 300 users of group temp, each in some of these" in lines
    assert lines[-1] == "      and 275 more tables"


@pytest.mark.parametrize("name", ODD)
def test_names_stay_text(regime, name):
    who, target = (Who(name), Who(f"group:{name}", name)), Target(FullName(name, name, name), name)
    changes = [Change("mask", "widened", name, name, who, (target,), causes=(name,))]
    review = review_of(regime, changes, [Note("code", "A note", (name,))], name, {name: name})
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown(review).removeprefix(MARKER))
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(re.search(r"[@<|`*#\\]", token.content) for token in inline if token.type == "text")
    assert not re.search(r"^\s*/", markdown(review), re.MULTILINE)
    assert all(line.isprintable() for line in terminal_lines(review))
    assert json.loads("".join(json_pieces(review)))["changes"][0]["who"] == name


def test_long_conditions_show_where_they_differ(regime):
    before, after = (f"country IN ({'1, ' * 500}{last})" for last in ("7", "8"))
    changes = [
        Change("filter", "changed", before, after, (Who("u0"),), (Target(FullName("shop", "main", "customer")),))
    ]
    assert re.search(r"1, 7\)` → `….*1, 8\)`", markdown(review_of(regime, changes)))


def test_a_long_comment_loses_narrowings_first(regime):
    def many(direction, number):
        tables = [f"表{each}" for each in range(30)]
        return [change(direction, [f"{direction}{each}"], tables, f"mask {each}") for each in range(number)]

    text = markdown(review_of(regime, [*many("widened", 100), *many("changed", 5), *many("narrowed", 600)]))
    assert len(text.encode()) <= 60_000
    assert "`widened99`" in text and "`changed4`" in text
    assert re.search(r"Left out for lack of room:\*\* narrowed", text)

    text = markdown(review_of(regime, [*many("widened", 600), *many("narrowed", 1)]))
    assert len(text.encode()) <= 60_000
    assert "`narrowed0`" not in text and re.search(r"room:\*\* widened .*; narrowed", text)


def test_nothing_makes_a_comment_too_long(regime):
    name = "\u202e`" * 500
    names = [f"{number}{name}" for number in range(40)]
    changes = [change("widened", names, names, each) for each in names]
    review = review_of(regime, changes, [Note("code", "A note", tuple(names))] * 8, name, dict.fromkeys(names, name))
    assert len(markdown(review).encode()) <= 60_000


def test_json_is_not_held_in_memory(regime):
    review = review_of(regime, [change("widened", map(str, range(2000)), map(str, range(200)))])
    tracemalloc.start()
    try:
        size = sum(map(len, json_pieces(review)))
        assert size > 80_000_000 > 20 * tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_no_token_is_taken_to_bear_a_declared_name(shop):
    shop.edit("{groups: support}, mask: email", "{user: [sam, pia]}, mask: clear")
    for done in (shop.diff(), govern("who", "customer.email", "--project", shop.folder)):
        assert done.code == 0 and "sam" in done.out and "user: pia" not in done.out
