"""Which columns are protected, how they then read, and whom a row belongs to."""

import pytest

from govern.errors import GovernError
from govern.policy import NO_HISTORY, misfits, sees_clear
from govern.policy.protection import subject_columns
from govern.policy.tagging import tag_table
from proxy.catalog import Catalog, Column, Kind
from tests.policy.examples import TODAY, ask, masks, parse, table
from vault.tags import Tag
from vault.tokens import Shape

TOKENS = "tables: {shop.main.t: {tags: [sales], columns: {x: [pii.email]}}}\nprotection: {sales: {pii: token}}\n"
SUBJECTS = """
tags: {id.customer: , id.staff: }
subjects:
  customer: {table: shop.main.customer, key: id.customer, identifiers: [pii.email, pii.phone]}
  staff: {table: shop.main.staff, key: id.staff, identifiers: secret}
tables:
  shop.main.*:
    columns: {"c*": [id.customer], "s*": [id.staff], "e*": [pii.email], "p*": [pii.phone], badge: [secret]}
"""


@pytest.mark.parametrize(
    ("table_tags", "column_tags", "rules", "expected"),
    [
        ("sales", "pii.email", "hr: {pii: token}", None),
        ("sales", "geo", "sales: {pii: token}", None),
        ("sales", "pii", "sales: {pii.email: token}", None),
        ("sales.eu", "pii.email", "sales: {pii: encrypt}", "encrypt pii.email"),
        ("sales", "pii.email", "sales: {pii: encrypt, pii.email: token}", "token pii.email"),
        ("sales", "pii, pii.email", "sales: {pii: encrypt, pii.email: token}", "token pii.email"),
        ("sales", "pii.email", "sales: {pii: encrypt, pii.email: clear}", None),
        ("sales, sales.eu", "pii.email", "sales: {pii.email: encrypt}, sales.eu: {pii: token}", "token pii.email"),
        ("sales.eu", "pii.email", "sales: {pii: encrypt}, sales.eu: {geo: token}", "encrypt pii.email"),
        ("sales, hr", "pii", "sales: {pii: token}, hr: {pii: encrypt}", "encrypt pii"),
        ("sales, hr", "pii", "sales: {pii: token}, hr: {pii: clear}", "token pii"),
        ("sales", "geo, secret", "sales: {geo: token, secret: encrypt}", "encrypt secret"),
        ("sales", "pii.phone, pii.email", "sales: {pii: token}", "token pii.email"),
    ],
)
def test_precedence(table_tags, column_tags, rules, expected):
    entry = f"shop.main.t: {{tags: [{table_tags}], columns: {{x: [{column_tags}]}}}}"
    found = ask(parse(f"tables: {{{entry}}}\nprotection: {{{rules}}}"), table("t", "x")).columns[0].protected
    assert (found and f"{'token' if found.is_token else 'encrypt'} {found.tag}") == expected


def test_a_rule_can_cover_columns_that_nobody_has_tagged():
    policies = parse(TOKENS.replace("{pii: token}", "{unclassified: token}"))
    assert [each.protected and each.protected.tag for each in ask(policies, table("t", "x", "new")).columns] == [
        None,
        "unclassified",
    ]


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        *((each, each) for each in ("clear", "nullify", "deny")),
        *((each, "stored") for each in ("hash", "email", "year", "{bucket: 5}", "{sql: 'left(:column, 1)'}")),
    ],
)
def test_a_mask_gives_way_to_what_is_stored(mask, expected):
    policies = parse(f"{TOKENS}masks: {{pii: {{mask: {mask}}}}}")
    assert masks(ask(policies, table("t", "x"))) == {"x": expected}
    assert misfits("shop", catalog(table("t", "x")), policies) == []


def test_a_column_that_is_not_text_is_masked_and_warned_of():
    policies = parse(TOKENS + "masks: {pii: {mask: year}}")
    dated = table("t", Column("x", "date", Kind.DATE))
    [column], [warning] = ask(policies, dated).columns, misfits("shop", catalog(dated), policies)
    assert (str(column.mask), column.protected) == ("year", None)
    assert str(warning).startswith("p.yaml:2:22: shop.main.t.x is date, not text, so it holds clear values")


def test_a_filter_on_a_protected_column_refuses_the_table_to_all_but_the_exempt():
    policies = parse(TOKENS + """filters: {pii: {where: ":column <> 'x'", except: [{for: {user: fay}}]}}""")
    refused = ask(policies, table("t", "x"))
    assert (refused.allowed, "stored protected" in refused.complaint) == (False, True)
    assert ask(policies, table("t", "x"), "fay").allowed


@pytest.mark.parametrize(
    ("purpose", "tag", "expected"),
    [
        (None, "pii.email", False),
        ("review", "pii.email", True),
        ("review", "pii.phone", False),
        ("review", "pii.undeclared", False),
        (None, "geo", True),
    ],
)
def test_who_sees_a_tag_in_clear(purpose, tag, expected):
    policies = parse("""
        masks:
          pii: {mask: hash, except: [{for: {purpose: review}, mask: clear}]}
          pii.phone: {mask: last4, except: [{for: {user: fay}, mask: clear, until: 2029-01-01}]}
    """)
    assert sees_clear(policies.caller("fay", purpose), tag, policies, TODAY) is expected


def test_options_hold_for_their_tag_alone():
    policies = parse("tags: {mail: {description: Address, shape: email, normalize: case}, mail.work: At work}")
    assert policies.form("mail") == Tag("mail", Shape.EMAIL, frozenset(["case"]))
    assert policies.form("mail.work") == Tag("mail.work")
    assert (policies.tags["mail"], policies.tags["mail.work"]) == ("Address", "At work")


@pytest.mark.parametrize(
    ("name", "columns", "chosen", "expected"),
    [
        ("t", "x", None, ""),
        ("t", "phone email customer badge", None, "customer email phone"),
        ("t", "phone email", None, "email phone"),
        ("t", "customer email email2", None, "customer"),
        ("customer", "staff customer", None, "customer"),
        ("staff", "staff customer email badge", None, "staff badge"),
        ("t", "customer staff", "STAFF", "staff"),
        ("t", "email email2", "email2", "email2"),
    ],
)
def test_the_columns_that_name_a_subject(name, columns, chosen, expected):
    assert " ".join(naming(name, columns, chosen)) == expected


@pytest.mark.parametrize(
    ("columns", "chosen", "message"),
    [
        ("customer staff", None, "customer and staff could each"),
        ("customer customer2 email", None, "customer and customer2 could each"),
        ("email email2", None, "email and email2 could each"),
        ("customer x", "x", "tagged as a subject's key or identifier"),
        ("customer", "missing", "tagged as a subject's key or identifier"),
    ],
)
def test_a_subject_is_never_guessed(columns, chosen, message):
    with pytest.raises(GovernError, match=message):
        naming("t", columns, chosen)


def naming(name, columns, chosen):
    policies, target = parse(SUBJECTS + (f"    subject: {chosen}" if chosen else "")), table(name, *columns.split())
    tagging = tag_table("shop", target, policies.entries, NO_HISTORY)
    return [column for column, _ in subject_columns("shop", target, tagging, policies)]


def catalog(target):
    return Catalog("shop", {target.name: target}, ("main",))
