"""Reaching a state in PostgreSQL: the URL, the login, TLS, and a server that goes away."""

import traceback
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from govern.errors import GovernError
from govern.state import open_state
from tests.servers import running_postgres
from tests.state.projects import new_database, new_project

PASSWORD = "hunter2"


def self_signed():
    """A certificate for localhost, and its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(pem), private


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    certificate, key = self_signed()
    options = {
        "settings": {"ssl": "on"},
        "hba": "hostssl all postgres 127.0.0.1/32 scram-sha-256\n",
        "files": {"server.crt": certificate, "server.key": key},
    }
    with running_postgres(18, tmp_path_factory.mktemp("secure"), **options) as server:
        with server.connect("postgres") as admin:
            admin.execute(f"ALTER ROLE postgres PASSWORD '{PASSWORD}'")
        yield server


@pytest.fixture
def project(secure, tmp_path):
    (tmp_path / "right.pem").write_bytes((secure.data / "server.crt").read_bytes())
    (tmp_path / "wrong.pem").write_bytes(self_signed()[0])
    database = new_database(secure).rpartition("/")[2]

    def at(address):
        parts = {"login": f"postgres:{PASSWORD}", "place": f"{secure.port}/{database}", "password": PASSWORD}
        return new_project(tmp_path, "postgresql://" + address.format(**parts))

    return at


@pytest.mark.parametrize(
    "address",
    [
        "{login}@127.0.0.1:{place}",
        "{login}@127.0.0.1:{place}?sslmode=require",
        "{login}@127.0.0.1:{place}?sslmode=verify-ca&sslrootcert=right.pem",
        "{login}@localhost:{place}?sslmode=verify-full&sslrootcert=right.pem",
    ],
)
def test_logs_in_by_scram_over_tls(project, address):
    with open_state(project(address)) as state:
        state.set_verifier("ana", "one")
        assert state.verifier("ana") == "one"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("{login}x@127.0.0.1:{place}", "password authentication failed"),
        ("postgres@127.0.0.1:{place}", "cannot use the state"),
        ("{login}@127.0.0.1:{place}?sslmode=disable", "no encryption"),
        ("{login}@127.0.0.1:{place}?sslmode=verify-full&sslrootcert=right.pem", "mismatch"),
        ("{login}@localhost:{place}?sslmode=verify-full", "certificate verify failed"),
        ("{login}@localhost:{place}?sslmode=require&sslrootcert=wrong.pem", "certificate verify failed"),
        ("{login}@localhost:{place}?sslrootcert=wrong.pem", "certificate verify failed"),
        ("{login}@localhost:{place}?sslrootcert=absent.pem", "cannot be loaded"),
        ("{login}@localhost:{place}?sslmode=verify-ca", "needs a file in sslrootcert"),
        ("{login}@localhost:{place}?sslmode=verify_full", "sslmode must be one of"),
        ("{login}@localhost:{place}?sslcrl=right.pem", "not supported"),
        ("postgres@localhost:{place}?passwort={password}", "not supported"),
        ("postgres:a@{password}@localhost:{place}", "write @ as %40"),
        ("{login}/database", "malformed"),
        ("postgres:1/{password}@localhost:{place}", "/ as %2F"),
    ],
)
def test_refuses_without_showing_the_password(project, address, message):
    with pytest.raises(GovernError, match=message) as raised:
        open_state(project(address))
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_required_tls_is_not_given_up(postgres18, tmp_path):
    with pytest.raises(GovernError, match="refuses SSL"):
        open_state(new_project(tmp_path, new_database(postgres18) + "?sslmode=require"))


def test_outlives_a_restart_of_the_server(secure, project):
    with open_state(project("{login}@127.0.0.1:{place}")) as state:
        state.set_verifier("ana", "one")
        secure.stop()
        secure.start()
        assert state.verifier("ana") == "one"
        secure.kill()
        try:
            with pytest.raises(GovernError, match="Connection refused"):
                state.verifier("ana")
        finally:
            secure.start()
        assert state.verifier("ana") == "one"
