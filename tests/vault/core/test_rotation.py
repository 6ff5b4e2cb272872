"""A rotation loses nothing wherever it is killed, and leaves every older copy of the store useless."""

import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from tests.vault.core.people import NAME, enrol, read, shred
from tests.vault.core.processes import other_process, rotate_until_killed
from tests.vault.core.sites import FileRoot, Site, backed_up, facts_of, on_both_roots, on_transit, rows_of, set_back
from vault import rotation
from vault.errors import RootKeyError
from vault.providers.successor import Successor
from vault.rotation import Rotated, rotate
from vault.store.tables import Tables
from vault.vault import Vault

# The first `add` notes the index key, and each later one holds a batch that is not yet committed.
KILLS = [("rotate", 1), ("add", 1), ("add", 2), ("wrap", 3), ("add", 4), ("retire", 1)]


def versions(store):
    wrapped = [facts_of(store)["index_key"], *(row[-1] for row in rows_of(store)["vault_keys"])]
    return {each.rpartition(":")[0] for each in wrapped}


@on_both_roots
def test_a_rotation_rewraps_every_key_and_changes_nothing_else(site, vault, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_KEYS", 10)
    stored, names = enrol(vault, range(25))
    holdings, batches = rows_of(vault.store)["vault_holdings"], []
    assert rotate(site.open(), batches.append) == Rotated(2, 25)
    assert batches == [10, 10, 5]
    assert versions(vault.store) in ({"file:v2"}, {"vault:v2"})
    assert rows_of(vault.store)["vault_holdings"] == holdings
    assert read(vault, NAME, stored) == read(site.open(), NAME, stored) == names
    assert enrol(site.open(), range(25))[0][:25] == stored[:25]


@on_both_roots
def test_killed_rotations_beside_a_writer_lose_nothing(site, vault):
    stored, names = enrol(vault, range(30))
    stop, made = Event(), []

    def write():
        for number in count(100):
            made.append(enrol(vault, [number]))
            if stop.wait(0.02):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            for step, calls in KILLS:
                with other_process(site) as other:
                    with pytest.raises(EOFError):
                        other.call(rotate_until_killed, step, calls)
                    other.process.join()
                    assert other.process.exitcode == -signal.SIGKILL
                assert bool(facts_of(vault.store).get("rotating")) == ((step, calls) not in KILLS[:2])
                fresh = site.open()
                assert read(fresh, NAME, stored) == names, step
                so_far = list(made)
                assert read(fresh, NAME, [each[0][1] for each in so_far]) == [each[1][1] for each in so_far], step
            done = rotate(site.open())
        finally:
            stop.set()
        writer.result()
    assert done.version == len(KILLS) + 2
    assert versions(vault.store) in ({f"file:v{done.version}"}, {f"vault:v{done.version}"})
    assert not facts_of(vault.store)["rotating"]
    for more, theirs in made:
        stored, names = stored + more, names + theirs
    assert read(site.open(), NAME, stored) == names


@on_both_roots
def test_writes_shreds_and_another_rotation_between_its_batches_all_count(site, vault, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_KEYS", 10)
    stored, names = enrol(vault, range(25))
    meanwhile = [lambda: shred(vault, 24), lambda: rotate(vault)]

    def between(_):
        more, theirs = enrol(vault, [100 + len(stored)])
        stored.extend(more)
        names.extend(theirs)
        if meanwhile:
            meanwhile.pop(0)()

    assert rotate(site.open(), between).version == 2
    assert read(site.open(), NAME, stored) == ["<shredded>" if name == "Name 24" else name for name in names]
    assert versions(vault.store) in ({"file:v3"}, {"vault:v3"})


@on_both_roots
def test_a_reader_survives_a_rotation_that_ends_between_its_fetch_and_its_unwrap(site, vault, monkeypatch):
    stored, names = enrol(vault, [1])
    wrapped_keys = Tables.wrapped_keys

    def overtaken(tables, key_ids):
        monkeypatch.undo()
        old = wrapped_keys(tables, key_ids)
        rotate(vault)
        return old

    monkeypatch.setattr(Tables, "wrapped_keys", overtaken)
    assert read(site.open(), NAME, stored) == names
    assert versions(vault.store) in ({"file:v2"}, {"vault:v2"})


@on_both_roots
def test_older_backups_and_copies_give_up_a_shredded_key_only_until_the_rotation(site, vault, new_site):
    stored, names = enrol(vault, [1, 2])
    saved, rows, copy = backed_up(vault), rows_of(vault.store), new_site()
    set_back(copy.store(), rows)
    shred(vault, 1)
    assert read(copy.open(), NAME, stored) == names
    rotate(vault)
    with pytest.raises(RootKeyError, match=r"backup cannot be opened.*retired"):
        new_site().restore(saved)
    with pytest.raises(RootKeyError, match="retired"):
        read(copy.open(), NAME, stored)
    for *_, wrapped in rows["vault_keys"]:
        with pytest.raises(RootKeyError, match="retired"):
            vault.provider.unwrap([wrapped])
    (later := new_site()).restore(backed_up(vault))
    assert read(later.open(), NAME, stored) == ["<shredded>", "Name 2"] * 2


def test_another_stores_root_key_is_neither_rotated_nor_used(site, vault, tmp_path):
    enrol(vault, [1])
    wrong = FileRoot(tmp_path / "other" / "root.key")
    wrong.provider().prepare()
    key, rows = wrong.path.read_bytes(), rows_of(vault.store)
    with pytest.raises(RootKeyError, match="another root key"):
        rotate(Site(site.place, wrong).open())
    site.root.path.write_bytes(key)  # under a process that has the index key in memory
    with pytest.raises(RootKeyError, match="another root key"):
        enrol(vault, [2])
    assert (wrong.path.read_bytes(), rows_of(vault.store)) == (key, rows)


@on_transit
def test_moving_from_the_key_file_to_transit(site, new_site, tmp_path):
    file = FileRoot(tmp_path / "old" / "root.key")
    stored, names = enrol(Site(site.place, file).open(), [1, 2])
    moving = Vault(site.store(), Successor(site.root.provider(), file.provider()))
    more, theirs = enrol(moving, [2, 3])
    assert more[0] == stored[1]
    assert versions(moving.store) == {"file:v1", "vault:v1"}
    assert read(moving, NAME, stored + more) == names + theirs
    assert rotate(moving).keys == 3
    assert not file.path.exists()
    assert versions(moving.store) == {"vault:v2"}
    (elsewhere := new_site()).restore(backed_up(moving))
    assert read(site.open(), NAME, stored + more) == read(elsewhere.open(), NAME, stored + more) == names + theirs
