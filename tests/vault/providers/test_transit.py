"""What Govern does to a Transit key, and what it never does."""

import re
import subprocess
from pathlib import Path

import pytest
from hvac.exceptions import InvalidPath

from tests.vault.transit_server import ENVIRONMENT, running_transit
from vault.errors import RootKeyError
from vault.providers.transit import Transit
from vault.providers.transit_link import Server
from vault.providers.transit_login import AppRole, Token

MANUAL = Path(__file__).parents[3] / "docs" / "root-key.md"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def test_the_manuals_commands_and_policy_are_enough(tmp_path):
    (tmp_path / "govern.hcl").write_text(example("hcl"))
    with running_transit(tmp_path, mounts=False) as server:
        environment = ENVIRONMENT | {"HOME": str(tmp_path), "VAULT_ADDR": server.url, "VAULT_TOKEN": server.token}
        *_, role_id, secret_id = (
            subprocess.check_output([server.program, *line.split()[1:]], cwd=tmp_path, env=environment, text=True)
            for line in example("sh").splitlines()
        )
        provider = server.provider("govern", AppRole(role_id, secret_id))
        provider.prepare()
        provider.retire(provider.rotate())
        assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]


def test_without_the_policys_last_lines_keys_wrap_but_do_not_rotate(transit_server, key):
    transit_server.write(f"sys/policy/{key}", policy=example("hcl").partition("#")[0].replace("govern", key))
    token = transit_server.write("auth/token/create", policies=[key], no_default_policy=True)["auth"]["client_token"]
    provider = transit_server.provider(key, Token(token))
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]
    with pytest.raises(RootKeyError, match=f"permission denied on transit/keys/{key}/rotate: check .* policy"):
        provider.rotate()


def test_a_missing_key_is_not_made_and_the_error_gives_the_command(transit_server):
    with pytest.raises(RootKeyError, match=r"vault write -f transit/keys/absent$"):
        transit_server.provider("absent").prepare()
    with pytest.raises(InvalidPath):
        transit_server.read("transit/keys/absent")


def test_a_missing_engine_is_named(transit_server):
    with pytest.raises(RootKeyError, match=r"vault secrets enable -path=absent transit$"):
        Transit(Server(transit_server.url), Token(transit_server.token), "key", "absent").prepare()


@pytest.mark.parametrize("options", [{"type": "ed25519"}, {"derived": True}], ids=str)
def test_a_key_of_the_wrong_kind_is_refused(transit_server, options):
    with pytest.raises(RootKeyError, match="cannot wrap keys"):
        transit_server.provider(transit_server.new_key(**options)).prepare()


def test_a_deleted_key_is_never_made_again(transit_server, key):
    provider = transit_server.provider(key)
    wrapped = provider.wrap([b"key"])
    transit_server.delete_key(key)
    calls = (
        lambda: provider.wrap([b"key"]),
        lambda: provider.unwrap(wrapped),
        provider.rotate,
        lambda: provider.retire(1),
    )
    for call in calls:
        with pytest.raises(RootKeyError, match=f"the key transit/keys/{key} is missing"):
            call()
    with pytest.raises(InvalidPath):
        transit_server.read(f"transit/keys/{key}")


def test_a_key_deleted_between_the_check_and_the_encryption_is_not_made_again(transit_server, key, relay):
    def delete_first(request):
        if "encrypt" in request.path:
            transit_server.delete_key(key)
        return relay.forward(request)

    relay.answer = delete_first
    with pytest.raises(RootKeyError, match="is missing"):
        transit_server.provider(key, url=relay.url).wrap([b"key"])
    with pytest.raises(InvalidPath):
        transit_server.read(f"transit/keys/{key}")


def test_keys_go_in_batches_of_a_thousand(transit_server, key, relay):
    provider = transit_server.provider(key, url=relay.url)
    provider.unwrap(provider.wrap([b"key"] * 2001))
    assert [len(request.body["batch_input"]) for request in relay.sent_to("crypt/")] == [1000, 1000, 1] * 2
    assert len(relay.sent_to("keys/")) == 1


def test_retiring_trims_even_after_it_was_cut_short(transit_server, key, relay):
    provider = transit_server.provider(key, url=relay.url)
    newest = provider.rotate()
    relay.answer = lambda request: None if request.path.endswith("/trim") else relay.forward(request)
    with pytest.raises(RootKeyError, match="unreachable"):
        provider.retire(newest)
    relay.answer = relay.forward
    provider.retire(newest)
    state = transit_server.read(f"transit/keys/{key}")["data"]
    assert [state[f"min_{kind}_version"] for kind in ("available", "decryption", "encryption")] == [2, 2, 2]


def test_retiring_lowers_no_minimum_that_an_operator_set(transit_server, key):
    provider = transit_server.provider(key)
    for _ in range(3):
        provider.rotate()
    transit_server.write(f"transit/keys/{key}/config", min_decryption_version=3, min_encryption_version=4)
    provider.retire(2)
    state = transit_server.read(f"transit/keys/{key}")["data"]
    assert [state[f"min_{kind}_version"] for kind in ("available", "decryption", "encryption")] == [2, 3, 4]
