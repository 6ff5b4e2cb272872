"""Runs the compose file's scripts and settings on local servers. Only paths and addresses are changed."""

import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

from tests.deploy.chart import DEPLOY
from tests.projects import eventually
from tests.servers import fetched_bin, free_port, running_postgres
from tests.vault.transit_server import ENVIRONMENT


def compose(folder):
    program = fetched_bin("docker-compose", 5, "docker-compose") / "docker-compose"
    command = [program, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True)


def copy_of_compose(folder):
    return shutil.copytree(DEPLOY / "compose", folder / "deploy/compose", ignore=shutil.ignore_patterns(".env"))


class Estate:
    def __init__(self, folder, postgres):
        self.folder, self.postgres, self.vault_address = copy_of_compose(folder), postgres, f"127.0.0.1:{free_port()}"
        subprocess.run([self.folder / "make-secrets.sh"], check=True)
        done = compose(self.folder)
        assert (done.returncode, done.stderr) == (0, "")
        self.model = json.loads(done.stdout)
        self.vault_files = folder / "vault"
        self.vault_files.mkdir()
        for file in (self.folder / "vault").iterdir():
            file.write_text(self.localized(file.read_text()))

    def localized(self, text):
        for there, here in {
            "/etc/vault": self.folder / "vault",
            "/vault/file": self.vault_files,
            "postgres:5432": f"127.0.0.1:{self.postgres.port}",
            **{f"{host}:8200": self.vault_address for host in ("vault", "0.0.0.0", "127.0.0.1")},
        }.items():
            text = text.replace(there, str(here))
        return text

    def environment(self, service):
        return {name: self.localized(value) for name, value in self.model["services"][service]["environment"].items()}

    def fill_postgres(self):
        command = [self.postgres.bin / "psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", "postgres.sql"]
        subprocess.run(
            [*command, self.postgres.url("postgres")], cwd=self.folder, env=self.environment("postgres"), check=True
        )

    @contextmanager
    def running_vault(self):
        service, path = self.model["services"]["vault"], f"{fetched_bin('vault', 2, 'vault')}:{os.defpath}"
        environment = self.environment("vault") | ENVIRONMENT | {"PATH": path, "HOME": str(self.folder)}
        check = ["sh", "-c", self.localized(service["healthcheck"]["test"][1])]
        with subprocess.Popen(list(map(self.localized, service["entrypoint"])), env=environment) as process:

            def is_ready():
                """Asks directly, since each run of Vault's program is slow."""
                assert process.poll() is None
                with suppress(OSError), closing(HTTPConnection(self.vault_address, timeout=30)) as connection:
                    connection.request("GET", "/v1/sys/health")
                    return connection.getresponse().status == 200

            try:
                eventually(lambda: process.poll() is not None or (self.vault_files / "set-up").exists())
                eventually(is_ready)
                subprocess.run(check, env=environment, capture_output=True, check=True)
                yield
            finally:
                process.terminate()


@contextmanager
def running_estate(folder):
    with running_postgres(18, folder, hba="host all all 127.0.0.1/32 scram-sha-256\n") as postgres:
        estate = Estate(folder, postgres)
        estate.fill_postgres()
        with estate.running_vault():
            pass  # so that the tests meet a Vault that has been restarted
        with estate.running_vault():
            yield estate
