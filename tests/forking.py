"""Starts processes by forking a server that has done the imports.

A fresh interpreter would spend seconds on those, and a plain fork would share connections. A test process has only one
such server, so there is one list of what it imports.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

from govern.cli import main

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("alembic.command", "duckdb", "pg8000", "pyiceberg.catalog.sql", "govern.cli.erase", "govern.cli.load"),
        *(f"govern.cli.{name}" for name in ("serve", "query", "check", "test", "diff", "scan", "catalog", "audit")),
        *(f"proxy.engines.{kind}.engine" for kind in ("postgres", "duckdb", "lake", "trino")),
        *(f"govern.erasure.stores.{kind}" for kind in ("postgres", "duckdb", "iceberg", "delta", "files")),
        *("tests.erasure.requests.test_kills", "tests.load.killing"),
        *("tests.vault.core.people", "tests.vault.core.processes", "tests.vault.core.sites"),
    ]
)


class ForkedCommand:
    """`govern` in a process of its own, with as much of Popen as the tests use. The streams are files' paths."""

    def __init__(self, arguments, folder, streams):
        self._process = FORKS.Process(target=_run, args=(list(map(str, arguments)), folder, streams, dict(os.environ)))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("govern", timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, folder, streams, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), ["govern", *arguments]
    sys.exit(main())
