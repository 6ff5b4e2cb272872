"""From govern.yaml to a provider, and from the key file to Transit."""

import json
import subprocess
import sys

import pytest

from govern.config import InvalidConfig, load_config
from govern.errors import GovernError
from govern.root_key import open_provider
from vault.errors import RootKeyError


@pytest.fixture
def opened(tmp_path):
    def opened(**root_key):
        settings = {"sources": {"shop": {"type": "duckdb", "path": "shop.duckdb"}}, "root_key": root_key}
        (tmp_path / "govern.yaml").write_text(json.dumps(settings))
        return open_provider(load_config(tmp_path), tmp_path / "state")

    return opened


@pytest.mark.parametrize(
    ("settings", "place"), [({}, "state/keys/root.key"), ({"type": "file", "path": "own/key"}, "own/key")]
)
def test_the_file_is_made_on_first_use(opened, tmp_path, settings, place):
    provider = opened(**settings)
    assert [path.name for path in tmp_path.iterdir()] == ["govern.yaml"]
    provider.prepare()
    assert (tmp_path / place).is_file()


def test_hvac_is_not_imported_for_a_file():
    script = "import sys, govern.root_key; print('hvac' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_vault_is_not_called_until_first_use(opened, transit_server, key, relay):
    provider = opened(**transit_server.settings(key) | {"url": relay.url, "namespace": "team"})
    assert relay.seen == []
    provider.prepare()
    assert relay.seen[0].headers["X-Vault-Namespace"] == "team"


def test_an_approle_with_its_own_mounts_over_mutual_tls(opened, transit_server, monkeypatch):
    transit_server.write("sys/mounts/team/wrapping", type="transit")
    transit_server.write("team/wrapping/keys/root")
    transit_server.write("sys/policy/wrapping", policy='path "team/wrapping/*" { capabilities = ["read", "update"] }')
    transit_server.write("sys/auth/machines", type="approle")
    transit_server.write("auth/machines/role/govern", role_id="govern", token_policies=["wrapping"])
    monkeypatch.setenv(
        "SECRET", transit_server.write("auth/machines/role/govern/secret-id")["data"]["secret_id"] + "\n"
    )
    files = map(str, (transit_server.server_files[0], *transit_server.client_files))
    provider = opened(
        type="transit",
        url=transit_server.mutual_url,
        key="root",
        mount="team/wrapping",
        role_id="govern",
        secret_id="${SECRET}",
        approle_mount="machines",
        **dict(zip(("ca_file", "cert_file", "key_file"), files, strict=True)),
    )
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]


def test_a_variable_that_is_not_set_is_named(opened, transit_server):
    with pytest.raises(GovernError, match="NO_SUCH_TOKEN is not set"):
        opened(**transit_server.settings("key") | {"token": "${NO_SUCH_TOKEN}"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"url": "127.0.0.1:8200"}, "Vault's address"),
        ({"url": "https://me:hush@127.0.0.1"}, "Vault's address"),
        ({"key": "transit/keys/govern"}, "name of a Transit key"),
        ({"role_id": "role", "secret_id": "hush"}, "either 'token'"),
        ({"cert_file": "client.crt"}, "both 'cert_file' and 'key_file'"),
        ({"retry_seconds": -1}, "0"),
    ],
)
def test_mistakes_in_the_settings(opened, transit_server, change, message):
    with pytest.raises(InvalidConfig, match=message) as refusal:
        opened(**transit_server.settings("key") | change)
    assert "hush" not in str(refusal.value)


def test_a_rotation_moves_from_the_file_to_transit(opened, transit_server, key, tmp_path):
    file = opened()
    file.prepare()
    old = file.wrap([b"first", b"third"])
    provider = opened(**transit_server.settings(key))
    mixed = [old[0], *provider.wrap([b"second"]), old[1]]
    newest = provider.rotate()
    rewrapped = provider.wrap(provider.unwrap(mixed))
    for _ in range(2):
        provider.retire(newest)
    assert list((tmp_path / "state" / "keys").iterdir()) == []
    assert transit_server.provider(key).unwrap(rewrapped) == [b"first", b"second", b"third"]
    with pytest.raises(RootKeyError, match="retired"):
        provider.unwrap(old)


def test_the_file_stays_if_transit_does_not_retire(opened, transit_server, key):
    file = opened()
    file.prepare()
    old = file.wrap([b"key"])
    provider = opened(**transit_server.settings(key))
    with pytest.raises(RootKeyError, match="it is the newest"):
        provider.retire(2)
    assert provider.unwrap(old) == [b"key"]
