"""Ten million rows pass through a server whose memory does not grow with them."""

import json
import re
from pathlib import Path

import pytest

from govern.cli import main
from tests.server.raw import SYNC, bind, execute, parse, query
from tests.server.shop import SOURCES, Shop

ROWS = 10_000_000
# A hidden row's name is no number, so a cast that met one would fail.
TABLE = f"""
CREATE UNLOGGED TABLE visit AS
SELECT a * 101 + b AS id, name, country
FROM generate_series(1, {ROWS // 100}) AS batches(a), (
    SELECT b, CASE WHEN b = 0 THEN 'x' ELSE '7' END AS name, CASE WHEN b = 0 THEN 'NO' ELSE 'DE' END AS country
    FROM generate_series(0, 100) AS numbers(b) OFFSET 0
) AS batch;
"""
POLICY = """
tags: {sales: '', country: ''}
tables: {"*.*.visit": {tags: [sales], columns: {"*": [], country: [country]}}}
users: {ana: {countries: [DE]}}
grants: {sales: [{allow: [select], for: {user: ana}}]}
filters: {country: {where: ":column IN (:countries)"}}
"""
FILTERED = "SELECT * FROM visit"
FENCED = f"{FILTERED} WHERE CAST(name AS int) = 7"
# The result takes 300 MB on the wire, and 150 MB or more as Arrow.
ALLOWANCE = 80 << 20


@pytest.fixture(scope="module")
def large_shop(postgres18, tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"), postgres18, "SELECT 1")
    shop.alter("postgres", TABLE)
    shop.alter("duckdb", TABLE.replace("UNLOGGED ", ""))
    shop.write_policy(POLICY)
    yield shop
    shop.alter("postgres", "DROP TABLE visit")


@pytest.fixture(scope="module", params=SOURCES)
def source(request):
    return request.param


@pytest.fixture(scope="module")
def shop(large_shop, source):
    """A server for each engine, so that what one has freed cannot hide what the other takes."""
    with large_shop.serving("ana") as shop:
        with shop.client("ana", source) as client:
            client.send(query(f"{FENCED} LIMIT 100000"))
            client.skim()
        shop.baseline = memory(shop, "VmRSS")
        yield shop


def memory(shop, figure):
    status = Path(f"/proc/{shop.process.pid}/status").read_text()
    return int(re.search(rf"{figure}:\s*(\d+) kB", status)[1]) << 10


def test_a_row_filter_while_another_reader_stalls(shop, source, client):
    """By the time one reader has every row, the server has had as long to pile up the other's."""
    with shop.client("ana", source) as stalled:
        stalled.send(query(FILTERED))
        assert stalled.until("D")[-1][0] == "D"
        client.send(query(FILTERED))
        assert b"SELECT %d\0" % ROWS in client.skim()
    assert memory(shop, "VmHWM") - shop.baseline < ALLOWANCE


def test_a_fence_through_a_portal_in_binary(shop, source, client, capsys):
    main(["explain", "--project", str(shop.folder), "--as", "ana", "--source", source, "--format", "json", FENCED])
    assert json.loads(capsys.readouterr().out)["fenced"]
    client.send(parse(FENCED), bind(results=[1]), execute(limit=ROWS + 1), SYNC)
    assert b"SELECT %d\0" % ROWS in client.skim()
    assert memory(shop, "VmHWM") - shop.baseline < ALLOWANCE
