"""A cursor that is declared WITH HOLD outlasts its transaction."""

import asyncio
import tempfile

import pytest

from proxy.errors import SqlError
from proxy.session.held_rows import HeldRows
from proxy.wire.backend import data_row
from tests.server.shop import CLEAR, FIRST_EMAIL, column, failure

IDS = "SELECT id FROM customer ORDER BY id"


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("autocommit", [False, True])
def test_psycopgs(clients_shop, source, binary, autocommit):
    many = "SELECT n::int, repeat('x', 100) FROM generate_series(1, 5000) AS t(n) ORDER BY 1"
    with clients_shop.connect("ana", source, autocommit=autocommit) as ana:
        with ana.cursor("c", withhold=True, binary=binary) as cursor:
            cursor.execute(many)
            ana.commit()
            first = cursor.fetchmany(2)
            ana.rollback()
            assert [n for n, _ in first + cursor.fetchall()] == list(range(1, 5001))
        assert failure(ana, "FETCH c").sqlstate == "34000"


def test_it_goes_on_where_it_was(ana):
    with ana.transaction():
        ana.execute(f"DECLARE c BINARY CURSOR WITH HOLD FOR {IDS}; DECLARE plain CURSOR FOR {IDS}")
        assert ana.pgconn.exec_(b"FETCH c").get_value(0, 0) == b"\0\0\0\1"
    assert ana.pgconn.exec_(b"FETCH ALL c").ntuples == len(column(ana, IDS)) - 1
    assert failure(ana, "FETCH plain").sqlstate == "34000"
    ana.execute("DISCARD ALL")
    assert failure(ana, "FETCH c").sqlstate == "34000"


def test_it_is_read_in_several_parts(ana):
    ana.execute("DECLARE c CURSOR WITH HOLD FOR SELECT n::int FROM generate_series(1, 40000) AS t(n) ORDER BY 1")
    assert column(ana, "FETCH ALL c") == list(range(1, 40001))


def test_its_file_is_bounded_and_holds_no_value(tmp_path, monkeypatch):
    file, row = tmp_path / "held", data_row([CLEAR.encode()])
    monkeypatch.setattr(tempfile, "SpooledTemporaryFile", lambda *_, **__: file.open("w+b"))

    async def fill():
        held = HeldRows(len(row), is_whole=True)
        held.write(row)
        await held.check()
        held.write(row)
        with pytest.raises(SqlError, match="can keep at most"):
            await held.check()
        await held.close()

    asyncio.run(fill())
    assert len(file.read_bytes()) == len(row)
    assert CLEAR.encode() not in file.read_bytes()


def test_it_has_the_rows_as_of_the_commit(ana):
    ana.execute("CREATE TEMP TABLE t AS SELECT 1 AS n")
    ana.execute("BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT n FROM t; COMMIT; DELETE FROM t")
    assert column(ana, "FETCH ALL c") == [1]


def test_it_ends_with_a_transaction_that_does_not_commit(ana):
    ana.execute(f"BEGIN; DECLARE c CURSOR WITH HOLD FOR {IDS}; ROLLBACK")
    assert failure(ana, "FETCH c").sqlstate == "34000"
    ana.execute("BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT name::int FROM customer")
    assert failure(ana, "COMMIT").sqlstate.startswith("22")
    assert failure(ana, "FETCH c").sqlstate == "34000"


def test_its_rows_need_the_purpose_that_they_were_read_for(clients_shop, source):
    with clients_shop.connect("fay", source) as fay:
        fay.execute(f"BEGIN; SET LOCAL govern.purpose = 'fraud-review'; DECLARE c CURSOR WITH HOLD FOR {FIRST_EMAIL}")
        fay.execute("COMMIT")
        assert failure(fay, "FETCH c").sqlstate == "42501"
        fay.execute("SET govern.purpose = 'fraud-review'")
        assert column(fay, "FETCH c") == [CLEAR]
