"""The way to the cluster: logging in, back-pressure, and what its failures may say."""

import asyncio
import socket
from dataclasses import replace

import pytest
import requests
from requests.adapters import HTTPAdapter

from govern.config import load_config
from govern.errors import GovernError
from proxy.engines import Query
from proxy.engines.trino import directory
from proxy.engines.trino.address import Address, parse_url
from proxy.engines.trino.client import Client, TrinoFailure, Unreachable
from proxy.engines.trino.failures import translate
from proxy.errors import SqlError
from tests.engines.duckdb.client import KEY, answer, failure, texts
from tests.engines.trino.cluster import address, own_schema, play, states
from tests.projects import Project, eventually
from tests.trino_server import PASSWORD, USER, unique


def user_at(where):
    with Client(where) as client:
        return list(client.rows("SELECT current_user"))


def test_a_password_and_a_token_go_over_tls_only(trino):
    secure = Address(parse_url(trino.tls_url), "tpch", ca_file=trino.ca_file)
    assert user_at(replace(secure, password=PASSWORD)) == user_at(replace(secure, token=trino.token())) == [[USER]]
    for where, cause in (
        (replace(secure, password="hunter2"), "refused the user"),
        (replace(secure, password=PASSWORD, ca_file=None), "certificate is not trusted"),
        (replace(secure, password=PASSWORD, ca_file=trino.ca_file.with_name("none")), "ca_file cannot be read"),
    ):
        with pytest.raises(Unreachable, match=cause):
            user_at(where)
    with pytest.raises(ValueError, match="needs an https"):
        Address(parse_url(trino.url), "tpch", password=PASSWORD)


def test_the_user_is_a_key_or_in_the_url_and_by_default_govern(tmp_path):
    entries = {"a": ("h", {}), "b": ("h", {"user": "x@y"}), "c": ("x%40y@h", {}), "d": ("z@h", {"user": "x"})}
    sources = {
        name: {"type": "trino", "url": f"http://{place}:8080", "catalog": "c", **more}
        for name, (place, more) in entries.items()
    }
    config = load_config(Project(tmp_path, sources, "").folder)
    assert [config.trino(name).address.server.user for name in "abc"] == ["govern", "x@y", "x@y"]
    with pytest.raises(GovernError, match="another user"):
        _ = config.trino("d").address


def test_an_absent_server_or_catalog_is_named(trino):
    with socket.create_server(("127.0.0.1", 0)) as gone:
        closed = Address(parse_url(f"http://127.0.0.1:{gone.getsockname()[1]}"), "tpch")
    for where, sqlstate in ((closed, "08006"), (address(trino, "nothing"), "3D000")):
        with pytest.raises(SqlError) as caught:
            play(where, None)
        assert caught.value.sqlstate == sqlstate


def test_a_request_that_is_sent_again_writes_once_and_loses_no_page(trino, monkeypatch):
    def send(adapter, request, **options):
        response = real(adapter, request, **options)
        if (request.url, request.body) not in answered:
            answered.add((request.url, request.body))
            raise requests.ConnectionError
        return response

    table, answered, real = f"{own_schema(trino, 'memory')}.once", set(), HTTPAdapter.send
    monkeypatch.setattr(HTTPAdapter, "send", send)
    with Client(address(trino, "memory")) as client:
        client.execute(f"CREATE TABLE {table} (n integer)")
        assert client.execute(f"INSERT INTO {table} VALUES 1") == 1
        assert list(client.rows(f"SELECT n FROM {table}")) == [[1]]


def test_only_a_slow_listing_is_kept(trino, monkeypatch):
    with Client(address(trino, "tpch", "tiny")) as client:
        listing = directory.Directory(client)
        for limit, is_kept in ((3600, False), (0, True)):
            monkeypatch.setattr(directory, "SLOW_SECONDS", limit)
            catalog = listing.catalog(None)
            assert (listing.recent(None) is catalog) is is_kept


def test_a_reader_that_stands_still_holds_the_statement_back(trino):
    class Stalled:
        rows, is_waiting = 0, asyncio.Event()

        def write(self, data, rows=0):
            self.rows += rows

        async def drain(self):
            self.is_waiting.set()
            await asyncio.Event().wait()

    async def scenario(connection):
        query = Query(f"SELECT l_comment AS {mark} FROM tpch.sf1000.lineitem")
        running = asyncio.create_task(connection.run(query, sink, describe=False))
        await sink.is_waiting.wait()
        assert await asyncio.to_thread(states, trino, mark) == ["RUNNING"]
        running.cancel()

    mark, sink = unique("stalled"), Stalled()
    play(address(trino, "tpch", "tiny"), scenario)
    assert 0 < sink.rows < 1_000_000
    eventually(lambda: states(trino, mark) == ["USER_CANCELED"])


def test_the_hash_key_is_in_no_statement_and_no_error(trino):
    async def scenario(connection):
        assert await texts(connection, f"SELECT lower(to_hex($0)) AS {mark}, '$0'") == [(KEY.hex(), "$0")]
        return await failure(answer(connection, "SELECT CAST('key_' || lower(to_hex($0)) AS integer)"))

    mark = unique("keyed")
    error = play(address(trino, "tpch", "tiny"), scenario)
    assert (error.sqlstate, error.message) == ("22P02", "Trino failed with INVALID_CAST_ARGUMENT")
    [(text,)] = trino.sql(f"SELECT query FROM system.runtime.queries WHERE source = 'govern' AND query LIKE '%{mark}%'")
    assert KEY.hex() not in text.lower()


@pytest.mark.parametrize(
    ("name", "kind", "sqlstate"),
    [
        ("GENERIC_INTERNAL_ERROR", "INTERNAL_ERROR", "XX000"),
        ("ICEBERG_BAD_DATA", "EXTERNAL", "58030"),
        ("EXCEEDED_LOCAL_MEMORY_LIMIT", "INSUFFICIENT_RESOURCES", "53000"),
        ("PERMISSION_DENIED", "USER_ERROR", "42501"),
        ("NOT_SUPPORTED", "USER_ERROR", "0A000"),
    ],
)
def test_a_message_that_may_show_a_plan_or_a_file_is_withheld(name, kind, sqlstate, caplog):
    error = translate(TrinoFailure(name, "s3://lake/email=ada@example.org", kind, "20300101_1"))
    assert error.sqlstate == sqlstate
    assert "ada" not in f"{error.message} {error.hint} {caplog.text}"
