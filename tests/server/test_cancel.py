"""Every way to stop a statement that would never end."""

import asyncio
from concurrent.futures import ThreadPoolExecutor, wait

import asyncpg
import pytest

from tests.projects import eventually
from tests.server.raw import SYNC, bind, execute, parse, query, rows, run, sqlstates
from tests.server.shop import ENDLESS, FIRST_EMAIL, MASKED, column, failure

WAYS = {
    "simple": query(ENDLESS),
    "extended": run(ENDLESS) + SYNC,
    "with a limit": parse(ENDLESS) + bind() + execute(limit=1) + SYNC,
    "with more to come": query(f"{ENDLESS}; {ENDLESS}"),
}


@pytest.mark.parametrize("messages", WAYS.values(), ids=WAYS)
def test_a_cancel_request(client, messages):
    client.send(messages)
    answers = client.interrupt()
    assert (sqlstates(answers), answers[-1]) == (["57014"], ("Z", "I"))
    assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


def test_a_cancelled_fetch_fails_its_transaction(client):
    client.ask(query(f"BEGIN; DECLARE c CURSOR FOR {ENDLESS}"))
    client.send(query("FETCH c"))
    answers = client.interrupt()
    assert (sqlstates(answers), answers[-1]) == (["57014"], ("Z", "E"))
    assert rows(client.ask(query(f"ROLLBACK; {FIRST_EMAIL}"))) == [[MASKED.encode()]]


def test_a_request_while_idle_does_nothing(client):
    client.cancel()
    assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


def test_another_key_does_nothing(shop):
    with shop.client("ana", "postgres") as client, shop.client("ana", "postgres") as other:
        client.send(query(ENDLESS))
        running = eventually(shop.running)
        client.cancel(client.key[:4] + other.key[4:])
        other.cancel()
        assert rows(other.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]
        assert shop.running() == running
        assert sqlstates(client.interrupt()) == ["57014"]


def test_a_client_that_vanishes_takes_its_query_along(shop):
    with shop.client("ana", "postgres") as client:
        client.send(query(ENDLESS))
        eventually(shop.running)
    assert eventually(lambda: not shop.running())


def test_statement_timeout(ana):
    ana.execute("BEGIN; SET LOCAL statement_timeout = 200")
    assert failure(ana, ENDLESS).sqlstate == "57014"
    ana.execute("ROLLBACK")
    assert column(ana, FIRST_EMAIL) == [MASKED]


def test_psycopg(ana):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: failure(ana, ENDLESS).sqlstate)
        while not wait([running], 0.1).done:
            ana.cancel_safe()
    assert running.result() == "57014"
    assert column(ana, FIRST_EMAIL) == [MASKED]


def test_asyncpg(shop):
    async def give_up():
        connection = await asyncpg.connect(shop.url("ana", "postgres"))
        running = asyncio.create_task(connection.fetch(ENDLESS))
        await asyncio.to_thread(eventually, shop.running)
        running.cancel()
        await asyncio.wait([running])
        try:
            return await connection.fetchval(FIRST_EMAIL)
        finally:
            await connection.close()

    assert asyncio.run(give_up()) == MASKED
