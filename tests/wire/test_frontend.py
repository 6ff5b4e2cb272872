"""A client's messages, read and written, against an encoder that shares no code with the proxy."""

import random

import pytest

from proxy.errors import SqlError
from proxy.wire import frontend
from proxy.wire.framing import Reader
from tests.server import raw

VALUES = [b"1", None, b"", b"\0\xff"]
BIG_TYPE = 2**32 - 1
READINGS = {
    "query": (frontend.read_query, raw.query("SELECT 'é'"), "SELECT 'é'"),
    "parse": (frontend.read_parse, raw.parse("SELECT $1", "s", [0, BIG_TYPE]), ("s", "SELECT $1", (0, BIG_TYPE))),
    "bind": (frontend.read_bind, raw.bind("s", "p", VALUES, [1], [0, 1]), ("p", "s", (1,), VALUES, (0, 1))),
    "describe": (frontend.read_target, raw.describe_portal("p"), (True, "p")),
    "close": (frontend.read_target, raw.close_statement(), (False, "")),
    "execute": (frontend.read_execute, raw.execute("p", 7), ("p", 7)),
    "a negative limit": (frontend.read_execute, raw.execute("", -1), ("", 0)),
}
each_message = pytest.mark.parametrize(("read", "message", "expected"), READINGS.values(), ids=READINGS)


def failure(read, body):
    try:
        read(body)
    except SqlError as error:
        return error.sqlstate
    return None


@each_message
def test_reading(read, message, expected):
    assert read(message[5:]) == expected


@each_message
def test_a_body_that_is_too_short_or_too_long(read, message, expected):
    body = message[5:]
    assert {failure(read, body[:size]) for size in range(len(body))} == {"08P01"}
    assert failure(read, body + b"\0") == "08P01"


@each_message
def test_damage_gives_no_other_kind_of_error(read, message, expected):
    chance, outcomes = random.Random(1), set()
    for _ in range(1000):
        body = bytearray(message[5:])
        for _ in range(chance.randint(1, 3)):
            body[chance.randrange(len(body))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF, chance.randrange(256)])
        outcomes.add(failure(read, bytes(body)))
    assert {"08P01"} <= outcomes <= {None, "08P01", "22021"}


def test_the_most_parameters_that_a_count_can_hold():
    assert frontend.read_bind(raw.bind(values=[None] * 65535)[5:]).parameters == [None] * 65535


def test_values_out_of_range():
    assert failure(frontend.read_bind, raw.bind(formats=[2])[5:]) == "08P01"
    assert failure(frontend.read_bind, raw.bind(results=[-1])[5:]) == "08P01"
    assert failure(frontend.read_bind, raw.bind(values=[None])[5:].replace(b"\xff\0", b"\xfe\0")) == "08P01"
    assert failure(frontend.read_target, b"Xname\0") == "08P01"


def test_bad_utf8_is_not_quoted():
    with pytest.raises(SqlError) as raised:
        frontend.read_query(b"SELECT 'private\xff'\0")
    assert raised.value.sqlstate == "22021"
    assert "private" not in raised.value.message


def test_startup():
    parameters = {"user": "zoë", "options": ""}
    assert frontend.startup(parameters) == raw.startup(**parameters)
    assert frontend.read_startup(Reader(raw.startup(**parameters)[8:])) == parameters


def test_writing():
    assert frontend.query("SELECT 'é'") == raw.query("SELECT 'é'")
    assert frontend.parse(b"s", "SELECT $1", [BIG_TYPE]) == raw.parse("SELECT $1", "s", [BIG_TYPE])
    assert frontend.bind(b"p", b"s", [1], VALUES, [0, 1]) == raw.bind("s", "p", VALUES, [1], [0, 1])
    assert frontend.describe(b"P", b"p") == raw.describe_portal("p")
    assert frontend.close(b"S", b"s") == raw.close_statement("s")
    assert frontend.execute(b"p", 7) == raw.execute("p", 7)


def test_a_nul_cannot_end_a_statement_early():
    assert frontend.read_query(frontend.query("SELECT 'a\0' WHERE false")[5:]).endswith("WHERE false")
