"""One real Trino server for all test processes. `python -m tests.trino_server` keeps it up until interrupted.

It takes long to start, so it belongs to no test process. The first to need it starts a keeper, which stops it as soon
as nobody holds a lease. A lease is a shared lock, so it ends with its holder, however that ends.
"""

import base64
import fcntl
import hashlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import jwt
import trino.dbapi
from trino.exceptions import Error, HttpError

from tests.server.certificates import Authority
from tests.servers import CACHE, fetched_bin, free_port, own_folder, running_postgres

VERSION = 434
USER, PASSWORD = "govern", "only for tests"
HOME = CACHE / "trino"
_RUN = HOME / "run"
_PATIENCE = 280
_PLUGINS = ("iceberg", "memory", "password-authenticators", "tpch")
_JVM = (
    *("-Xmx3G", "-Xms1G", "-Xss2M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M"),
    *(
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",
        "-XX:-UsePerfData",
        "-XX:+ExitOnOutOfMemoryError",
    ),
    *("-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"),
)


class Trino:
    """The running server. Over HTTP it trusts any user; over HTTPS it wants a password or a token."""

    def __init__(self, port, tls_port, postgres_port, token_key):
        self.port, self.tls_port, self.postgres_port, self.token_key = port, tls_port, postgres_port, token_key
        self.url, self.tls_url = f"http://{USER}@127.0.0.1:{port}", f"https://{USER}@127.0.0.1:{tls_port}"
        self.ca_file = _RUN / "ca.pem"

    def source(self, catalog, **settings):
        """An entry for govern.yaml."""
        return {"type": "trino", "url": self.url, "catalog": catalog, **settings}

    def sql(self, statement, catalog=None, schema=None):
        """The rows, straight from the server."""
        where = {"catalog": catalog, "schema": schema, "timezone": "UTC"}
        with trino.dbapi.connect("127.0.0.1", self.port, "tests", max_attempts=1, **where) as connection:
            return [tuple(row) for row in connection.cursor().execute(statement).fetchall()]

    def token(self):
        return jwt.encode({"sub": USER}, base64.b64decode(self.token_key))

    def lake(self, name):
        """PyIceberg's settings for the tables of that catalog: `iceberg`, or one from `new_lake`."""
        uri = f"postgresql+psycopg://owner@127.0.0.1:{self.postgres_port}/iceberg"
        return {"type": "sql", "name": name, "uri": uri, "warehouse": f"file://{_RUN / 'lakes' / name}"}

    def new_lake(self):
        """The name of a new, empty Iceberg catalog. A schema of one's own in `iceberg` is much cheaper."""
        name = unique("lake")
        settings = ", ".join(f"\"{key}\" = '{value}'" for key, value in self._iceberg(name).items())
        self.sql(f"CREATE CATALOG {name} USING iceberg WITH ({settings})")
        return name

    def add_worker(self):
        """Gives the cluster a second process, `worker`. It stays, since others' statements may be running on it."""
        (_RUN / "worker-wanted").touch()
        _wait_for(lambda: self.sql("SELECT 1 FROM system.runtime.nodes WHERE node_id = 'worker' AND state = 'active'"))

    def _iceberg(self, name):
        return {
            "iceberg.catalog.type": "jdbc",
            "iceberg.jdbc-catalog.catalog-name": name,
            "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
            "iceberg.jdbc-catalog.connection-url": f"jdbc:postgresql://127.0.0.1:{self.postgres_port}/iceberg",
            "iceberg.jdbc-catalog.connection-user": "owner",
            "iceberg.jdbc-catalog.default-warehouse-dir": self.lake(name)["warehouse"],
            "iceberg.expire_snapshots.min-retention": "0s",
            "iceberg.remove_orphan_files.min-retention": "0s",
        }


def unique(prefix):
    """A name for a schema: other processes use the same catalogs."""
    return f"{prefix}_{secrets.token_hex(4)}"


def lease():
    """A file that keeps the server from stopping until it is closed."""
    held = _lock_file("lease")
    fcntl.flock(held, fcntl.LOCK_SH)
    return held


@contextmanager
def shared_trino():
    with lease():
        with _lock_file("starting") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            if not _is_kept():
                _start_keeper()
            _wait_for((_RUN / "ready.json").exists)
        yield Trino(**json.loads((_RUN / "ready.json").read_text()))


def _lock_file(name):
    own_folder(CACHE)
    return (own_folder(HOME) / f"{name}.lock").open("a")


def _is_kept():
    with _lock_file("keeper") as keeper:
        try:
            fcntl.flock(keeper, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _start_keeper():
    shutil.rmtree(_RUN, ignore_errors=True)
    with _lock_file("keeper") as keeper, (HOME / "keeper.log").open("w") as log:
        fcntl.flock(keeper, fcntl.LOCK_EX)  # the keeper inherits it
        command = [sys.executable, "-c", f"from tests.trino_server import keep; keep({keeper.fileno()})"]
        subprocess.run(
            ["sh", "-c", '"$@" &', "sh", *command],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[keeper.fileno()],
            start_new_session=True,
            check=True,
        )


def _wait_for(probe):
    deadline = time.monotonic() + _PATIENCE
    while not probe():
        if time.monotonic() > deadline or not _is_kept():
            raise RuntimeError(f"Trino did not start:\n{(HOME / 'keeper.log').read_text()[-6000:]}")
        time.sleep(0.25)


def keep(keeper_lock):
    """Runs the servers for as long as anybody holds a lease."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with _lock_file("lease") as leases:
        with ExitStack() as stack:
            _RUN.mkdir()
            stack.callback(shutil.rmtree, _RUN, ignore_errors=True)
            _serve(stack, leases)
        os.close(keeper_lock)  # before the next lease is given


def _serve(stack, leases):
    postgres = stack.enter_context(running_postgres(18, _RUN, settings={"max_connections": 300}))
    facts = {"port": free_port(), "tls_port": free_port(), "postgres_port": postgres.port}
    facts["token_key"] = secrets.token_hex(32)
    server = Trino(**facts)
    nodes = [stack.enter_context(_node(server, "coordinator", _coordinator_settings(server)))]
    _make_catalog_tables(postgres, server)
    is_ready = False
    while not _is_free(leases):
        if any(node.poll() is not None for node in nodes):
            sys.exit("a Trino process has ended")
        if not is_ready and (is_ready := _answers(server)):
            (_RUN / "ready.new").write_text(json.dumps(facts))
            (_RUN / "ready.new").rename(_RUN / "ready.json")
        if len(nodes) == 1 and (_RUN / "worker-wanted").exists():
            settings = {"coordinator": "false", "http-server.http.port": free_port()}
            nodes.append(stack.enter_context(_node(server, "worker", settings)))
        time.sleep(0.25)


def _is_free(leases):
    try:
        fcntl.flock(leases, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _answers(server):
    with suppress(Error, HttpError):
        return bool(server.sql("SELECT count(*) FROM tpch.tiny.nation"))
    return False


def _make_catalog_tables(postgres, server):
    from pyiceberg.catalog.sql import SqlCatalog

    postgres.create("iceberg").close()
    SqlCatalog(**server.lake("iceberg")).close()


def _coordinator_settings(server):
    authority, salt = Authority("Trino tests"), secrets.token_bytes(16)
    server.ca_file.write_bytes(authority.certificate)
    (_RUN / "server.pem").write_bytes(b"".join(reversed(authority.issue("trino"))))
    digest = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, 1000)
    (_RUN / "passwords").write_text(f"{USER}:1000:{salt.hex()}:{digest.hex()}\n")
    (_RUN / "token.key").write_text(server.token_key)
    etc = _RUN / "coordinator" / "etc"
    passwords = {"password-authenticator.name": "file", "file.password-file": _RUN / "passwords"}
    _write_properties(etc / "password-authenticator.properties", passwords)
    tpch = {"tpch.column-naming": "STANDARD", "tpch.double-type-mapping": "DECIMAL"}
    for name, settings in {"tpch": tpch, "memory": {}, "iceberg": server._iceberg("iceberg")}.items():
        _write_properties(etc / "catalog" / f"{name}.properties", {"connector.name": name, **settings})
    return {
        "coordinator": "true",
        "node-scheduler.include-coordinator": "true",
        "web-ui.enabled": "false",
        "query.max-history": 300,
        "query.min-expire-age": "1m",
        "http-server.http.port": server.port,
        "http-server.https.enabled": "true",
        "http-server.https.port": server.tls_port,
        "http-server.https.keystore.path": _RUN / "server.pem",
        "http-server.authentication.type": "PASSWORD,JWT",
        "http-server.authentication.jwt.key-file": _RUN / "token.key",
        "http-server.authentication.allow-insecure-over-http": "true",
    }


@contextmanager
def _node(server, name, settings):
    prefix, folder = fetched_bin("trino-server", VERSION, "java").parent, _RUN / name
    package = prefix / "opt" / "trino-server"
    (folder / "plugin").mkdir(parents=True)
    for plugin in _PLUGINS:
        (folder / "plugin" / plugin).symlink_to(package / "plugin" / plugin)
    shared = {
        "node.environment": "test",
        "node.id": name,
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "discovery.uri": f"http://127.0.0.1:{server.port}",
        "internal-communication.shared-secret": server.token_key[::-1],
        "plugin.dir": folder / "plugin",
        "catalog.management": "dynamic",
        "http-server.log.enabled": "false",
    }
    _write_properties(folder / "config.properties", shared | settings)
    _write_properties(folder / "log.properties", {"": "WARN", "org.glassfish": "ERROR"})
    options = [*_JVM, "-Dconfig=config.properties", "-Dlog.levels-file=log.properties"]
    command = [prefix / "bin" / "java", *options, "-cp", package / "lib" / "*", "io.trino.server.TrinoServer"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.kill()


def _write_properties(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt), shared_trino() as running:
        print(running.url, flush=True)
        signal.pause()
