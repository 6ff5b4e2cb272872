"""The console that a module's tests share. Each takes customers of its own."""

import pytest

from govern.shell import query
from tests.console.bank import COPYING, make_bank, open_console


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with open_console(make_bank(tmp_path_factory.mktemp("bank"))) as opened:
        opened.portal.call(query, opened.runtime, "shop", "sam", None, COPYING)
        yield opened


@pytest.fixture(scope="module")
def sam(console):
    return console.person("sam")


@pytest.fixture(scope="module")
def amy(console):
    return console.person("amy")
