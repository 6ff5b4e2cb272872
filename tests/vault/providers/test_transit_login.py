"""Tokens and AppRoles: renewal, expiry, and that neither shows in an error."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from hvac.exceptions import VaultError

from tests.vault.transit_server import wait_until
from vault.errors import RootKeyError
from vault.providers.transit_login import AppRole, Token


@pytest.fixture
def policy(transit_server, key):
    transit_server.write(f"sys/policy/{key}", policy=f'path "transit/+/{key}" {{ capabilities = ["read", "update"] }}')
    return key


def new_role(server, policy, **options):
    path = f"auth/approle/role/{policy}"
    server.write(path, token_policies=[policy], **options)
    secret_id = server.write(f"{path}/secret-id")["data"]["secret_id"]
    return AppRole(server.read(f"{path}/role-id")["data"]["role_id"], secret_id)


def new_token(server, policy, **options):
    return Token(server.write("auth/token/create", policies=[policy], **options)["auth"]["client_token"])


def expired(server, token):
    try:
        server.write("auth/token/lookup", token=token)
    except VaultError:
        return True
    return False


def report_of(call, match):
    with pytest.raises(RootKeyError, match=match) as refusal:
        call()
    return "".join(traceback.format_exception(refusal.value))


def test_threads_share_one_approle_login(transit_server, key, policy):
    provider = transit_server.provider(key, new_role(transit_server, policy, secret_id_num_uses=1))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(provider.unwrap, pool.map(provider.wrap, [[b"key"]] * 8))) == [[b"key"]] * 8


def test_an_approle_logs_in_again_when_its_token_expires(transit_server, key, policy, relay):
    provider = transit_server.provider(key, new_role(transit_server, policy, token_max_ttl="2s"), url=relay.url)
    wrapped = provider.wrap([b"key"])
    token = relay.sent_to("encrypt")[-1].headers["X-Vault-Token"]
    wait_until(lambda: expired(transit_server, token))
    transit_server.write(f"auth/approle/role/{policy}", token_max_ttl="1h")
    assert provider.unwrap(wrapped) == [b"key"]
    assert relay.sent_to("decrypt")[-1].headers["X-Vault-Token"] != token


def test_an_approle_that_is_denied_logs_in_again_only_once(transit_server, key, policy, relay):
    provider = transit_server.provider(key, new_role(transit_server, policy), url=relay.url)
    with pytest.raises(RootKeyError, match=f"permission denied on transit/keys/{key}/rotate"):
        provider.rotate()
    assert len(relay.sent_to("login")) == 2


def test_an_expired_token_is_reported_and_not_shown(transit_server, key, policy):
    credentials = new_token(transit_server, policy, ttl="1s")
    wait_until(lambda: expired(transit_server, credentials.token))
    provider = transit_server.provider(key, credentials)
    assert credentials.token not in report_of(provider.prepare, "the token is wrong, expired or revoked")


def test_a_token_that_cannot_be_renewed_works(transit_server, key, policy):
    provider = transit_server.provider(key, new_token(transit_server, policy, renewable=False))
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]


@pytest.mark.parametrize("new_credentials", [new_token, new_role])
def test_an_idle_provider_renews_through_an_outage_until_dropped(transit_server, key, policy, relay, new_credentials):
    renewals = []

    def shorten_leases(request):
        renewing = request.path.endswith("renew-self")
        if renewing and len(relay.sent_to("renew-self")) == 2:
            return 503, {}
        status, content = relay.forward(request)
        if content.get("auth"):
            content["auth"]["lease_duration"] = 0.05
        if renewing:
            renewals.append(status)
        return status, content

    relay.answer, earlier = shorten_leases, set(threading.enumerate())
    provider = transit_server.provider(key, new_credentials(transit_server, policy), url=relay.url)
    provider.prepare()
    [renewer] = (thread for thread in set(threading.enumerate()) - earlier if thread.name == "vault-token")
    wait_until(lambda: len(renewals) >= 3)
    del provider
    wait_until(lambda: not renewer.is_alive())
    assert set(renewals) == {200}


def test_a_wrong_secret_id_is_reported_and_not_shown(transit_server, key, policy, relay):
    credentials = AppRole(new_role(transit_server, policy).role_id, "mistyped")
    provider = transit_server.provider(key, credentials, url=relay.url)
    assert "mistyped" not in report_of(provider.prepare, "refuses the AppRole login at auth/approle/login: invalid")
    relay.answer = lambda request: (400, {"errors": [f"invalid secret_id {request.body['secret_id']}"]})
    assert "mistyped" not in report_of(provider.prepare, "invalid secret_id")


@pytest.mark.parametrize("token", ["mistyped\nline", "mistyped€"])
def test_a_malformed_token_is_not_shown(transit_server, key, token):
    assert "mistyped" not in report_of(transit_server.provider(key, Token(token)).prepare, "HTTP forbids")


def test_reprs_hide_secrets():
    assert "hush" not in repr([Token("hush"), AppRole("hush", "hush")])


def test_nothing_is_taken_from_the_environment(transit_server, key, relay, monkeypatch, tmp_path):
    (tmp_path / ".vault-token").write_text(transit_server.token)
    variables = {"HOME": tmp_path, "VAULT_TOKEN": transit_server.token, "VAULT_ADDR": relay.url, "no_proxy": ""}
    for name, value in (variables | {"http_proxy": relay.url}).items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(RootKeyError, match="permission denied"):
        transit_server.provider(key, Token("")).prepare()
    assert relay.seen == []
