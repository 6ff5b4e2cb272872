"""Each way of logging in to PostgreSQL that docs/postgres.md lists, as roles that can only read."""

from urllib.parse import quote

import psycopg
import pytest

from tests.projects import PASSWORD, Project, eventually
from tests.server.certificates import Authority
from tests.server.raw import Client, query, sqlstates
from tests.server.shop import ENDLESS, MASKED, POLICY, TABLES, column, failure
from tests.servers import running_postgres

SECRET = "p@ss/w#rd?é +%"
HBA = """
local all scram scram-sha-256
host all scram,granted 127.0.0.1/32 scram-sha-256
host all md5 127.0.0.1/32 md5
host all clear 127.0.0.1/32 password
hostssl all cert 127.0.0.1/32 cert
"""
ROLES = f"""
CREATE ROLE scram LOGIN PASSWORD '{SECRET}';
CREATE ROLE clear LOGIN PASSWORD '{SECRET}';
CREATE ROLE cert LOGIN;
CREATE ROLE granted LOGIN PASSWORD '{SECRET}';
SET password_encryption = md5;
CREATE ROLE md5 LOGIN PASSWORD '{SECRET}';
GRANT pg_read_all_data TO scram, clear, cert, md5;
GRANT SELECT ON customer TO granted;
CREATE TABLE customer_notes AS SELECT 1 AS id UNION SELECT 2;
ALTER TABLE customer_notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_only ON customer_notes USING (id = 1);
"""
OTHER_NAME = "host=127.1"  # the same address, under a name that the certificate does not hold

# The role, the URL's options, and whether the connection must turn out to be encrypted.
ACCEPTED = {
    "scram": ("scram", "sslmode=disable", False),
    "prefer": ("scram", "", True),
    "require": ("scram", "sslmode=require", True),
    "verify_ca": ("scram", f"sslmode=verify-ca&sslrootcert=ca.pem&{OTHER_NAME}", True),
    "verify_full": ("scram", "sslmode=verify-full&sslrootcert=ca.pem", True),
    "channel_binding": ("scram", "channel_binding=require", True),
    "unix_socket": ("scram", "host={data}", False),
    "md5": ("md5", "sslmode=disable", False),
    "clear_under_tls": ("clear", "sslmode=require", True),
    "certificate": ("cert", "sslrootcert=ca.pem&sslcert=client.pem&sslkey=client.key", True),
    "plain_grants": ("granted", "options=-c%20lock_timeout%3D77s", True),
}
# The role, the URL's options, and what the log must say.
DECLINED = {
    "wrong_password": ("scram", "password=not-the-one", "password authentication failed"),
    "wrong_md5_password": ("md5", "password=not-the-one", "password authentication failed"),
    "no_password": ("scram:", "", "the URL has none"),
    "wrong_ca": ("scram", "sslmode=verify-full&sslrootcert=other.pem", "certificate verify failed"),
    "wrong_ca_verify_ca": ("scram", "sslmode=verify-ca&sslrootcert=other.pem", "certificate verify failed"),
    "wrong_ca_require": ("scram", "sslmode=require&sslrootcert=other.pem", "certificate verify failed"),
    "wrong_ca_prefer": ("scram", "sslmode=prefer&sslrootcert=other.pem", "certificate verify failed"),
    "system_authorities": ("scram", "sslmode=verify-full", "certificate verify failed"),
    "wrong_host": ("scram", f"sslrootcert=ca.pem&{OTHER_NAME}", "mismatch"),
    "no_tls_offered": ("scram", "sslmode=require&port={plain}", "does not offer TLS"),
    "binding_without_tls": ("scram", "sslmode=disable&channel_binding=require", "channel binding"),
    "binding_by_md5": ("md5", "channel_binding=require", "channel binding"),
    "clear_without_tls": ("clear", "sslmode=prefer", "not without TLS"),
    "no_certificate": ("cert", "sslmode=require", "certificate"),
    "no_database": ("scram", "dbname=nowhere", "does not exist"),
}


@pytest.fixture(scope="module")
def project(postgres, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("login"), Authority("ours")
    files = dict(zip(("server.crt", "server.key"), authority.issue("server"), strict=True))
    files["root.crt"] = authority.certificate
    settings = {"ssl": "on", "ssl_ca_file": "root.crt", "unix_socket_directories": "."}
    (folder / "ca.pem").write_bytes(authority.certificate)
    (folder / "other.pem").write_bytes(Authority("other").certificate)
    for name, content in zip(("client.pem", "client.key"), authority.issue("cert"), strict=True):
        (folder / name).write_bytes(content)

    with running_postgres(postgres.major, folder, settings=settings, hba=HBA, files=files) as server:
        with server.create("shop") as owner:
            owner.execute(TABLES + ROLES)
        sources = {}
        for name, (role, options, _) in (ACCEPTED | DECLINED).items():
            login = role if ":" in role else f"{role}:{quote(SECRET, safe='')}"
            options = f"application_name={name}&{options.format(data=server.data, plain=postgres.port)}".rstrip("&")
            sources[name] = {"type": "postgres", "url": f"{server.url('shop', login)}?{options}"}
        project = Project(folder, sources, POLICY)
        project.server = server
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PGPASSWORD", SECRET)  # it must not be read
            with project.serving("ana"):
                patch.undo()
                eventually(lambda: project.log.read_text().count("cannot be read yet") >= len(DECLINED))
                yield project
    assert "w#rd" not in project.log.read_text()
    assert "not-the-one" not in project.log.read_text()


def upstream(project, source, what):
    """What PostgreSQL knows of the source's connections."""
    with project.server.connect("postgres") as admin:
        connections = "pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name = %s"
        return column(admin, f"SELECT {what} FROM {connections}", [source])


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(project, name):
    with project.connect("ana", name) as ana:
        assert column(ana, "SELECT email FROM contact WHERE id = 1") == [MASKED]
        # One connection for the client, and one for the catalog.
        assert upstream(project, name, "ssl") == [ACCEPTED[name][2]] * 2


@pytest.mark.parametrize("name", DECLINED)
def test_declined(project, name):
    cause, logged = DECLINED[name][2], len(project.log.read_text())
    with pytest.raises(psycopg.OperationalError, match="Govern cannot connect to the database") as raised:
        project.connect("ana", name)
    assert cause not in str(raised.value)
    assert cause in project.log.read_text()[logged:]


def test_options_reach_the_server(project):
    with project.connect("ana", "plain_grants") as ana:
        assert column(ana, "SHOW lock_timeout") == ["77s"]


def test_the_databases_own_rules_still_apply(project):
    with project.connect("ana", "scram") as reads_all, project.connect("ana", "plain_grants") as reads_one:
        assert column(reads_all, "SELECT id FROM customer_notes") == [1]
        assert failure(reads_one, "SELECT id FROM customer_notes").sqlstate == "42501"


def test_rows_and_a_cancel_request_over_tls(project):
    with Client(project.port).logged_in(PASSWORD, user="ana", database="verify_full") as client:
        client.send(query("SELECT repeat('x', 1000) FROM generate_series(1, 20000)"))
        assert b"SELECT 20000\0" in client.skim()
        client.send(query(ENDLESS))
        assert sqlstates(client.interrupt()) == ["57014"]
