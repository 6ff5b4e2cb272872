"""Protection, erasure, retention, roles and govern.yaml are compared by their effect."""

import pytest

DATA = ("protection", "erasure", "retention")
UNREACHED = "no path to subject customer"
SUBJECT = "  customer: {table: shop.main.customer, key: id.customer, identifiers: [pii.email, pii.phone]}\n"
CASES = {
    "a column is no longer protected": (
        ("pii.email: token, ", ""),
        {"widened click.email: token -> clear"},
    ),
    "ciphertext for tokens": (
        ("pii.card: token", "pii.card: encrypt"),
        {"narrowed click.card: token -> encrypt"},
    ),
    "a broader rule that protects the same": (("{pii.email: token, pii.card: token}", "{pii: token}"), set()),
    "a card's token shows its last digits": (
        ("pii.card: Card number", "pii.card: {shape: card}"),
        {"widened click.card: token of pii.card, shape opaque -> token of pii.card, shape card"},
    ),
    "tokens are normalized": (
        ("pii.email: E-mail address", "pii.email: {normalize: case}"),
        {"changed click.email: token of pii.email, normalize [] -> token of pii.email, normalize [case]"},
    ),
    "a shape for a tag that has no tokens": (("pii.phone: Telephone number", "pii.phone: {shape: phone}"), set()),
    "rows are retained": (
        ("finance: {action: anonymize}", "finance: {action: retain, reason: Law}"),
        {"widened invoice: anonymize -> retain"},
    ),
    "a table loses the tag that kept its rows": (
        ("tags: [finance]", "tags: []"),
        {"narrowed invoice: anonymize -> delete"},
    ),
    "only a reason": (("{action: anonymize}", "{action: anonymize, reason: Law}"), set()),
    "a rule on a table that holds nobody": (
        ("  shop.main.line:", "  shop.main.currency: {tags: [finance]}\n  shop.main.line:"),
        set(),
    ),
    "anonymize blanks less": (
        ("{action: anonymize}", "{action: anonymize, columns: [pii.name]}"),
        {"widened invoice.address: blanked -> kept"},
    ),
    "less counts as personal": (
        ("pii.phone]}", "pii.phone], personal: [pii.address]}"),
        {"widened customer.name: blanked if the row must stay -> kept"},
    ),
    "a sum is no longer rebuilt": (("  mart: {action: rebuild}\n", ""), {f"widened tally: rebuild -> {UNREACHED}"}),
    "lineage is no longer declared": (
        ("    derived: SELECT email AS contact FROM shop.main.customer\n", ""),
        {f"widened mailing: delete -> {UNREACHED}"},
    ),
    "an identifier is dropped": (
        ("[pii.email, pii.phone]", "[pii.phone]"),
        {
            f"widened click: delete -> {UNREACHED}",
            f"widened mailing: delete -> {UNREACHED}",
            "widened customer.email: leads to subject customer -> does not",
        },
    ),
    "an untagged column cuts the path of its copy": (
        ("email: [pii.email], phone", "email: [pii.name], phone"),
        {
            f"widened mailing: delete -> {UNREACHED}",
            "widened customer.email: leads to subject customer -> does not",
        },
    ),
    "the subject is removed": (
        ("subjects:\n" + SUBJECT, ""),
        {f"widened {table}: delete -> {UNREACHED}" for table in ("customer", "line", "click", "mailing")}
        | {f"widened invoice: anonymize -> {UNREACHED}", f"widened tally: rebuild -> {UNREACHED}"},
    ),
    "a column becomes an identifier": (
        ("[pii.email, pii.phone]", "[pii.email, pii.phone, pii.card]"),
        {"narrowed click.card: leads nowhere -> leads to subject customer"},
    ),
    "another identifier has the first say": (
        ("[pii.email, pii.phone]", "[pii.phone, pii.email]"),
        {"changed customer: customer found by id, email, phone -> customer found by id, phone, email"},
    ),
    "a tag is renamed everywhere": (("id.customer", "id.buyer"), set()),
    "rows are kept longer": (
        ("30d", "6w"),
        {"widened click: delete 30 days after clicked -> delete 6 weeks after clicked"},
    ),
    "rows are kept less long": (
        ("10y", "3650d"),
        {"narrowed invoice: delete 10 years after issued -> delete 3650 days after issued"},
    ),
    "the same span in another unit": (("10y", "120mo"), set()),
    "a month is longer or shorter than 30 days": (
        ("30d", "1mo"),
        {"changed click: delete 30 days after clicked -> delete 1 month after clicked"},
    ),
    "rows are anonymized and not deleted": (
        ("30d}", "30d, action: anonymize}"),
        {"widened click: delete 30 days after clicked -> anonymize 30 days after clicked"},
    ),
    "a second date must run out too": (
        ("seen: []", "seen: [time.event]"),
        {"widened click: delete 30 days after clicked -> delete 30 days after clicked and 30 days after seen"},
    ),
    "the date loses its tag": (
        ("clicked: [time.event]", "clicked: []"),
        {"widened click: delete 30 days after clicked -> kept for ever"},
    ),
    "a child's own rule stops it going with its parent": (
        ("shipped: []", "shipped: [time.booked]"),
        {"changed line: kept for ever -> delete 10 years after shipped"},
    ),
}


@pytest.mark.parametrize(("edit", "expected"), CASES.values(), ids=CASES)
def test_the_effect_on_the_data(shop, edit, expected):
    shop.edit(*edit)
    assert shop.changes(*DATA) == expected


def test_a_rule_that_can_no_longer_run_keeps_rows_for_ever(shop):
    shop.edit("card: [pii.card]", "card: [pii.card, time.event]")
    [change] = shop.changes("retention")
    assert change.startswith("widened click: delete 30 days after clicked -> kept for ever: card has the tag")


def test_a_copy_of_tokens_loses_protection_with_them(shop):
    shop.edit("contact FROM shop.main.customer", "contact FROM shop.main.click")
    shop.commit()
    shop.edit("pii.email: token, ", "")
    assert shop.changes("protection") == {
        f"widened {each}: token -> clear" for each in ("click.email", "mailing.contact")
    }


def test_a_dropped_foreign_key_cuts_the_path(shop, migrate):
    migrate("DROP TABLE line; CREATE TABLE line (id INT, invoice_id INT, shipped DATE)")
    assert shop.changes(*DATA) == {f"widened line: delete -> {UNREACHED}"}


def test_a_new_table_whose_personal_data_no_erasure_finds(shop, migrate):
    migrate("CREATE TABLE guest (name TEXT)")
    shop.edit("  shop.main.line:", "  shop.main.guest: {columns: {name: [pii.name]}}\n  shop.main.line:")
    assert shop.changes(*DATA) == {"widened guest: no such table -> no path to a subject"}


def holders(shop):
    changes = (each for each in shop.report()["changes"] if each["aspect"] == "role")
    return {(each["who"], each["direction"], each["since"]) for each in changes}


def test_a_role_through_a_nested_group(shop):
    shop.edit("support: [staff]", "support: [staff, privacy]")
    assert holders(shop) == {("sam", "widened", None), ("group:support", "widened", None)}


@pytest.mark.parametrize("role", ["browse", "explain", "audit"])
def test_a_role_in_the_console(shop, role):
    shop.edit("roles:\n", f"roles:\n  {role}: [{{for: {{user: sam}}}}]\n")
    assert holders(shop) == {("sam", "widened", None)}


def test_a_role_that_ends_on_another_day(shop):
    shop.edit("{groups: privacy}}", "{groups: privacy}, until: 2998-12-31}")
    assert holders(shop) == {("pia", "narrowed", "2999-01-01"), ("group:privacy", "narrowed", "2999-01-01")}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("path: shop.duckdb", "path: ./shop.duckdb", set()),
        ("shop.duckdb", "shop.duckdb, functions: [leak]", {"widened -: refused -> leak admitted in shop"}),
        ("shop.duckdb", "secret.duckdb", {"changed -: shop: duckdb -> shop: duckdb, with another location or login"}),
        ("sources:", 'state: "${UNSET}"\nsources:', {"changed -: state: as it was -> state: edited"}),
        (
            "sources:",
            "requests: {approval: true, export_for: 2w}\nsources:",
            {
                "narrowed -: requests.approval: false -> requests.approval: true",
                "widened -: requests.export_for: 7 days -> requests.export_for: 2 weeks",
            },
        ),
    ],
)
def test_settings(shop, old, new, expected):
    shop.edit(old, new, "govern.yaml")
    assert shop.changes() == expected


def test_a_removed_source_is_no_longer_erased_from_and_its_url_stays_unsaid(shop):
    source = '  crm: {type: postgres, url: "postgresql://me:hunter2@${UNSET}/crm"}\n'
    shop.edit("sources:\n", f"sources:\n{source}", "govern.yaml")
    shop.commit()
    shop.edit(source, "", "govern.yaml")
    assert shop.changes() == {"changed -: crm: postgres -> crm: absent, so that no erasure reaches it"}


def test_removed_and_altered_tests_are_noted_but_renamed_ones_are_not(shop):
    shop.edit("outsiders are refused", "strangers are refused")
    assert not shop.notes()
    shop.edit("as: pia", "as: ana")
    shop.edit("only: nobody", "only: {groups: staff}")
    assert shop.notes() == {"tests-removed": ["outsiders are refused"], "invariants-altered": ["nobody sees addresses"]}
    assert not shop.changes()


def test_a_snapshot_that_is_ahead_of_the_source_hides_no_weaker_safeguard(shop, migrate):
    migrate("DROP TABLE click")
    shop.edit("keep: 30d", "keep: 30y")
    (found,) = shop.changes(*DATA)
    assert found.startswith("widened click: delete 30 days") and found.endswith("as in the new snapshot)")


def test_a_subject_that_is_looked_up_elsewhere_is_changed(shop):
    shop.edit("{table: shop.main.customer,", "{table: shop.main.mailing,")
    moved = "changed mailing: customer looked up in shop.main.customer -> customer looked up in shop.main.mailing"
    assert moved in shop.changes("erasure")
