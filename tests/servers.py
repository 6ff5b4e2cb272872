"""Real PostgreSQL servers for the tests. `python -m tests.servers MAJOR` prints that version's bin folder."""

import argparse
import asyncio
import fcntl
import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

MAJORS = (18, 15)
# Neither the home folder nor $TMPDIR: under root the server runs as `nobody`, who may enter neither.
PUBLIC = Path("/var/tmp")
CACHE = PUBLIC / f"govern-test-servers-{os.geteuid()}"
SETTINGS = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off", "jit": "off"}
TRUST_OWNER = "host all owner 127.0.0.1/32 trust\n"
TRUST_ALL = "host all all 127.0.0.1/32 trust\n"
PATIENCE = 60


def postgres_bin(major):
    return fetched_bin("postgresql", major, "postgres")


def fetched_bin(package, major, program):
    """The folder of that version's programs, which are fetched from conda-forge on first use."""
    cache = own_folder(CACHE)
    prefix = cache / f"{package}-{major}"
    complete = prefix / ".complete"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete.exists() and (prefix / "bin" / program).exists()):
            shutil.rmtree(prefix, ignore_errors=True)
            _install(f"{package} {major}.*", prefix)
            complete.touch()
    return prefix / "bin"


def own_folder(folder):
    """Makes the folder, and refuses one in which another user could have left programs."""
    folder.mkdir(mode=0o755, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise RuntimeError(f"{folder} must be a folder that only you can write to; remove it")
    folder.chmod(0o755)
    return folder


def _install(spec, prefix):
    import rattler

    async def install():
        gateway = rattler.Gateway(cache_dir=prefix.parent / "index")
        host = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=host)
        await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)

    umask = os.umask(0o022)
    try:
        asyncio.run(install())
    finally:
        os.umask(umask)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    """One server on loopback, whose superuser `owner` needs no password."""

    def __init__(self, major, data, log):
        self.major = major
        self.bin = postgres_bin(major)
        self.data = data
        self.log = log
        self.port = free_port()
        self._process = None

    def url(self, database, user="owner"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database):
        return psycopg.connect(self.url(database), autocommit=True)

    def create(self, name):
        with self.connect("postgres") as admin:
            admin.execute(psycopg.sql.SQL("CREATE DATABASE {}").format(psycopg.sql.Identifier(name)))
        return self.connect(name)

    def initialize(self, files):
        _hand_over(self.data)
        if self._spawn("initdb", "-U", "owner", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").wait():
            raise RuntimeError(f"initdb failed:\n{self.log.read_text()}")
        for name, content in files.items():
            path = self.data / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o600)
            _hand_over(path)

    def start(self):
        if self._process:
            return
        self._process = self._spawn("postgres", "-p", str(self.port))
        deadline = time.monotonic() + PATIENCE
        while not self._ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"PostgreSQL {self.major} did not start:\n{self.log.read_text()}")
            time.sleep(0.02)

    def stop(self):
        """Shuts down in good order: each client is told why."""
        self._end(signal.SIGINT)

    def kill(self):
        """Ends every process at once, as a crash would."""
        self._end(signal.SIGQUIT)

    def _end(self, how):
        if self._process:
            self._process.send_signal(how)
            self._process.wait(PATIENCE)
            self._process = None

    def _ready(self):
        try:
            lines = (self.data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return False
        return lines[:1] == [str(self._process.pid)] and lines[-1].strip() == "ready"

    def _spawn(self, program, *arguments):
        account = _server_account()
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
        command = [self.bin / program, "-D", self.data, *arguments]
        with self.log.open("ab") as log:
            return subprocess.Popen(command, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log, **identity)


def _server_account():
    """PostgreSQL does not run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _hand_over(path):
    if account := _server_account():
        os.chown(path, account.pw_uid, account.pw_gid)


@contextmanager
def running_postgres(major, folder, *, settings=None, hba=TRUST_ALL, files=None):
    """Runs a new server, with its log in `folder`, which may be private: the data is kept elsewhere.

    `hba` is the text of pg_hba.conf, after a line that trusts `owner`. `files` maps names to contents that are put in
    the data folder for the server alone: `server.crt` and `server.key`, with `settings={"ssl": "on"}`, give TLS.
    """
    configuration = "".join(f"{name} = '{value}'\n" for name, value in (SETTINGS | (settings or {})).items())
    with tempfile.TemporaryDirectory(prefix="govern-postgres-", dir=PUBLIC) as data:
        server = Postgres(major, Path(data), Path(folder) / f"postgresql-{major}.log")
        server.initialize({"postgresql.auto.conf": configuration, "pg_hba.conf": TRUST_OWNER + hba, **(files or {})})
        try:
            server.start()
            with server.connect("postgres") as admin:
                admin.execute("CREATE ROLE postgres SUPERUSER LOGIN")
            yield server
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("major", type=int, choices=MAJORS)
    print(postgres_bin(parser.parse_args().major))
