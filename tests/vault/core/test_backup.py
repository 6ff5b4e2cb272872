"""A restore brings back all that was not shredded, or changes nothing."""

import io
from random import Random

import pytest

from tests.vault.core.people import EMAIL, NAME, PHONE, enrol, find, read, shred, tokenize
from tests.vault.core.sites import FileRoot, Site, backed_up, facts_of, on_both_roots, rows_of, set_back
from vault import backup as backing_up
from vault.backup import Restored, backup, list_shreds, read_shreds
from vault.errors import RootKeyError, VaultError
from vault.tags import Tag

GONE = "<shredded>"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """So that every table spans several lines."""
    monkeypatch.setattr(backing_up, "BATCH_KEYS", 2)


def shreds_of(vault):
    return read_shreds(list_shreds(vault.store))


@on_both_roots
@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_lost_store_comes_back_on_either_database(vault, new_site, target):
    stored, names = enrol(vault, range(7))
    email = tokenize(vault, EMAIL, ["Eva@example.com"], [1])
    shred(vault, 0)
    file = io.BytesIO()
    assert backup(vault, file) == 6
    elsewhere = new_site(target)
    assert elsewhere.restore(file.getvalue()) == Restored(6, 0, 0)
    restored = elsewhere.open()
    assert restored.id == vault.id
    assert read(restored, NAME, stored) == [GONE if name == "Name 0" else name for name in names]
    assert tokenize(restored, EMAIL, ["eva@example.com"], [1]) == email
    with pytest.raises(VaultError, match="cannot change"):
        find(restored, Tag(EMAIL.name), ["x"])
    assert shred(restored, (EMAIL, "eva@example.com")).keys == 1


def test_a_backup_shows_no_digest_token_or_key(vault):
    enrol(vault, range(3))
    saved, rows = backed_up(vault).decode(), rows_of(vault.store)
    cells = [cell for name in ("vault_keys", "vault_holdings") for row in rows[name] for cell in row]
    assert [cell for cell in [*cells, "Name "] if str(cell) in saved] == []


def test_a_backup_is_one_state_of_the_store_though_others_write(site, vault, new_site):
    stored, names = enrol(vault, range(5))
    other, numbers = site.open(), iter(range(100, 200))

    class Busy(io.BytesIO):
        def write(self, line):
            enrol(other, [next(numbers)])
            return super().write(line)

    file = Busy()
    assert backup(vault, file) == 5
    (elsewhere := new_site()).restore(file.getvalue())
    assert len(rows_of(elsewhere.store())["vault_holdings"]) == 5
    assert read(elsewhere.open(), NAME, stored) == names


def test_a_restore_adds_what_is_missing_and_keeps_the_rest(site, vault):
    first, names = enrol(vault, [1])
    early = rows_of(vault.store)
    second, _ = enrol(vault, [2])
    saved = backed_up(vault)
    set_back(vault.store, early)
    third, _ = enrol(vault, [2, 3])  # customer 2 gets a second key and token
    assert site.restore(saved) == Restored(1, 0, 0)
    rows = rows_of(vault.store)
    assert site.restore(saved) == Restored(0, 0, 0)
    assert rows_of(vault.store) == rows
    assert read(vault, NAME, first + second + third) == names + ["Name 2"] * 2 + ["Name 2", "Name 3"] * 2
    assert shred(vault, 2).keys == 2
    assert read(vault, NAME, second + third) == [GONE] * 2 + [GONE, "Name 3"] * 2


def test_a_restore_leaves_out_what_the_store_or_a_list_knows_to_be_shredded(site, vault, new_site):
    stored, _ = enrol(vault, [1, 2])
    shared = tokenize(vault, PHONE, ["555"] * 2, [1, 2])
    saved = backed_up(vault)
    shred(vault, 1)
    lost = new_site()
    assert site.restore(saved) == Restored(0, 1, 0)
    assert lost.restore(saved, shreds_of(vault)) == Restored(1, 1, 0)
    assert lost.restore(saved) == Restored(0, 1, 0)
    for each in (vault, lost.open()):
        assert read(each, NAME, stored) + read(each, PHONE, shared) == [GONE, "Name 2"] * 2 + ["555"] * 2
        assert len(rows_of(each.store)["vault_holdings"]) == 2


@pytest.mark.parametrize("told_by", ["backup", "list"])
def test_a_store_that_was_set_back_is_shredded_again(site, vault, told_by):
    stored, names = enrol(vault, [1, 2])
    early = rows_of(vault.store)
    shred(vault, 1)
    told = (backed_up(vault), ()) if told_by == "backup" else (None, shreds_of(vault))
    set_back(vault.store, early)
    assert read(vault, NAME, stored) == names
    assert site.restore(*told) == Restored(0, 0, 1)
    assert read(vault, NAME, stored) == [GONE, "Name 2"] * 2
    assert facts_of(vault.store)["unpurged"] == ""


def test_an_unused_vault_gives_way_even_under_a_running_process(vault, new_site):
    stored, names = enrol(vault, [1])
    running = (elsewhere := new_site()).open()
    assert find(running, NAME, ["Name 1"]) == [None]
    elsewhere.restore(backed_up(vault))
    assert read(running, NAME, stored) == names
    assert enrol(running, [1])[0][0] == stored[0]


def test_another_vault_root_key_or_normalization_is_refused(site, vault, new_site, tmp_path):
    enrol(vault, [1])
    enrol(other := new_site().open(), [1])
    enrol(stranger := Site(new_site().place, FileRoot(tmp_path / "other.key")).open(), [1])
    (twin := new_site()).restore(backed_up(vault))
    tokenize(twin.open(), Tag(EMAIL.name), ["a"])
    tokenize(vault, EMAIL, ["a"])
    before = rows_of(vault.store)
    for source, cause in ((other, "another vault"), (stranger, "another root key"), (twin.open(), "normalize")):
        with pytest.raises(VaultError, match=cause):
            site.restore(backed_up(source), [before["vault_keys"][0][0]])
        assert rows_of(vault.store) == before


@on_both_roots
def test_a_damaged_or_cut_backup_changes_nothing(vault, new_site):
    stored, names = enrol(vault, range(3))
    saved, random = backed_up(vault), Random(1)
    lines = saved.splitlines(keepends=True)
    broken = [b"", b"\xff" * 2000, lines[0][:22], lines[0][:22] + b"\xff\n", saved.decode().encode("utf-16")]
    broken += [saved[: random.randrange(len(saved) - 3)] for _ in range(5)]
    for at, line in enumerate(lines):
        head, tail, place = b"".join(lines[:at]), b"".join(lines[at + 1 :]), random.randrange(len(line) - 5)
        changed = line[:place] + (b"B" if line[place] == ord("A") else b"A") + line[place + 1 :]
        broken += [head, head + tail, head + changed + tail]
    broken += [b"".join([*lines[:2], lines[3], lines[2], *lines[4:]]), b"".join(lines[:3] + lines[2:])]
    elsewhere = new_site()
    store, provider = elsewhere.store(), elsewhere.root.provider()
    before = rows_of(store)
    for content in broken:
        with pytest.raises(VaultError, match=r"not a backup|cannot be opened|is damaged|cut short"):
            backing_up.restore(store, provider, io.BytesIO(content), [5])
        assert rows_of(store) == before
    elsewhere.restore(saved.replace(b"\n", b"\r\n"))
    assert read(elsewhere.open(), NAME, stored) == names


def test_backups_joined_in_one_file_are_refused_and_not_half_read(vault, new_site):
    first = backed_up(vault)
    enrol(vault, [1])
    with pytest.raises(VaultError, match="goes on after its end"):
        new_site().restore(first + backed_up(vault))
    assert new_site().restore(first + b"\r\n\n") == Restored(0, 0, 0)


def test_a_restore_never_makes_a_root_key(vault, new_site, root):
    saved = backed_up(vault)
    root.path.unlink()
    with pytest.raises(RootKeyError, match="is missing"):
        new_site().restore(saved)
    assert not root.path.exists()


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "not a list"),
        (["00000000000000ff", "end"], "not a list"),
        (["govern-vault-shreds-1"], "cut short"),
        (["govern-vault-shreds-1", "00000000000000ff"], "cut short"),
        (["govern-vault-shreds-1", "", "ff", "end"], "line 3"),
        (["govern-vault-shreds-1", "f" * 16, "end"], "line 2"),
        (["govern-vault-shreds-1", "eva@example.com", "end"], "line 2"),
    ],
)
def test_a_faulty_list_of_shreds_is_refused(lines, cause):
    with pytest.raises(VaultError, match=cause) as raised:
        read_shreds(lines)
    assert "eva" not in str(raised.value)


def test_a_list_of_shreds_may_have_blank_lines_spaces_and_capitals():
    assert read_shreds(["", "govern-vault-shreds-1\r", " 00000000000000FF ", "", "END", ""]) == [255]
