"""Runs `govern serve` as the chart does: on a read-only project, with TLS, a PostgreSQL state and Vault."""

import json
import subprocess
import sys

import psycopg
import pytest

from govern.config import load_config
from govern.state import open_state
from proxy.wire.scram import make_verifier
from tests.deploy.chart import DEPLOY, render
from tests.deploy.pod import Pod
from tests.projects import PASSWORD, eventually
from tests.vault.transit_server import self_signed

POLICY = """
tags: {sales: Sales, pii: Personal data}
tables: {shop.public.customer: {tags: [sales], columns: {email: [pii]}}}
users: {mia: {}}
grants: {sales: [{allow: [select], for: {user: mia}}]}
"""
QUERY = "SELECT email FROM customer WHERE id = 1"


def commit(masks):
    return {"policies/shop.yaml": POLICY, "policies/masks.yaml": masks, "govern.yaml": "only for reviews"}


@pytest.fixture
def pods(estate, tmp_path):
    given, (certificate, key) = estate.environment("govern"), self_signed(tmp_path, "govern")
    manifests = render({"config": {"root_key": {"url": given["VAULT_URL"]}}})
    secrets = {
        "govern-state": {"url": given["STATE_URL"]},
        "govern-sources": {"shop": given["SHOP_URL"]},
        "govern-vault": {"role-id": "govern", "secret-id": given["VAULT_SECRET_ID"]},
        "govern-tls": {"tls.crt": certificate.read_text(), "tls.key": key.read_text()},
        "vault-ca": {"ca.crt": certificate.read_text()},
    }
    return [Pod(tmp_path / name, manifests, secrets) for name in ("first", "second")]


def connect(pod):
    trust = {"sslmode": "verify-full", "sslrootcert": pod.path("/etc/govern/tls/tls.crt")}
    url = f"postgresql://mia@127.0.0.1:{pod.ports['sql']}/shop"
    return psycopg.connect(url, password=PASSWORD, autocommit=True, **trust)


def email(pod):
    with connect(pod) as connection:
        return connection.execute(QUERY).fetchone()[0]


def policy_status(pod):
    return json.loads(pod.get("/healthz")[1])["policy_status"]


def image_finds_healthy(pod):
    environment = {"GOVERN_HEALTH_URL": f"https://127.0.0.1:{pod.ports['https']}/readyz"}
    return subprocess.run([sys.executable, DEPLOY / "healthcheck.py"], env=environment).returncode == 0


def test_two_pods_through_good_commits_bad_commits_and_a_drain(pods, monkeypatch):
    first, second = pods
    first.sync("1", commit("masks: {pii: {mask: email}}"))
    with first.running():
        assert (first.probe("readinessProbe"), first.probe("livenessProbe")) == (200, 200)
        assert image_finds_healthy(first)
        for name, value in first.environment.items():
            monkeypatch.setenv(name, value)
        with open_state(load_config(first.path("/project"))) as state:
            state.set_verifier("mia", make_verifier(PASSWORD))
        assert email(first) == "c***@example.com"

        first.sync("2", commit("masks: {pii: {mask: hash}}"))
        hashed = email(first)
        assert len(hashed) == 64

        for name, bad in {"3": commit("masks: {pii: {mask: typo}}"), "4": {"README": ""}, "5": commit("")}.items():
            first.sync(name, bad)
            assert (email(first), policy_status(first), first.probe("readinessProbe")) == (hashed, "rejected", 200)

        # Taken alone, this commit is valid and masks nothing.
        second.sync("5", commit(""))
        with second.running():
            assert (email(second), policy_status(second), second.probe("readinessProbe")) == (hashed, "rejected", 200)

            with connect(first) as connection, connection.transaction():
                connection.execute(QUERY)
                first.process.terminate()
                eventually(lambda: first.probe("readinessProbe") == 503)
                assert first.probe("livenessProbe") == 200 and not image_finds_healthy(first)
                assert connection.execute(QUERY).fetchone() == (hashed,)
            assert first.process.wait(30) == 0

            second.sync("6", commit("masks: {pii: {mask: redact}}"))
            assert (email(second), policy_status(second)) == ("***", "current")
    for pod in pods:
        log = pod.log.read_text()
        assert all("level" in json.loads(line) for line in log.splitlines())
        assert pod.environment["VAULT_SECRET_ID"] not in log
