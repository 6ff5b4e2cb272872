"""Two bells on one path stand for two processes."""

import pytest

from govern.state import bells
from govern.state.bells import FileBell


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lineage.bell"


def test_a_ring_is_heard_at_once_and_until_the_next_listen(path):
    listener = FileBell(path)
    mark = listener.listen()
    assert not listener.has_rung(mark)
    FileBell(path).ring()
    assert listener.has_rung(mark)
    assert listener.has_rung(mark)
    assert not listener.has_rung(listener.listen())


def test_a_new_listener_rings_nothing(path):
    listener = FileBell(path)
    mark = listener.listen()
    assert FileBell(path).listen() == mark
    assert not listener.has_rung(mark)


@pytest.mark.parametrize("lose", ["file", "folder"])
def test_a_lost_file_counts_as_a_ring(path, monkeypatch, lose):
    monkeypatch.setattr(bells, "_REMAP_SECONDS", 0)
    listener = FileBell(path)
    mark = listener.listen()
    path.unlink()
    if lose == "folder":
        path.parent.rmdir()
    assert listener.has_rung(mark)


def test_an_empty_file_will_do(path):
    path.touch()
    listener = FileBell(path)
    mark = listener.listen()
    FileBell(path).ring()
    assert listener.has_rung(mark)
