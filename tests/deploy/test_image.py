"""The image is never built here, so these hold its files in step with the package."""

import re
import tomllib

from govern.init.automation import OFFERS, plan_automation
from tests.deploy.chart import DEPLOY, named, pod_of, render
from tests.workflow.repositories import git

PACKAGE = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
SHIPPED = PACKAGE["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


def test_a_build_is_given_what_it_needs_and_no_more():
    rules = [line for line in (DEPLOY.parent / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    copied = {name for names in re.findall(r"^COPY (\w.*) \S+$", DOCKERFILE, re.MULTILINE) for name in names.split()}
    needed = {*SHIPPED, *copied, PACKAGE["project"]["readme"], *PACKAGE["project"]["license-files"]}
    assert rules[0] == "*" and {rule[1:] for rule in rules if rule.startswith("!")} == needed


def test_the_wheel_has_of_deploy_just_what_init_writes(tmp_path):
    git(tmp_path, "init")
    written = plan_automation(tmp_path, OFFERS).files
    del written[tmp_path / ".gitlab-ci.yml"]
    shipped = {(DEPLOY.parent / name).read_text() for name in SHIPPED if name.startswith("deploy")}
    assert shipped == set(written.values())


def test_the_chart_and_the_image_agree():
    pod = pod_of(render())["spec"]
    container, last = named(pod["containers"], "govern"), dict(re.findall(r"^([A-Z]+) (.*)$", DOCKERFILE, re.MULTILINE))
    assert last["USER"] == "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    assert last["WORKDIR"] == container["workingDir"]
    assert last["EXPOSE"].split() == [str(port["containerPort"]) for port in container["ports"]]
