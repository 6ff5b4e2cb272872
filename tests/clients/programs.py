"""The clients that are not Python packages. Each is fetched on first use, into the cache that the servers have.

Java and Node.js come from the machine. `python -m tests.clients.programs` fetches everything ahead of time.
"""

import fcntl
import os
import shutil
import subprocess
import sys

from tests.servers import CACHE, fetched_bin, own_folder

NODE_PACKAGES = ("pg@8.23.1", "pg-cursor@2.22.1")
JDBC_PACKAGE = "libpostgresql-jdbc-java"
ODBC_MAJOR = 17
_QUICK_JAVA = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8")


def java(program, *arguments, stdin=""):
    """Runs one .java file with the JDBC driver, and gives what it printed."""
    return _run(["java", *_QUICK_JAVA, "-cp", jdbc_driver(), program, *arguments], stdin)


def node(program, *arguments, stdin=""):
    """Runs a script that can `require("pg")`, and gives what it printed."""
    return _run(["node", program, *arguments], stdin, NODE_PATH=node_modules())


def odbc(program, *arguments, stdin=""):
    """Runs a Python script that can `import pyodbc`, and gives what it printed.

    It gets a process of its own, since the driver needs a later OpenSSL than the tests may have loaded.
    """
    return _run([sys.executable, program, *arguments], stdin, LD_LIBRARY_PATH=odbc_driver().parent)


def jdbc_url(port, database, user, password):
    return f"jdbc:postgresql://127.0.0.1:{port}/{database}?user={user}&password={password.replace(' ', '%20')}"


def odbc_url(port, database, user, password):
    return f"Driver={odbc_driver()};Server=127.0.0.1;Port={port};Database={database};Uid={user};Pwd={password}"


def jdbc_driver():
    return _debian(JDBC_PACKAGE, "download") / "usr/share/java/postgresql.jar"


def chromium():
    """The browser on the PATH, or else Debian's, with the variables that it needs."""
    if installed := shutil.which("chromium"):
        return installed, {}
    folder = _debian("chromium", "install", "--download-only", "--no-install-recommends", "--yes")
    libraries = {str(library.parent) for library in folder.glob("**/*-linux-gnu/**/lib*.so*")}
    return folder / "usr/lib/chromium/chromium", {"LD_LIBRARY_PATH": os.pathsep.join(sorted(libraries))}


def node_modules():
    def fetch(folder):
        _run(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *NODE_PACKAGES])

    return _cached("-".join(NODE_PACKAGES), fetch) / "node_modules"


def odbc_driver():
    return fetched_bin("psqlodbc", ODBC_MAJOR, "isql").parent / "lib" / "psqlodbcw.so"


def _debian(package, *command):
    def fetch(folder):
        """Unpacked rather than installed, which needs no root."""
        for partial in ("lists/partial", "lists/archives/partial"):
            (folder / partial).mkdir(parents=True)
        options = f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}/lists", "Debug::NoLocking=1"
        apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
        _run([*apt, "update"], folder=folder)
        _run([*apt, *command, package], folder=folder)
        for archive in list(folder.rglob("*.deb")):
            _run(["dpkg-deb", "--extract", archive, folder])
        shutil.rmtree(folder / "lists")

    return _cached(package, fetch)


def _cached(name, fetch):
    folder = own_folder(CACHE) / name
    complete = folder / ".complete"
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(folder)
            complete.touch()
    return folder


def _run(command, stdin="", folder=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        list(map(str, command)), input=stdin, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout[-200:]}{done.stderr}"
    return done.stdout


if __name__ == "__main__":
    print(jdbc_driver(), node_modules(), odbc_driver(), chromium()[0], sep="\n")
