"""Bytes that are not the protocol cost their sender a statement or the connection, and nobody else anything."""

import random
import socket

import pytest

from tests.server.raw import (
    CANCEL,
    SYNC,
    TLS,
    VERSION_3,
    Client,
    bind,
    close_statement,
    describe_statement,
    execute,
    kinds,
    message,
    opening,
    parse,
    query,
    rows,
    run,
    sqlstates,
    startup,
)
from tests.server.shop import FIRST_EMAIL, MASKED, column

LOGIN = startup(user="ana", database="postgres")
OPENINGS = {
    "HTTP": (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
    "no length": (bytes(8), "08P01"),
    "too long": ((1 << 20).to_bytes(4), "08P01"),
    "no end": (opening(VERSION_3, b"user\0ana"), "08P01"),
    "not UTF-8": (opening(VERSION_3, b"user\0\xff\0\0"), "22021"),
    "half a key": (opening(CANCEL, bytes(4)), "08P01"),
    "another mechanism": (LOGIN + message(b"p", b"PLAIN\0" + bytes(4)), "0A000"),
    "no SCRAM message": (LOGIN + message(b"p", b"SCRAM-SHA-256\0\xff\xff\xff\xff"), "08P01"),
    "a huge SCRAM message": (LOGIN + b"p" + (1 << 20).to_bytes(4), "08P01"),
}
BODIES = {
    "a query with no end": (message(b"Q", b"SELECT 1"), "08P01"),
    "a query with two ends": (message(b"Q", b"SELECT 1\0; SELECT 2\0"), "08P01"),
    "a query that is not UTF-8": (message(b"Q", b"SELECT '\xff'\0"), "22021"),
    "a short parse": (message(b"P", b"\0SELECT 1\0\0\2") + SYNC, "08P01"),
    "a short bind": (parse("SELECT 1") + message(b"B", b"\0\0\0\0\0\1\0\0\0\7") + SYNC, "08P01"),
    "an unknown format": (run("SELECT 1", results=[7]) + SYNC, "08P01"),
    "an unknown target": (message(b"D", b"X\0") + SYNC, "08P01"),
    "an empty execute": (message(b"E") + SYNC, "08P01"),
    "a parameter that is not UTF-8": (run("SELECT CAST($1 AS text)", values=[b"\xff"]) + SYNC, "22021"),
    "a long integer": (parse("SELECT $1", "", [23]) + bind("", "", [bytes(5)], [1]) + execute() + SYNC, "22P03"),
}
FRAMES = {"an unknown type": message(b"?"), "too short": b"Q" + bytes(4), "too long": b"Q\xff\xff\xff\xff"}


@pytest.fixture(autouse=True)
def bystander(shop):
    with shop.connect("fay", "postgres") as fay:
        yield
        assert column(fay, FIRST_EMAIL) == [MASKED]


@pytest.mark.parametrize(("data", "sqlstate"), OPENINGS.values(), ids=OPENINGS)
def test_a_bad_opening_ends_the_connection(shop, data, sqlstate):
    with Client(shop.port) as client:
        assert sqlstates(client.ask(data)) == [sqlstate]
        assert client.receive() is None


def test_encryption_is_declined_only_once(shop):
    with Client(shop.port) as client:
        client.send(opening(TLS) * 2)
        assert client.take(1) == b"N"
        assert kinds(client.until("Z")) == "E"


@pytest.mark.parametrize(("data", "sqlstate"), BODIES.values(), ids=BODIES)
def test_a_bad_body_fails_one_statement(client, data, sqlstate):
    assert sqlstates(client.ask(data)) == [sqlstate]
    assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


@pytest.mark.parametrize("data", FRAMES.values(), ids=FRAMES)
def test_a_bad_frame_ends_the_connection(client, data):
    ((kind, error),) = client.ask(data)
    assert (kind, error["S"], error["C"]) == ("E", "FATAL", "08P01")


def test_a_connection_that_ends_inside_a_message(client):
    client.send(query(FIRST_EMAIL)[:-3])
    client.socket.shutdown(socket.SHUT_WR)
    assert rows(client.until("Z")) == []


def test_messages_that_come_byte_by_byte(client):
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in run(FIRST_EMAIL) + SYNC:
        client.send(bytes([byte]))
        client.has_answer(0.001)  # keeps the bytes from arriving together
    assert kinds(client.until("Z")) == "12TDCZ"


def test_damaged_messages_never_give_an_internal_error(client):
    chance, seen = random.Random(7), set()
    intact = [
        parse("SELECT email, $2 FROM customer WHERE id = $1", "s", [23, 25]),
        describe_statement("s"),
        bind("s", "p", [(1).to_bytes(4), b"text"], [1, 0], [0, 1]),
        execute("p", 1),
    ]
    for _ in range(300):
        messages = list(map(bytearray, intact))
        damaged = chance.choice(messages)
        damaged[chance.randrange(5, len(damaged))] = chance.choice([0, 1, 0xFF, chance.randrange(128)])
        answers = client.ask(close_statement("s"), *messages, SYNC)
        assert answers[-1] == ("Z", "I"), messages
        # PostgreSQL's own answer to a type id that it does not know is XX000 too, so Govern's is told by its words.
        assert "Govern failed" not in repr(answers), messages
        seen.update(sqlstates(answers))
    assert seen >= {"08P01", "22021", "42601"}
