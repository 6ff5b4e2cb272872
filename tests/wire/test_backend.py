"""A server's messages, against a decoder that shares no code with the proxy."""

import pytest

from proxy.errors import SqlError
from proxy.wire import backend
from proxy.wire.backend import Field
from proxy.wire.results import Collector
from tests.server.raw import decoded as decoded_body

FIELDS = [Field("größe", 23, 4), Field("name", 1043, -1, 24)]


def decoded(message):
    assert int.from_bytes(message[1:5]) == len(message) - 1
    return decoded_body(chr(message[0]), message[5:])


def test_plain_messages():
    assert decoded(backend.data_row([b"1", None, b""])) == ("D", [b"1", None, b""])
    assert decoded(backend.command_complete("SELECT 2")) == ("C", "SELECT 2")
    assert decoded(backend.parameter_status("TimeZone", "UTC")) == ("S", ("TimeZone", "UTC"))
    assert decoded(backend.parameter_description([23, 2**32 - 1])) == ("t", [23, 2**32 - 1])
    assert decoded(backend.authentication(11, b"r=x")) == ("R", (11, b"r=x"))


@pytest.mark.parametrize(("asked", "each"), [([], [0, 0]), ([1], [1, 1]), ([1, 0], [1, 0])])
def test_formats_of_a_description(asked, each):
    assert decoded(backend.row_description(FIELDS, asked)) == ("T", [("größe", 23, each[0]), ("name", 1043, each[1])])


def test_too_many_formats():
    with pytest.raises(SqlError) as raised:
        backend.row_description(FIELDS, [0, 0, 0])
    assert raised.value.sqlstate == "08P01"


def test_an_error_counts_its_position_from_one():
    error = SqlError("42601", "wrong", hint="mend it", detail="here", offset=0)
    fields = {"S": "FATAL", "V": "FATAL", "C": "42601", "M": "wrong", "H": "mend it", "D": "here", "P": "1"}
    assert decoded(backend.error_response(error, "FATAL")) == ("E", fields)
    assert vars(backend.read_error(backend.error_response(error)[5:])) == vars(error)


def test_an_errors_text_cannot_add_fields():
    _, fields = decoded(backend.error_response(SqlError("22P02", "bad\0C00000\ud800")))
    assert fields["C"] == "22P02"
    assert set(fields) == set("SVCM")


def test_an_engines_context_is_dropped():
    error = backend.read_error(b"SERROR\0C22012\0Mdivision by zero\0Wprivate body\0qprivate query\0tprivate\0\0")
    assert (error.sqlstate, error.message) == ("22012", "division by zero")
    assert b"private" not in backend.error_response(error)


def test_a_collector_keeps_the_last_result():
    collector = Collector()
    collector.write(backend.row_description([Field("old")]) + backend.data_row([b"old"]))
    collector.write(memoryview(backend.row_description(FIELDS) + backend.data_row([b"1", None])))
    collector.write(backend.data_row([b"2", b""]))
    assert (collector.fields, collector.rows) == (FIELDS, [[b"1", None], [b"2", b""]])
