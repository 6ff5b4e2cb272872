import tempfile

import pyarrow as pa

from proxy.engines.duckdb.spool import Spool
from proxy.engines.encoding.rows import Rows


def test_its_file_holds_no_value_and_gives_each_batch_back(tmp_path, monkeypatch):
    file, spooled = tmp_path / "spool", [b"ada@example.org", b"bob@example.org", b"eve@example.org"]
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: file.open("w+b", buffering=0))
    spool = Spool()

    def add(message):
        assert spool.add(lambda: Rows(pa.array([message], pa.large_binary()), False))

    add(spooled[0])
    add(spooled[1])
    taken = [spool.take()]
    add(spooled[2])
    taken += [spool.take(), spool.take()]
    spool.close()
    assert [rows.messages[0].as_py() for rows in taken] == spooled
    assert file.stat().st_size == spool.size
    assert b"example" not in file.read_bytes()
