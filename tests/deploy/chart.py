"""Runs Helm on the chart."""

import json
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.servers import fetched_bin

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm"
NAMESPACE = "governance"


def helm(*command, values=None):
    """`values` are laid over the chart's example."""
    program = fetched_bin("kubernetes-helm", 4, "helm") / "helm"
    options = ["--namespace", NAMESPACE, "--values", CHART / "example.yaml", "--values", "-"]
    with tempfile.TemporaryDirectory() as home:
        arguments = [program, *command, CHART, *options]
        return subprocess.run(
            arguments, input=json.dumps(values or {}), env={"HOME": home}, capture_output=True, text=True
        )


def render(values=None, release="bank"):
    done = helm("template", release, values=values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def one(manifests, kind):
    (found,) = (each for each in manifests if each["kind"] == kind)
    return found


def pod_of(manifests):
    return one(manifests, "Deployment")["spec"]["template"]


def named(items, name):
    (found,) = (each for each in items if each["name"] == name)
    return found


def config_of(manifests):
    return one(manifests, "ConfigMap")["data"]["govern.yaml"]
