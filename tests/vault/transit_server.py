"""A real HashiCorp Vault server for the tests, in memory and on loopback."""

import json
import secrets
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import requests
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hvac.adapters import JSONAdapter
from hvac.exceptions import VaultError

from tests.servers import PATIENCE, fetched_bin, free_port
from vault.providers.transit import Transit
from vault.providers.transit_link import Server
from vault.providers.transit_login import Token

ENVIRONMENT = {"CHECKPOINT_DISABLE": "1", "DBUS_SESSION_BUS_ADDRESS": "/dev/null"}
RETRY_SECONDS = 0.2


class TransitServer:
    """Listens on `url` in clear, on `tls_url` with TLS, and on `mutual_url` for the holder of `client_files`."""

    def __init__(self, folder):
        self.folder = folder
        self.program = fetched_bin("vault", 2, "vault") / "vault"
        self.server_files, self.client_files = self_signed(folder, "server"), self_signed(folder, "client")
        self.url, self.tls_url, self.mutual_url = (f"{s}://127.0.0.1:{free_port()}" for s in ("http", "https", "https"))
        self.token = self._unseal_key = None
        self._adapter = JSONAdapter(self.url)
        self._adapter.session.trust_env = False

    def read(self, path):
        return self._adapter.get(f"v1/{path}")

    def write(self, path, **body):
        return self._adapter.post(f"v1/{path}", json=body)

    def new_key(self, **options):
        name = f"key-{secrets.token_hex(4)}"
        self.write(f"transit/keys/{name}", **options)
        return name

    def delete_key(self, name):
        self.write(f"transit/keys/{name}/config", deletion_allowed=True)
        self._adapter.delete(f"v1/transit/keys/{name}")

    def seal(self):
        self.write("sys/seal")

    def unseal(self):
        self.write("sys/unseal", key=self._unseal_key)
        wait_until(lambda: self.read("sys/mounts"))

    def settings(self, key):
        """The `root_key` of a govern.yaml that gives up soon on a sealed server."""
        return {"type": "transit", "url": self.url, "key": key, "token": self.token, "retry_seconds": RETRY_SECONDS}

    def provider(self, key, credentials=None, **server):
        server = Server(**{"url": self.url, "retry_seconds": RETRY_SECONDS} | server)
        return Transit(server, credentials or Token(self.token), key)

    def configuration(self):
        tls = {"tls_cert_file": str(self.server_files[0]), "tls_key_file": str(self.server_files[1])}
        mutual = tls | {"tls_require_and_verify_client_cert": True, "tls_client_ca_file": str(self.client_files[0])}
        listeners = {self.url: {"tls_disable": True}, self.tls_url: tls, self.mutual_url: mutual}
        return {
            "storage": {"inmem": {}},
            "listener": [{"tcp": {"address": url.partition("://")[2], **more}} for url, more in listeners.items()],
            "api_addr": self.url,
            "disable_clustering": True,
            "disable_mlock": True,
        }

    def initialize(self):
        made = self.write("sys/init", secret_shares=1, secret_threshold=1)
        self.token = self._adapter.token = made["root_token"]
        self._unseal_key = made["keys"][0]
        self.unseal()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, VaultError):
            if condition():
                return
        time.sleep(0.02)
    raise TimeoutError("the condition never held")


def self_signed(folder, name):
    """The files of a certificate for 127.0.0.1, which is its own authority, and of its key."""
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(days=1)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    files = folder / f"{name}.crt", folder / f"{name}.key"
    files[0].write_bytes(builder.sign(key, SHA256()).public_bytes(Encoding.PEM))
    files[1].write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return files


@contextmanager
def running_transit(folder, *, mounts=True):
    server = TransitServer(folder)
    configuration, log = folder / "vault.json", folder / "vault.log"
    configuration.write_text(json.dumps(server.configuration()))
    command = [server.program, "server", f"-config={configuration}"]
    environment = ENVIRONMENT | {"HOME": str(folder)}
    with log.open("w") as output, subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process:
        try:
            wait_until(lambda: process.poll() is not None or server.read("sys/seal-status"))
            if process.poll() is not None:
                raise RuntimeError(f"Vault did not start:\n{log.read_text()}")
            server.initialize()
            if mounts:
                server.write("sys/mounts/transit", type="transit")
                server.write("sys/auth/approle", type="approle")
            yield server
        finally:
            process.kill()
