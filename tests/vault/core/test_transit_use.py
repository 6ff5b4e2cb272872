"""How often the vault calls Transit, and what happens when Vault is sealed."""

from dataclasses import replace

import pytest

from tests.vault.core.people import NAME, encrypt, enrol, read, shred, tokenize
from tests.vault.core.sites import Site, backed_up, on_transit, rows_of
from tests.vault.providers.relay import running_relay
from vault import keyring, rotation
from vault.errors import RootKeyError
from vault.rotation import rotate

pytestmark = on_transit
SEALED = "is sealed; unseal it"


@pytest.fixture
def relay(transit_server):
    with running_relay(transit_server.url) as relay:
        yield relay


@pytest.fixture
def relayed(site, relay):
    return Site(site.place, replace(site.root, url=relay.url))


@pytest.fixture
def sealed_at(relay, transit_server):
    """Runs the action, and seals Vault just before its `count`th request to encrypt or decrypt."""

    def sealed_at(count, action):
        requests = []

        def answer(request):
            if "crypt/" in request.path:
                requests.append(request)
                if len(requests) == count:
                    transit_server.seal()
            return relay.forward(request)

        relay.answer = answer
        try:
            with pytest.raises(RootKeyError, match=SEALED) as raised:
                action()
        finally:
            relay.answer = relay.forward
            transit_server.unseal()
        assert "Name" not in str(raised.value)

    return sealed_at


def test_a_batch_costs_a_few_requests_whatever_its_size(relayed, relay, new_site):
    def cost(action):
        relay.seen.clear()
        return action(), len(relay.sent_to("transit/"))

    vault, owners = relayed.open(), list(range(1500))
    names = [f"Name {number}" for number in owners]
    tokens, requests = cost(lambda: tokenize(vault, NAME, names, owners))
    assert 0 < requests <= 5
    assert cost(lambda: tokenize(vault, NAME, names, owners)) == (tokens, 0)
    assert cost(lambda: read(vault, NAME, tokens)) == (names, 0)
    sealed, requests = cost(lambda: encrypt(relayed.open(), NAME, names, owners))
    assert requests == 3
    assert cost(lambda: read(relayed.open(), NAME, tokens + sealed)) == (names * 2, 3)
    assert cost(lambda: shred(relayed.open(), *range(200)))[1] == 1
    assert cost(lambda: rotate(vault))[1] <= 20
    saved, requests = cost(lambda: backed_up(vault))
    assert requests <= 3
    assert cost(lambda: Site(new_site().place, relayed.root).restore(saved))[1] <= 15


def test_sealing_during_a_write_stores_and_hands_out_nothing(relayed, sealed_at):
    stored, names = enrol(relayed.open(), [1])
    before = rows_of(relayed.store())
    for count, protect in ((1, tokenize), (2, tokenize), (3, tokenize), (4, tokenize), (4, encrypt)):
        vault = relayed.open()
        sealed_at(count, lambda: protect(vault, NAME, ["Name 1b", "Name 2"], [1, 2]))  # noqa: B023
        assert rows_of(vault.store) == before
    more, theirs = enrol(vault, [1, 2])
    assert read(relayed.open(), NAME, stored + more) == names + theirs


def test_sealing_is_an_error_to_a_reader_and_not_an_unknown_value(relayed, sealed_at, monkeypatch):
    stored, names = enrol(relayed.open(), [1])
    reader = relayed.open()
    sealed_at(2, lambda: read(reader, NAME, stored))
    assert read(reader, NAME, stored) == names
    monkeypatch.setattr(keyring, "TRUST_SECONDS", 0)
    reader = relayed.open()
    assert read(reader, NAME, stored) == names
    sealed_at(1, lambda: read(reader, NAME, stored))


def test_sealing_during_a_rotation_or_a_restore_loses_nothing(relayed, sealed_at, new_site, monkeypatch):
    monkeypatch.setattr(rotation, "BATCH_KEYS", 10)
    stored, names = enrol(vault := relayed.open(), range(25))
    sealed_at(9, lambda: rotate(vault))
    assert {row[-1][:8] for row in rows_of(vault.store)["vault_keys"]} == {"vault:v1", "vault:v2"}
    assert read(relayed.open(), NAME, stored) == names
    assert rotate(vault).keys == 25
    saved, empty = backed_up(vault), Site(new_site().place, relayed.root)
    before = rows_of(empty.store())
    sealed_at(6, lambda: empty.restore(saved))
    assert rows_of(empty.store()) == before
    empty.restore(saved)
    assert read(empty.open(), NAME, stored) == names
