"""Every release must open the files in format_1/, so never make them again. Their root key protects nothing else."""

import json
import shutil
from pathlib import Path

import pyarrow as pa

from tests.vault.core.people import CUSTOMER, find, shred
from vault.backup import Restored, read_shreds
from vault.tags import Tag
from vault.values import spell

FROZEN = Path(__file__).with_name("format_1")


def test_the_first_format_still_opens(site):
    site.root.path.parent.mkdir()
    shutil.copy(FROZEN / "root-key.txt", site.root.path)
    shreds = read_shreds((FROZEN / "shreds.txt").read_text().splitlines())
    assert site.restore((FROZEN / "backup.txt").read_bytes(), shreds) == Restored(2, 1, 0)
    vault, rows = site.open(), list(map(json.loads, (FROZEN / "values.jsonl").read_text().splitlines()))
    assert len(rows) == 23
    for row in rows:
        tag, item = Tag(row["tag"], normalize=frozenset(row["normalize"])), row["item"]
        revealed = vault.reveal([row["token"], row["ciphertext"]], tag.name)
        assert (revealed.items, revealed.statuses) == ([item] * 2, ["ok" if item else "shredded"] * 2)
        assert find(vault, tag, [row["found_by"]]) == [item and row["token"]]
        if item:  # a value that is spelled another way would get a second token
            spelled = spell(revealed.values)
            assert f"{spelled.type_name}|{spelled.texts[0]}" == item
            subjects = [(CUSTOMER, pa.array([row["customer"]] * 2))]
            assert vault.tokenize(revealed.values, tag, subjects).to_pylist() == [row["token"]] * 2
    assert shred(vault, 1, 2).keys == 2
    assert {vault.reveal([row["token"]], row["tag"]).statuses[0] for row in rows} == {"shredded"}
