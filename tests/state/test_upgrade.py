"""A state from an earlier release is brought up to date, and keeps what it held."""

from sqlalchemy import inspect

from govern.state import migrations, open_database, open_state
from govern.state.files import make_private_folder
from govern.state.store import State


def test_schema_1_gains_api_keys_and_clear_types(config, monkeypatch):
    make_private_folder(folder := config.folder / ".govern")
    with monkeypatch.context() as earlier, State(open_database(config, "state.db"), folder) as old:
        earlier.setattr(migrations, "VERSION", 1)
        migrations.migrate(old.database)
        old.set_verifier("ana", "one")
        key = old.key("hash")
        with old.database.reading() as connection:
            assert not inspect(connection).has_table("api_keys")

    with open_state(config) as state:
        assert (state.verifier("ana"), state.key("hash"), state.vault_id()) == ("one", key, None)
        issued, secret = state.api_keys.issue("ana", ["tokenize"], 2**33)
        assert state.api_keys.find(secret) == issued
        state.set_clear_types("shop.main.People", {"born": "date32"})
        assert (state.clear_types("shop.main.people"), state.clear_types("shop.main.t")) == ({"born": "date32"}, {})
