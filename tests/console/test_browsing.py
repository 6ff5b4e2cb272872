"""The catalog, who sees what, explaining a query, and the audit search."""

import html
import re
from itertools import combinations
from random import Random
from unittest.mock import Mock

from govern.cli import main
from govern.console.pages import who
from govern.console.pictures.layout import Arrow, Card, Row, arrange, clipped
from govern.shell import query
from tests.console.bank import COLUMN, OWNER, POLICY, TABLE, TABLES, make_bank, open_console
from tests.console.people import field, words


def test_a_search_finds_a_copy_by_its_inherited_tag(sam):
    assert f"{TABLE} shop.main {OWNER} {COLUMN} pii.email" in sam.read("/catalog", tag="pii", q="onerror")
    assert "No table fits" in sam.read("/catalog", tag="geo", q="onerror")


def test_a_table_shows_the_origin_of_its_tags_and_its_lineage_in_words(sam):
    page = sam.read("/catalog/table", source="shop", schema="main", table=TABLE)
    assert "pii.email inherited from shop.main.customer.email policies/policy.yaml:" in page
    assert f"shop.main.customer.email shop.main.{TABLE}.{COLUMN} copy proxy" in page
    alone = sam.read("/catalog/table", source="shop", schema="main", table="customer", column="id")
    assert f"{TABLE}.id copy" in alone and "onerror" not in alone
    assert "a\\u202eb VARCHAR unclassified" in alone
    assert sam.get("/catalog/table", source="shop", schema="main", table="gone").status_code == 404


def test_coverage_counts_inherited_tags_and_follows_the_policies(console, sam):
    assert re.search("83.3% of 6 columns Unclassified columns 1 .* Personal columns 2", sam.read("/coverage"))
    with console.under(POLICY | {"tables": {**POLICY["tables"], "shop.*.*": {"columns": {"*": []}}}}):
        assert "Every column is classified" in sam.read("/coverage")


def test_a_tag_points_to_the_rules_above_it(console, sam):
    with console.under(POLICY | {"tags": POLICY["tags"] | {"pii": "Personal"}, "masks": {"pii": {"mask": "redact"}}}):
        assert "pii.email Address <i id=bold> see also the rules on pii" in sam.read("/policies")


def test_who_tells_a_purpose_apart(console, sam):
    page = sam.read("/who", name="main.customer")
    assert re.search(r"ana group:staff (clear rows filtered )+hash rows filtered", page)
    assert re.search(r"ana purpose: fraud (clear rows filtered )+sam (clear all rows )+", page)
    assert re.search(r"clear ana purpose: fraud, countries: \[DE\] .*?country IN \(:countries\)", page)
    assert console.audited(table="customer")[-1] == ("sam", "WHO", "allowed")
    assert "did you mean" in words(sam.get("/who", name="custmer"))


def test_who_is_worked_out_once_for_each_state_of_the_policies_and_tables(console, sam, monkeypatch):
    monkeypatch.setattr(who, "Survey", survey := Mock(wraps=who.Survey))
    before = len(console.audited(source="(console)"))
    assert sam.read("/who", tag="pii") == sam.read("/who", tag="pii")
    assert (survey.call_count, len(console.audited(source="(console)")) - before) == (1, 2)
    with console.under(POLICY | {"masks": {"pii.email": {"mask": "redact"}}}):
        assert "redact" in sam.read("/who", tag="pii")
    assert "fresh" not in sam.read("/who", tag="pii")
    console.portal.call(query, console.runtime, "shop", "sam", None, "CREATE TABLE fresh AS SELECT email FROM customer")
    assert "fresh" in sam.read("/who", tag="pii")
    console.portal.call(query, console.runtime, "shop", "sam", None, "DROP TABLE fresh")


def test_explain_gives_the_commands_sql_and_no_row_key_or_literal_gets_out(console, sam, capsys):
    sql = "SELECT email FROM customer WHERE country <> 'Secretland'"
    answer = sam.post("/explain", user="ana", source="shop", sql=sql)
    shown = html.unescape(re.sub("<[^>]*>", "", re.search('id="rewritten">(.*?)</pre>', answer.text, re.DOTALL)[1]))
    assert main(["explain", "--as", "ana", sql, "--project", str(console.project.folder)]) == 0
    assert shown == capsys.readouterr().out.splitlines()[0]
    key = console.runtime.state.key("hash")
    pads = (bytes(byte ^ pad for byte in key).hex() for pad in (0, 0x36, 0x5C))
    assert not any(each in answer.text.lower() for each in ("example.org", *pads))
    assert "Refused" in words(sam.post("/explain", user="amy", source="shop", sql=sql))
    for unfit in ("SELECT 'Secretland", "DELETE FROM customer", "SELECT 1; SELECT 2"):
        assert sam.post("/explain", user="ana", purpose="fraud", source="shop", sql=unfit).status_code == 422
    assert console.audited(user="ana") == [] and "Secretland" not in str(console.audited())
    assert console.audited()[-1] == ("sam", "EXPLAIN AS ana FOR fraud", "allowed")


def test_the_audit_search_filters_and_goes_back_without_a_gap(console, sam):
    clerk = console.person("submit")
    for _ in range(60):
        clerk.get("/audit")
    console.audited()
    first = sam.post("/audit", user="submit", outcome="refused")
    second = sam.post("/audit", user="submit", outcome="refused", before=field(first, "before"))
    numbers = [int(each) for page in (first, second) for each in re.findall(r"record (\d+)", page.text)]
    assert numbers == list(range(numbers[0], numbers[0] - 60, -1))
    assert console.audited()[-1] == ("sam", "SEARCH AUDIT BY user, outcome", "allowed")
    assert "No record fits" in words(sam.post("/audit", until="2001-01-01"))


def test_lists_and_pictures_are_bounded(tmp_path):
    views = "".join(f"CREATE VIEW v{at:02} AS SELECT email FROM customer;" for at in range(60))
    with open_console(make_bank(tmp_path, tables=TABLES + views)) as console:
        sam = console.person("sam")
        pages = [re.findall(r"table=(\w+)", sam.get("/catalog", page=page).text) for page in (1, 2, 3)]
        assert (list(map(len, pages)), len(set().union(*pages))) == ([25, 25, 11], 61)
        table = sam.get("/catalog/table", source="shop", schema="main", table="customer")
        assert (table.text.count('class="node'), "more than fits" in table.text) == (13, True)
        assert 'rel="next"' in sam.get("/who", tag="pii").text


def test_a_source_that_is_down_is_named(tmp_path):
    project = make_bank(tmp_path)
    (tmp_path / "shop.duckdb").unlink()
    with open_console(project) as console:
        assert "shop did not answer" in console.person("sam").read("/catalog")


def test_no_cards_overlap_and_no_arrow_runs_backwards_whatever_the_graph():
    random = Random(1)
    for _ in range(200):
        cards = [Card("", "", [Row("", "")] * random.randrange(5)) for _ in range(random.randrange(1, 14))]
        has_cycles, ends = random.random() < 0.3, [random.choices(range(len(cards)), k=2) for _ in cards * 2]
        arrows = [Arrow(cards[one], cards[other]) for one, other in ends if has_cycles or one < other]
        picture = arrange(cards, arrows)
        assert has_cycles or len(picture.paths) == len(arrows)
        assert all(arrow.origin.x + Card.width < arrow.target.x for _, arrow in picture.paths)
        assert all(0 < card.y < card.y + card.height < picture.height for card in cards)
        for one, other in combinations(sorted(cards, key=lambda card: card.y), 2):
            assert one.x != other.x or one.y + one.height < other.y


def test_a_long_name_is_cut_to_its_card():
    assert [clipped(each, 5) for each in ("", "abcde", "abcdef", "顧客名簿")] == ["", "abcde", "abcd…", "顧客…"]
