"""Scratch Govern projects, driven as users drive them: through the command line and the server's ports."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg

from govern.config import load_config
from govern.state import open_state
from proxy.wire.scram import make_verifier

PASSWORD = "only for tests"


class Done(NamedTuple):
    """A command that was run in this process."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def new_interpreter(arguments, folder, streams):
    with streams[0].open() as stdin, streams[1].open("a") as stdout, streams[2].open("a") as stderr:
        command = [sys.executable, "-m", "govern", *arguments]
        return subprocess.Popen(command, cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr)


class Project:
    launch = staticmethod(new_interpreter)  # as benchmarks need it; tests fork

    def __init__(self, folder, sources, policy):
        """`sources` is the section of govern.yaml; `policy` is YAML text, or the data for it."""
        self.folder = folder
        self.log = folder / "serve.log"
        self.port = self.http_port = self.process = None
        (folder / "policies").mkdir(parents=True)
        (folder / "govern.yaml").write_text(json.dumps({"sources": sources}))
        self.write_policy(policy)

    def write_policy(self, policy):
        text = policy if isinstance(policy, str) else json.dumps(policy, indent=1)
        (self.folder / "policies" / "policy.yaml").write_text(text, encoding="utf-8")

    def run(self, *arguments, stdin=""):
        with tempfile.TemporaryDirectory() as scratch:
            streams = [Path(scratch, name) for name in ("in", "out", "err")]
            for stream, text in zip(streams, (stdin, "", ""), strict=True):
                stream.write_text(text)
            process = self.launch(arguments, self.folder, streams)
            try:
                code = process.wait(120)
            finally:
                process.kill()
            return subprocess.CompletedProcess(arguments, code, streams[1].read_text(), streams[2].read_text())

    def json(self, *arguments):
        done = self.run(*arguments, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def key(self, name):
        with open_state(load_config(self.folder)) as state:
            return state.key(name)

    def url(self, user, source):
        return f"postgresql://{user}:{PASSWORD.replace(' ', '%20')}@127.0.0.1:{self.port}/{source}"

    def connect(self, user, source, *, autocommit=True, **options):
        return psycopg.connect(self.url(user, source), autocommit=autocommit, **options)

    @contextmanager
    def serving(self, *users, options=()):
        """Runs `govern serve` on free ports, with a password for each of the users."""
        with open_state(load_config(self.folder)) as state:
            for user in users:
                state.set_verifier(user, make_verifier(PASSWORD))
        self.log.write_text("")
        arguments = "serve", "--port", "0", "--http-port", "0", *options
        self.process = process = self.launch(arguments, self.folder, (Path(os.devnull), self.log, self.log))
        try:
            self.port, self.http_port = self._ports()
            yield self
        finally:
            process.send_signal(signal.SIGINT)  # SIGTERM would wait for open transactions
            try:
                process.wait(30)
            finally:
                process.kill()
        assert "internal error" not in self.log.read_text(), self.log.read_text()

    def _ports(self):
        def announced():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"SQL on \S+:(\d+), HTTP on \S+:(\d+)", self.log.read_text())

        return map(int, eventually(announced).groups())


def eventually(probe, seconds=60):
    """Waits for the probe to give something true. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
