"""Several processes and threads on one vault."""

from concurrent.futures import ThreadPoolExecutor

from tests.vault.core.people import CARD, NAME, PHONE, encrypt, enrol, find, read, shred, tokenize
from tests.vault.core.processes import other_process
from tests.vault.core.sites import on_both_roots, rows_of
from vault.store.tables import Tables


@on_both_roots
def test_two_processes_make_one_vault_one_token_and_one_key(site):
    with other_process(site) as first, other_process(site) as second:
        for start, tag in zip(range(0, 400, 100), (NAME, CARD) * 2, strict=True):
            owners = list(range(start, start + 100))
            values = [f"value {number}" for number in owners]
            first.start(tokenize, tag, values, owners)
            second.start(tokenize, tag, values[::-1], owners[::-1])
            tokens = first.result()
            assert tokens == second.result()[::-1]
            assert read(site.open(), tag, tokens) == values
    rows = rows_of(site.store())
    assert len(rows["vault_keys"]) == len(rows["vault_holdings"]) == 400


def test_a_value_stored_by_another_between_the_lookup_and_the_lock_keeps_its_token(site, vault, monkeypatch):
    other, writing, theirs = site.open(), vault.store.writing, []

    def overtaken():
        theirs.extend(tokenize(other, NAME, ["Eva", "Ana"], [1, 9]))
        return writing()

    monkeypatch.setattr(vault.store, "writing", overtaken)
    assert tokenize(vault, NAME, ["Eva", "Ana"], [1, 2]) == theirs
    shred(other, 9)
    assert read(other, NAME, theirs) == ["Eva", "Ana"]


def test_a_running_process_stops_answering_after_a_shred(site, vault):
    with other_process(site) as other:
        stored, names = other.call(enrol, [1, 2])
        assert other.call(read, NAME, stored) == names
        shred(vault, 1)
        assert other.call(read, NAME, stored) == ["<shredded>", "Name 2"] * 2
        assert other.call(find, NAME, ["Name 1"]) == [None]
        again, names = other.call(enrol, [1])
    assert again[0] != stored[0]
    assert read(vault, NAME, again) == names


def test_a_shared_value_is_read_though_a_holder_is_shredded_midway(site, vault, monkeypatch):
    tokens = tokenize(vault, PHONE, ["555"] * 2, [1, 2])[:1]
    holders = {row[0]: row[-1] for row in rows_of(vault.store)["vault_holdings"]}
    sealed_values, reader = Tables.sealed_values, site.open()

    def overtaken(tables, asked):
        monkeypatch.undo()
        [sealed] = sealed_values(tables, asked)
        with vault.store.writing() as others:
            assert others.destroy([key_id for key_id, held in holders.items() if held == sealed]) == 1
        return [sealed]

    monkeypatch.setattr(Tables, "sealed_values", overtaken)
    assert read(reader, PHONE, tokens) == ["555"]
    assert len(rows_of(vault.store)["vault_keys"]) == 1


def test_threads_write_and_read_while_others_are_shredded(vault):
    doomed, _ = enrol(vault, range(100, 103))

    def work(thread):
        made = []
        for number in range(8):
            stored = tokenize(vault, NAME, [f"{number}"], [thread]) + encrypt(vault, NAME, [f"{number}"], [number])
            assert read(vault, NAME, stored) == [f"{number}"] * 2
            made.append(stored[0])
        return made

    with ThreadPoolExecutor(3) as pool:
        results = pool.map(work, range(3))
        for customer in range(100, 103):
            shred(vault, customer)
        first, *others = results
    assert others == [first, first]
    assert read(vault, NAME, doomed) == ["<shredded>"] * 6
