"""The way to Vault: TLS, namespaces, a seal, and retries."""

import socket
from itertools import count, pairwise
from types import SimpleNamespace

import pytest

from tests.servers import PATIENCE
from tests.vault.transit_server import self_signed
from vault.errors import RootKeyError
from vault.providers import transit_login


@pytest.fixture
def unheard():
    """A socket on loopback that does not listen."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


def test_tls_with_the_right_authority(transit_server, key):
    provider = transit_server.provider(key, url=transit_server.tls_url, ca_file=transit_server.server_files[0])
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]


def test_tls_with_a_wrong_authority_or_none(transit_server, key, tmp_path):
    for ca_file in (self_signed(tmp_path, "stranger")[0], None):
        with pytest.raises(RootKeyError, match=r"TLS with Vault .* certificate verify failed"):
            transit_server.provider(key, url=transit_server.tls_url, ca_file=ca_file).prepare()


def test_a_missing_or_unfit_authority_file_is_reported(transit_server, key, tmp_path):
    provider = transit_server.provider(key, url=transit_server.tls_url, ca_file=tmp_path / "ca.pem")
    with pytest.raises(RootKeyError, match=r"TLS .*ca\.pem"):
        provider.prepare()
    (tmp_path / "ca.pem").write_text("no certificate")
    with pytest.raises(RootKeyError, match="check the address, the CA"):
        provider.prepare()


def test_a_client_certificate_is_presented(transit_server, key):
    server = {"url": transit_server.mutual_url, "ca_file": transit_server.server_files[0]}
    provider = transit_server.provider(key, client_files=transit_server.client_files, **server)
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]
    # Under TLS 1.3 the server's alert races with its closing the connection.
    with pytest.raises(RootKeyError, match=r"certificate required|unreachable"):
        transit_server.provider(key, **server).prepare()


def test_every_request_names_the_namespace(transit_server, key, relay):
    provider = transit_server.provider(key, url=relay.url, namespace="team/data")
    provider.unwrap(provider.wrap([b"key"]))
    provider.retire(provider.rotate())
    assert {request.headers.get("X-Vault-Namespace") for request in relay.seen} == {"team/data"}
    with pytest.raises(RootKeyError, match="vault write -namespace=team/data -f"):
        transit_server.provider("absent", url=relay.url, namespace="team/data").prepare()


def test_a_seal_is_reported_and_an_unseal_needs_no_restart(transit_server, key):
    running, starting = transit_server.provider(key), transit_server.provider(key)
    wrapped = running.wrap([b"key"])
    transit_server.seal()
    try:
        for provider in (running, starting):
            with pytest.raises(RootKeyError, match="is sealed"):
                provider.unwrap(wrapped)
    finally:
        transit_server.unseal()
    assert running.unwrap(wrapped) == starting.unwrap(wrapped) == [b"key"]


@pytest.mark.parametrize("failure", [None, (412, {}), (429, {}), (500, {}), (502, "Bad Gateway"), (503, {})], ids=str)
def test_a_passing_failure_is_retried(transit_server, key, relay, failure):
    turns = count()
    relay.answer = lambda request: relay.forward(request) if next(turns) % 2 else failure
    provider = transit_server.provider(key, url=relay.url, retry_seconds=PATIENCE)
    assert provider.unwrap(provider.wrap([b"key"])) == [b"key"]
    assert len(relay.sent_to("encrypt")) == 2


def test_pauses_grow_and_end_at_the_limit(transit_server, key, relay, monkeypatch):
    pauses = []
    monkeypatch.setattr(transit_login, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses)))
    relay.answer = lambda request: (429, {"errors": ["rate limit quota exceeded"]})
    with pytest.raises(RootKeyError, match="rate limit quota exceeded"):
        transit_server.provider(key, url=relay.url, retry_seconds=10).prepare()
    assert sum(pauses) == pytest.approx(10)
    assert all(earlier <= later for earlier, later in pairwise(pauses[:5]))
    assert len(relay.seen) == len(pauses) + 1 < 20


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((400, {"errors": ["some reason"]}), r"refuses transit/encrypt/.*: some reason"),
        ((307, {}), "redirects"),
        ((200, "a web page"), "is not Vault's"),
        ((200, {"data": {"batch_results": []}}), "did not answer for every key"),
    ],
)
def test_a_lasting_failure_is_not_retried(transit_server, key, relay, answer, message):
    relay.answer = lambda request: answer if "encrypt" in request.path else relay.forward(request)
    with pytest.raises(RootKeyError, match=message):
        transit_server.provider(key, url=relay.url).wrap([b"key"])
    assert len(relay.sent_to("encrypt")) == 1


def test_a_server_that_is_down_or_silent_is_unreachable(transit_server, key, unheard):
    provider = transit_server.provider(key, url=f"http://127.0.0.1:{unheard.getsockname()[1]}", timeout_seconds=0.2)
    with pytest.raises(RootKeyError, match=r"is unreachable: .*refused"):
        provider.prepare()
    unheard.listen()
    with pytest.raises(RootKeyError, match="is unreachable: timed out"):
        provider.prepare()
