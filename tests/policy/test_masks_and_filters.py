"""Which mask a column gets, and which filters a table."""

from datetime import timedelta
from decimal import Decimal

import pytest

from proxy.access import Mask, MaskKind, Reason, Snippet
from proxy.catalog import Column, Kind
from tests.policy.examples import TODAY, ask, masks, parse, table

IN_COUNTRIES = ":column IN (:countries)"


def entry(columns, table_tags=""):
    return f"tables: {{shop.main.t: {{tags: [sales, {table_tags}], columns: {columns}}}}}\n"


@pytest.mark.parametrize(
    ("table_tags", "column_tags", "rules", "expected"),
    [
        ("", "pii.email", {}, "clear"),
        ("", "pii.email", {"pii": "redact"}, "redact"),
        ("", "pii", {"pii.email": "redact"}, "clear"),
        ("", "pii.email", {"pii": "deny", "pii.email": "clear"}, "clear"),
        ("", "pii, pii.email", {"pii": "deny", "pii.email": "email"}, "email"),
        ("", "pii.email, pii.phone", {"pii": "redact", "pii.email": "clear"}, "redact"),
        ("", "pii.email, pii.phone", {"pii": "redact", "pii.email": "email"}, "nullify"),
        ("", "pii, secret", {"pii": "hash", "secret": "hash"}, "hash"),
        ("", "pii, secret", {"pii": "hash", "secret": "clear"}, "hash"),
        ("", "pii, secret", {"pii": "deny", "secret": "nullify"}, "deny"),
        ("", "pii, secret", {"pii": "{sql: 'left(:column, 1)'}", "secret": "{sql: 'left(:column, 2)'}"}, "nullify"),
        ("secret", "", {"secret": "redact"}, "redact"),
        ("secret", "pii", {"secret": "redact", "pii": "clear"}, "redact"),
        ("pii", "pii.email", {"pii": "redact", "pii.email": "email"}, "email"),
        ("pii.email", "pii", {"pii": "redact", "pii.email": "clear"}, "redact"),
    ],
)
def test_precedence(table_tags, column_tags, rules, expected):
    written = ", ".join(f"{tag}: {{mask: {mask}}}" for tag, mask in rules.items())
    policies = parse(entry(f"{{c: [{column_tags}]}}", table_tags) + f"masks: {{{written}}}")
    assert masks(ask(policies, table("t", "c"))) == {"c": expected}


def test_the_first_exception_that_holds_counts():
    policies = parse(f"""
        {entry("{c: [pii]}")}
        masks:
          pii:
            mask: redact
            except:
              - {{for: {{groups: fraud, purpose: review}}, mask: clear, until: {TODAY}}}
              - {{for: {{groups: fraud}}, mask: hash}}
              - {{for: {{user: fay}}, mask: deny}}
    """)
    target = table("t", "c")
    assert masks(ask(policies, target)) == {"c": "redact"}
    assert masks(ask(policies, target, "fay")) == {"c": "hash"}
    assert masks(ask(policies, target, "fay", "review", TODAY + timedelta(1))) == {"c": "hash"}
    [column] = ask(policies, target, "fay", "review").columns
    assert column.reasons == (Reason(f"clear, by an exception to the rule on 'pii', until {TODAY}", "p.yaml:7"),)


def test_a_mask_that_does_not_fit_is_nullify_with_a_reason():
    policies = parse(entry("{'*': [pii]}") + "masks: {pii: {mask: {bucket: 0.1}}}")
    number, text = ask(policies, table("t", Column("n", "numeric", Kind.DECIMAL), "c")).columns
    assert number.mask == Mask(MaskKind.BUCKET, Decimal("0.1"))
    assert text.mask == Mask(MaskKind.NULLIFY)
    assert text.reasons[-1] == Reason("nullify, as bucket 0.1 does not fit the type text", "p.yaml:2")


def test_a_snippet_carries_only_the_values_that_it_uses():
    sql = "concat(:column, :user, :purpose, :groups, :level, :absent, ':countries')"
    policies = parse(entry("{c: [pii]}") + f'masks: {{pii: {{mask: {{sql: "{sql}"}}}}}}')
    [column] = ask(policies, table("t", "C")).columns
    assert column.mask.snippet == Snippet(sql, "C", (("groups", ("analyst", "staff")), ("level", 1), ("user", "ana")))


def test_filters_of_every_covering_tag_apply_to_every_tagged_column():
    rules = f"filters: {{geo.country: {{where: '{IN_COUNTRIES}'}}, geo: {{where: known}}, sales: {{where: live}}}}"
    access = ask(parse(entry("{a: [geo.country], b: [geo.country]}") + rules), table("t", "a", "b", "c"))
    values = (("countries", ("DE", "NO")),)
    assert access.filters == (
        Snippet("known"),
        Snippet(IN_COUNTRIES, "a", values),
        Snippet(IN_COUNTRIES, "b", values),
        Snippet("live"),
    )


def test_a_filter_applies_although_its_column_is_denied_or_the_attribute_missing():
    rules = f"filters: {{geo: {{where: '{IN_COUNTRIES}'}}}}\nmasks: {{geo: {{mask: deny}}}}"
    assert ask(parse(entry("{a: [geo]}") + rules), table("t", "a"), "fay").filters == (Snippet(IN_COUNTRIES, "a"),)


def test_an_exception_exempts_or_replaces():
    policies = parse(f"""
        {entry("{a: [geo]}")}
        filters:
          geo:
            where: strict
            except:
              - {{for: {{groups: fraud}}, until: {TODAY}}}
              - {{for: {{user: ana}}, where: loose}}
    """)
    target = table("t", "a")
    assert ask(policies, target).filters == (Snippet("loose"),)
    assert ask(policies, target, "fay", today=TODAY + timedelta(1)).filters == (Snippet("strict"),)
    exempt = ask(policies, target, "fay")
    assert (exempt.allowed, exempt.filters, exempt.reasons[-1].place) == (True, (), "p.yaml:7")


def test_a_filter_that_finds_no_column_refuses_the_table_to_those_it_binds():
    rules = "filters: {geo: {where: ':column = 1', except: [{for: {user: fay}}]}}"
    policies = parse(entry("{}", "geo") + rules)
    refused = ask(policies, table("t", "a"))
    assert not refused.allowed
    assert "row filter" in refused.complaint
    assert ask(policies, table("t", "a"), "fay").allowed
    assert ask(parse(entry("{a: [geo]}", "geo") + rules), table("t", "a")).filters == (Snippet(":column = 1", "a"),)
