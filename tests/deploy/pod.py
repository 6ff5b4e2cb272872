"""Does for a rendered pod what the kubelet and git-sync would, with a folder in place of its file system."""

import os
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPSConnection

from tests.deploy.chart import config_of, named, pod_of
from tests.projects import eventually
from tests.servers import free_port

# Without its capabilities, root is bound by the modes of files. Another user might not reach the interpreter.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"] if os.geteuid() == 0 else []


class Pod:
    def __init__(self, root, manifests, secrets):
        """`secrets` holds the keys and values of each Secret."""
        self.root, self.log, spec = root, root.with_suffix(".log"), pod_of(manifests)["spec"]
        self.container = named(spec["containers"], "govern")
        self.ports = {port["name"]: free_port() for port in self.container["ports"]}
        self.environment = {"TMPDIR": str(root / "tmp"), "HOME": str(root / "tmp"), "PATH": os.environ["PATH"]}
        for variable in self.container["env"]:
            reference = variable["valueFrom"]["secretKeyRef"]
            self.environment[variable["name"]] = secrets[reference["name"]][reference["key"]]
        writable = []
        for mount in self.container["volumeMounts"]:
            path, volume = self.path(mount["mountPath"]), named(spec["volumes"], mount["name"])
            (path.parent if "subPath" in mount else path).mkdir(parents=True, exist_ok=True)
            if "subPath" in mount:
                path.write_text(config_of(manifests).replace('": "/', f'": "{root}/'))
            elif "secret" in volume:
                for key, value in secrets[volume["secret"]["secretName"]].items():
                    (path / key).write_text(value)
            elif not mount.get("readOnly"):
                writable.append(path)
        self._synced = self.path(named(self.container["volumeMounts"], "policies")["mountPath"])
        self._sync = dict(each.split("=", 1) for each in named(spec["containers"], "git-sync")["args"])
        for path in {root, *root.rglob("*")} - {*writable, self._synced}:
            path.chmod(0o550 if path.is_dir() else 0o440)

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def sync(self, commit, files):
        top = self.path(self._sync["--root"])
        link, tree = top / self._sync["--link"], top / ".worktrees" / commit
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        stale = link.resolve() if link.exists() else None
        (top / "next").symlink_to(tree.relative_to(top))
        (top / "next").rename(link)
        if stale:
            shutil.rmtree(stale)

    def probe(self, kind):
        request = self.container[kind]["httpGet"]
        assert request["scheme"] == "HTTPS"
        return self.get(request["path"], request["port"])[0]

    def get(self, path, port="https"):
        trust = ssl.create_default_context(cafile=self.path("/etc/govern/tls/tls.crt"))
        connection = HTTPSConnection("127.0.0.1", self.ports[port], context=trust)
        try:
            connection.request("GET", path)
            answer = connection.getresponse()
            return answer.status, answer.read()
        except ConnectionRefusedError:
            return None, b""
        finally:
            connection.close()

    @contextmanager
    def running(self):
        arguments = [each.replace("0.0.0.0", "127.0.0.1") for each in self.container["args"]]
        for port in self.container["ports"]:
            arguments = [
                re.sub(f"={port['containerPort']}$", f"={self.ports[port['name']]}", each) for each in arguments
            ]
        command, folder = (
            [*UNPRIVILEGED, sys.executable, "-m", "govern", *arguments],
            self.path(self.container["workingDir"]),
        )
        with (
            self.log.open("w") as log,
            subprocess.Popen(command, cwd=folder, env=self.environment, stderr=log) as self.process,
        ):
            try:
                eventually(lambda: self.process.poll() is not None or '"serving"' in self.log.read_text())
                assert self.process.poll() is None, self.log.read_text()
                eventually(lambda: self.probe("startupProbe") == 200)
                yield self
            finally:
                self.process.kill()
