"""The console of a real `govern serve`, in real Chromium."""

import pytest
from playwright.sync_api import expect

from govern.cli import main
from govern.config import load_config
from govern.console.pages import PAGES
from govern.state import open_state
from tests.console.bank import COLUMN, COPYING, TABLE, make_bank
from tests.console.chromium import launched, watched_page
from tests.projects import PASSWORD

expect.set_options(timeout=90_000)

# Every text's contrast with the nearest ground behind it, by WCAG's formula, and every field's label.
_FLAWS = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => parts(colour).slice(0, 3).map((part) => part / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
  const ground = (each) => {
    const colour = getComputedStyle(each).backgroundColor;
    return parts(colour).length === 3 ? colour : ground(each.parentElement);
  };
  const texts = [...document.querySelectorAll("body :not(svg *)")]
    .filter((each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const faint = texts.filter((each) => {
    const ratio = light(getComputedStyle(each).color) / light(ground(each));
    return Math.max(ratio, 1 / ratio) < 4.5;
  });
  const bare = [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
    .filter((each) => !each.labels.length);
  const planted = document.querySelectorAll("#bold, main img, main script");
  const wide = document.documentElement.scrollWidth > innerWidth ? ["the page is wider than the screen"] : [];
  return [...faint, ...bare, ...planted].map((each) => each.outerHTML).concat(wide);
}"""


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    with make_bank(tmp_path_factory.mktemp("bank")).serving("sam", "amy") as project:
        with project.connect("sam", "shop") as connection:
            connection.execute(COPYING)
        yield project
        assert "example.org" not in project.log.read_text()


@pytest.fixture(scope="module")
def browser():
    with launched() as opened:
        yield opened


@pytest.fixture
def page(browser, bank):
    with watched_page(browser, f"http://127.0.0.1:{bank.http_port}") as opened:
        yield opened


def sign_in(page, user):
    expect(page.get_by_label("User")).to_be_focused()
    page.keyboard.type(user)
    page.keyboard.press("Tab")
    page.keyboard.insert_text(PASSWORD)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, target):
    """Fails unless Tab gets there, and the focus can be seen."""
    element = target.element_handle()
    for _ in range(40):
        page.keyboard.press("Tab")
        if element.evaluate("each => each.matches(':focus-visible') && getComputedStyle(each).outlineStyle != 'none'"):
            return
    pytest.fail("the keyboard does not get there")


def choose(page, role, name):
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_from_a_request_to_its_verified_receipt_by_keyboard_alone(bank, page, tmp_path, capsys):
    page.goto("/")
    sign_in(page, "sam")
    choose(page, "link", "New request")
    tab_to(page, page.get_by_role("link", name="Skip to the content"))
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Address")).to_be_focused()
    page.keyboard.insert_text("person7@example.org")
    tab_to(page, page.get_by_role("radio", name="Erasure"))
    page.keyboard.press("Space")
    choose(page, "button", "Submit request")
    expect(page.locator("#status")).to_have_text("Awaits approval")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    choose(page, "button", "Sign out")

    sign_in(page, "amy")
    choose(page, "link", "Erasure")
    expect(page.get_by_role("img", name="The plan")).to_contain_text(TABLE)
    expect(page.get_by_role("row").filter(has_text=TABLE)).to_contain_text("delete")
    choose(page, "button", "Approve")
    expect(page.locator("#status")).to_have_text("Awaits purge")
    page.locator("#purge").focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.evaluate(_FLAWS) == []
    tab_to(page, page.get_by_role("checkbox"))
    page.keyboard.press("Space")
    with open_state(load_config(bank.folder)) as state, state.database.exclusive("requests") as take:
        assert take()  # so that the purge is still to do when the page is shown
        choose(page, "button", "Purge now")
        expect(page.locator("#status")).to_have_text("Purging")
        page.locator("#certificate").focus()
    expect(page.get_by_role("status")).to_have_text("The request is now: Completed")
    expect(page.locator("#certificate")).to_be_focused()
    assert page.evaluate(_FLAWS) == []

    for name in ("Signed receipt", "public key", "Certificate"):
        tab_to(page, page.get_by_role("link", name=name))
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        download.value.save_as(tmp_path / name)
        assert "person7" not in (tmp_path / name).read_text()
    capsys.readouterr()
    assert main(["verify", str(tmp_path / "Signed receipt"), "--key", str(tmp_path / "public key")]) == 0
    assert f"{page.url.rpartition('/')[2]}: completed" in capsys.readouterr().out
    assert "&lt;script&gt;alert(1)" in (tmp_path / "Certificate").read_text()
    with bank.connect("sam", "shop") as connection:
        assert connection.execute(f'SELECT count(*), count(*) FILTER (id = 7) FROM "{TABLE}"').fetchone() == (97, 0)


def test_hostile_names_stay_text_and_every_page_is_legible_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/console/catalog")
    assert page.evaluate(_FLAWS) == []
    sign_in(page, "amy")
    page.get_by_role("link", name=TABLE).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(TABLE)
    page.locator(".picture .row").filter(has_text=COLUMN).click()
    expect(page.get_by_role("heading", name="Lineage of")).to_contain_text(COLUMN)
    assert page.evaluate(_FLAWS) == []
    page.get_by_role("link", name="Who sees this").click()
    expect(page.get_by_role("columnheader", name=COLUMN)).to_be_attached()
    assert page.evaluate(_FLAWS) == []
    page.goto("/console/explain")
    page.get_by_label("Query").fill(sql := f"SELECT '</textarea>', * FROM \"{TABLE}\"")
    page.get_by_label("Caller").select_option("sam")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#rewritten")).to_contain_text(TABLE)
    expect(page.get_by_label("Query")).to_have_value(sql)
    assert page.evaluate(_FLAWS) == []
    for path in (*(each.path for each in PAGES if each.menu), "/nowhere"):
        page.goto(f"/console{path}")
        assert page.evaluate(_FLAWS) == [], path


def test_a_page_that_breaks_the_policy_would_be_noticed(browser, bank):
    with (
        pytest.raises(AssertionError, match="script-src"),
        watched_page(browser, f"http://127.0.0.1:{bank.http_port}") as page,
    ):
        page.goto("/")
        with page.expect_console_message():
            page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'alert(3)'}))")
