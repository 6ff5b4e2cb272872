"""A load that is killed leaves all of its rows or none, and the next one works."""

import pytest

from govern.load.columns import BATCH_ROWS
from tests.load.killing import killed

ROWS = BATCH_ROWS + 10
CONTENT = "id\n" + "".join(f"{number}\n" for number in range(ROWS))
MIDWAY = "govern.load.gate:Gate.protect"
TARGETS = "govern.load.targets"


@pytest.mark.parametrize(
    ("source", "place", "call", "after", "lands"),
    [
        ("duckdb", MIDWAY, 2, False, False),
        ("duckdb", f"{TARGETS}.duckdb:DuckDBTarget._insert", 2, True, False),
        ("duckdb", f"{TARGETS}.duckdb:DuckDBTarget._commit", 1, True, True),
        ("postgres", MIDWAY, 2, False, False),
        ("postgres", f"{TARGETS}.postgres:_commit", 1, False, False),
        ("postgres", f"{TARGETS}.postgres:_commit", 1, True, True),
        ("files", MIDWAY, 2, False, False),
        ("files", f"{TARGETS}.files:FilesTarget._publish", 1, False, False),
        ("files", "pathlib:Path.rename", 1, True, True),
    ],
)
def test_all_or_nothing(new_destination, source, place, call, after, lands):
    target = new_destination(source)
    assert killed(target.arguments(CONTENT), place, call, after)
    assert target.rows() == ([{"id": number} for number in range(ROWS)] if lands else None)
    assert target.load("id\n-1\n")["created"] is not lands
    assert len(target.rows()) == 1 + lands * ROWS
    assert not list(target.project.folder.rglob(".govern-draft-*"))


def test_a_draft_whose_writer_lives_is_left_alone(new_destination, files, monkeypatch):
    other = new_destination("files")

    def interleaved(self, batch, numbers):
        monkeypatch.undo()
        other.load("id\n2\n", name="other.csv")
        return batch

    monkeypatch.setattr(MIDWAY.replace(":", "."), interleaved)
    files.load("id\n1\n")
    assert (files.column("id"), other.column("id")) == ([1], [2])
