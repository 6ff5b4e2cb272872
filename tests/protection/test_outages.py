"""While the root key is out of reach, calls fail and say so, and afterwards all is as it was."""

from contextlib import contextmanager

import psycopg
import pytest

from govern.arrow import GovernError, open_vault
from govern.load.columns import BATCH_ROWS
from govern.load.gate import Gate
from tests.protection.calling import Client
from tests.protection.estate import PEOPLE, Estate, guests, new_table, tuples
from tests.vault.transit_server import running_transit

EVA = "SELECT detokenize(last_name) FROM cold.people WHERE email = tokenize('eva@example.com', 'pii.email')"
# Only the last rows need a key, so that the failure comes once others have gone out.
LATE = """SELECT detokenize(last_name), repeat('x', 100) FROM cold.people, generate_series(1, 20000) AS g(n)
          ORDER BY last_name IS NOT NULL"""


@pytest.fixture(scope="module")
def transit(tmp_path_factory):
    with running_transit(tmp_path_factory.mktemp("transit")) as server:
        yield server


@pytest.fixture(scope="module", params=["file", "transit"])
def fragile(request, tmp_path_factory, postgres18):
    """A running project, and a context in which its root key cannot be used."""
    folder = tmp_path_factory.mktemp("fragile")
    transit = request.getfixturevalue("transit") if request.param == "transit" else None
    estate = Estate(folder, postgres18, **({"root_key": transit.settings(transit.new_key())} if transit else {}))
    for source in ("postgres", "duckdb"):
        estate.load(source, "cold.people", PEOPLE)

    @contextmanager
    def outage():
        people, key = guests(1), folder / ".govern" / "keys" / "root.key"
        estate.load("files", new_table("guests"), people)
        estate.do("vault", "shred", f"id.customer={people['customer_id'][0]}")  # so that the server forgets its keys
        transit.seal() if transit else key.rename(key.with_name("away"))
        try:
            yield
        finally:
            transit.unseal() if transit else key.with_name("away").rename(key)

    with estate.serving("fay"):
        yield estate, outage, "sealed" if transit else "root.key"


@pytest.mark.parametrize("source", ["postgres", "duckdb"])
def test_a_connection_outlives_an_outage(fragile, source):
    estate, outage, cause = fragile
    with estate.connect("fay", source) as fay:
        fay.execute("BEGIN; DECLARE c CURSOR FOR SELECT detokenize(email) FROM cold.people ORDER BY customer_id")
        assert fay.execute("FETCH 1 c").fetchall() == [("eva@example.com",)]
        with outage():
            for sql in ("FETCH 1 c", EVA, LATE):
                with pytest.raises(psycopg.errors.IoError, match="the vault cannot be used") as caught:
                    fay.execute(sql)
                assert cause not in str(caught.value)
                fay.rollback()
                assert fay.execute("SELECT count(email) FROM cold.people").fetchall() == [(3,)]
        assert fay.execute(EVA).fetchall() == [("Quandt",)]
    assert cause in estate.log.read_text()


def test_the_apis_say_that_the_vault_is_out(fragile):
    estate, outage, cause = fragile
    client, batch = Client.of(estate, "fay"), {"tag": "pii.email", "values": ["eva@example.com"]}
    before = client.ask("tokenize", **batch)
    with outage():
        assert client.problem("tokenize", **batch) == (503, "the vault cannot be used; the cause is in Govern's log")
        with pytest.raises(GovernError, match=cause), open_vault(estate.folder, "fay") as vault:
            vault.tokenize(["eva@example.com"], "pii.email")
    assert client.ask("tokenize", **batch) == before


@pytest.mark.parametrize("fragile", ["transit"], indirect=True)
def test_a_load_during_which_vault_is_sealed_leaves_nothing(fragile, transit, monkeypatch):
    estate, table, people = fragile[0], new_table("guests"), guests(3)
    rows, protect = people.take([0, 1] * (BATCH_ROWS // 2) + [2]), Gate.protect

    def then_seal(*given):
        monkeypatch.undo()
        batch = protect(*given)
        transit.seal()
        return batch

    monkeypatch.setattr(Gate, "protect", then_seal)
    try:
        code, _, errors = estate.attempt("load", f"postgres.{table}", estate.file(rows))
    finally:
        transit.unseal()
    assert (code, "sealed" in errors) == (1, True), errors
    assert estate.directly("postgres", f"SELECT to_regclass('{table}')") == [(None,)]
    estate.load("postgres", table, people)
    sql = f"SELECT customer_id, detokenize(email), detokenize(last_name) FROM {table} ORDER BY 1"
    assert estate.rows("fay", "postgres", sql) == tuples(people)
