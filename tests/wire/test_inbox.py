"""Bytes become the same messages however the network cuts them."""

import random
import tracemalloc

import pytest

from proxy.errors import SqlError
from proxy.wire.frontend import MAX_LOGIN_MESSAGE, Inbox
from tests.server.raw import SYNC, TLS, message, opening, query, startup

LIMIT = 300


def inbox_with(data=b""):
    inbox = Inbox()
    inbox.limit = LIMIT
    inbox.feed(data)
    return inbox


def received(chunks, openings):
    inbox, found = inbox_with(), []
    for chunk in chunks:
        inbox.feed(chunk)
        while (each := inbox.opening() if len(found) < openings else inbox.message()) is not None:
            found.append(each)
    return found


def cut(data, places):
    edges = [0, *sorted(places), len(data)]
    return [data[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)]


@pytest.mark.parametrize("seed", range(20))
def test_any_chunking_gives_the_same_messages(seed):
    chance = random.Random(seed)
    openings = [opening(TLS), startup(user="ana", database="x" * chance.randrange(50))]
    sizes = [0, 1, 4, 5, LIMIT - 5, LIMIT - 4, LIMIT - 3, 3 * LIMIT]
    sent = [(chance.randbytes(1), chance.randbytes(chance.choice(sizes))) for _ in range(30)]
    data = b"".join([*openings, *(message(*each) for each in sent)])
    expected = [each[4:] for each in openings]
    expected += [(kind, body if len(body) + 4 <= LIMIT else None) for kind, body in sent]

    assert received([data], 2) == expected
    assert received(cut(data, range(len(data))), 2) == expected
    for count in (1, 2, 5, 20, 100, 1000) * 3:
        assert received(cut(data, chance.choices(range(len(data)), k=count)), 2) == expected


def test_every_pair_of_cuts_around_a_skipped_message():
    data = query("a") + message(b"Q", SYNC * 60) + SYNC
    near_an_edge = [*range(16), *range(len(data) - 12, len(data))]
    for first in near_an_edge:
        for second in near_an_edge:
            assert received(cut(data, [first, second]), 0) == [(b"Q", b"a\0"), (b"Q", None), (b"S", b"")]


def test_a_message_over_the_limit_is_reported_at_once_and_never_held():
    chunk, count = bytes(1 << 16), 1000
    inbox = inbox_with(b"Q" + (4 + count * len(chunk)).to_bytes(4))
    assert inbox.message() == (b"Q", None)
    tracemalloc.start()
    try:
        for _ in range(count):
            inbox.feed(chunk)
            assert inbox.message() is None
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    inbox.feed(SYNC)
    assert inbox.message() == (b"S", b"")
    assert peak < count * len(chunk) / 20


@pytest.mark.parametrize("length", [0, 3, 2**30 + 1, 2**32 - 1])
def test_an_impossible_length(length):
    with pytest.raises(SqlError) as raised:
        inbox_with(b"Q" + length.to_bytes(4)).message()
    assert raised.value.sqlstate == "08P01"


@pytest.mark.parametrize("start", [b"GET / HTTP/1.1", bytes(4), (7).to_bytes(4), (MAX_LOGIN_MESSAGE + 1).to_bytes(4)])
def test_an_impossible_opening(start):
    with pytest.raises(SqlError) as raised:
        inbox_with(start).opening()
    assert raised.value.sqlstate == "08P01"


def test_messages_are_small_until_the_limit_is_raised():
    inbox = Inbox()
    inbox.feed(message(b"p", bytes(MAX_LOGIN_MESSAGE)))
    assert inbox.message() == (b"p", None)
