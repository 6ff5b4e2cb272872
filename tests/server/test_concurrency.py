"""One connection never waits for another. The order of events shows it, so no test depends on the machine's speed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.server.raw import query, rows, sqlstates
from tests.server.shop import ENDLESS, FIRST_EMAIL, MASKED, VISIBLE_TO_ANA, column, health

# More than asyncio's pool has threads on a small machine.
CROWD = 8
WIDE_ROWS = 200_000  # far more than the sockets' buffers hold
WIDE = f"SELECT repeat('x', 200) FROM generate_series(1, {WIDE_ROWS})"


def assert_others_are_served(shop, source):
    with shop.connect("fay", source) as fay:
        assert [column(fay, FIRST_EMAIL) for _ in range(3)] == [[MASKED]] * 3
    assert health(shop)[0] == 200


def test_slow_queries(shop, source):
    with ExitStack() as stack:
        slow = [stack.enter_context(shop.client("ana", source)) for _ in range(CROWD)]
        for client in slow:
            # The answer to the first shows that the server has turned to the second.
            assert rows(client.ask(query("SELECT 1"), query(ENDLESS))) == [[b"1"]]
        assert_others_are_served(shop, source)
        assert [sqlstates(client.interrupt()) for client in slow] == [["57014"]] * CROWD


def test_stalled_readers(shop, source):
    with ExitStack() as stack:
        stalled = [stack.enter_context(shop.client("ana", source)) for _ in range(CROWD)]
        for client in stalled:
            client.send(query(WIDE))
            assert client.until("D")[-1][0] == "D"
        assert_others_are_served(shop, source)
        if source == "postgres":
            assert len(shop.running()) == CROWD
        assert b"SELECT %d\0" % WIDE_ROWS in stalled[0].skim()
    assert_others_are_served(shop, source)


def test_half_a_message(shop, source, client):
    whole = query(FIRST_EMAIL)
    client.send(whole[:9])
    assert_others_are_served(shop, source)
    assert rows(client.ask(whole[9:])) == [[MASKED.encode()]]


def test_callers_who_share_a_shape_get_their_own_rows(shop, source):
    def answers(user):
        with shop.connect(user, source) as connection:
            return [column(connection, f"SELECT id FROM customer WHERE id > {n % 7} ORDER BY 1") for n in range(28)]

    visible = {"ana": VISIBLE_TO_ANA, "fay": [1, 4, 6], "mark": [2]}
    users = [*visible] * 2
    with ThreadPoolExecutor(len(users)) as pool:
        for user, got in zip(users, pool.map(answers, users), strict=True):
            assert got == [[each for each in visible[user] if each > n % 7] for n in range(28)]
