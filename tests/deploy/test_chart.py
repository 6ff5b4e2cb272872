import json
import re
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest

from govern.config import parse_config
from tests.deploy.chart import DEPLOY, config_of, helm, named, one, pod_of, render

SECRET = "hunter2"
HOSTILE = "a\"b' \\ #: {{ .Release.Name }}\n---\nkind: Secret\nhostNetwork: true\n$(SHOP_URL) $$ <&> \u00e9\u2028x"
LAKE = {"type": "rest", "uri": "https://catalog:8181/a", "token": "${SHOP_URL}", "s3.endpoint": "https://s3:9000"}
VARIANTS = {
    "example": {},
    "from a ConfigMap": {
        "policies": {"configMap": "policies", "git": {"repo": ""}},
        "networkPolicy": {"enabled": False},
        "strategy": "Recreate",
        "userId": None,
        "replicas": 1,
    },
    "everything": {
        "image": {"digest": "sha256:" + "0" * 64, "pullSecrets": ["123"]},
        "config": {
            "sources": {
                "lake": {"type": "iceberg", "catalog": LAKE},
                "hive": {
                    "type": "trino",
                    "url": "https://govern@trino:8443",
                    "catalog": "hive",
                    "password": "${SHOP_URL}",
                },
                "crm": {"type": "postgres", "url": "postgresql://govern:${SHOP_URL}@crm:5432/crm"},
            },
            "limits": {"connections": 1_000_000, "idle": "off"},
            "oidc": {"issuer": "https://login.example.com", "audience": "no"},
        },
        "policies": {
            "git": {"repo": "https://git.example.com/p", "sshSecret": "", "httpsSecret": "a", "caSecret": "b"}
        },
        "shutdown": {"drainSeconds": 1_000_000},
        "service": {"type": "LoadBalancer", "sqlPort": 5432, "annotations": {"internal": "true"}},
        "workers": 4,
        "serviceAccountName": "govern",
        "tolerations": [{"key": "data", "operator": "Exists"}],
    },
}


@pytest.fixture(scope="module", params=VARIANTS)
def values(request):
    return VARIANTS[request.param]


@pytest.fixture(scope="module")
def manifests(values):
    return render(values)


def test_helm_finds_no_fault(values):
    done = helm("lint", "--strict", values=values)
    assert done.returncode == 0, done.stdout


def test_each_manifest_fits_the_schema_of_kubernetes(manifests):
    for manifest in manifests:
        kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)


def test_the_drain_that_govern_reads_fits_the_grace_period(manifests):
    config, pod = parse_config(config_of(manifests).encode(), Path("/project")), pod_of(manifests)["spec"]
    _, pause = named(pod["containers"], "govern")["lifecycle"]["preStop"]["exec"]["command"]
    assert int(pause) + config.limits.drain + 10 <= pod["terminationGracePeriodSeconds"]


def test_the_pod_meets_the_restricted_standard(manifests):
    pod = pod_of(manifests)["spec"]
    assert pod["securityContext"]["runAsNonRoot"] and not pod["automountServiceAccountToken"]
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert {kind for volume in pod["volumes"] for kind in volume} == {"name", "configMap", "secret", "emptyDir"}
    for container in pod["containers"] + pod.get("initContainers", []):
        context = dict(container["securityContext"])
        assert context.pop("runAsUser", None) != 0
        confined = {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert context == confined


def test_secrets_are_only_referred_to_and_each_reaches_one_program(manifests):
    assert "Secret" not in {each["kind"] for each in manifests}
    pod = pod_of(manifests)["spec"]
    server, *syncers = pod["containers"] + pod.get("initContainers", [])
    mounts = [{mount["name"] for mount in each["volumeMounts"]} for each in (server, *syncers)]
    assert set().union(*mounts) == {volume["name"] for volume in pod["volumes"]}
    assert all(mounts[0] & each == {"policies"} for each in mounts[1:])
    assert named(server["volumeMounts"], "policies")["readOnly"]
    assert all(
        set(variable) == {"name", "valueFrom"} for each in (server, *syncers) for variable in each.get("env", [])
    )
    assert set(re.findall(r"\$\{(\w+)", config_of(manifests))) == {variable["name"] for variable in server["env"]}


def test_the_service_and_the_budget_select_the_pods(manifests):
    pod, service = pod_of(manifests), one(manifests, "Service")["spec"]
    for selector in service["selector"], one(manifests, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"]:
        assert selector and selector.items() <= pod["metadata"]["labels"].items()
    ports = named(pod["spec"]["containers"], "govern")["ports"]
    assert [port["targetPort"] for port in service["ports"]] == [port["name"] for port in ports]


def test_an_edit_of_the_configuration_replaces_the_pods():
    edited = render({"config": {"limits": {"connections": 7}}})
    assert pod_of(edited)["metadata"]["annotations"] != pod_of(render())["metadata"]["annotations"]


def test_the_default_image_is_this_release():
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    assert named(pod_of(render())["spec"]["containers"], "govern")["image"].endswith(f":{version}")


def test_hostile_text_stays_text():
    texts = {"note": HOSTILE}
    manifests = render(
        {
            "config": {"oidc": {"issuer": "https://login.example.com", "audience": HOSTILE}},
            "policies": {"git": {"repo": HOSTILE, "ref": HOSTILE, "path": HOSTILE, "image": HOSTILE}},
            "service": {"annotations": texts},
            "networkPolicy": {"warehouses": {"shop": {"podLabels": texts}}},
            "podAnnotations": texts,
            "nodeSelector": texts,
        }
    )
    assert sorted(each["kind"] for each in manifests) == sorted(each["kind"] for each in render())
    config, pod = parse_config(config_of(manifests).encode(), Path("/project")), pod_of(manifests)
    assert (config.oidc.audience.expand(), str(config.policies)) == (HOSTILE, f"/policies/current/{HOSTILE}")
    assert pod["metadata"]["annotations"]["note"] == HOSTILE
    assert pod["spec"]["nodeSelector"] == one(manifests, "Service")["metadata"]["annotations"] == texts
    # As the kubelet reads an argument.
    written = named(pod["spec"]["containers"], "git-sync")["args"]
    arguments = [
        re.sub(r"\$\$|\$\(\w+\)", lambda found: "$" if found[0] == "$$" else "a value", each) for each in written
    ]
    assert arguments[:2] == [f"--repo={HOSTILE}", f"--ref={HOSTILE}"]


def source(**settings):
    return {"config": {"sources": {"shop": settings}}}


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (source(url=f"postgresql://govern:{SECRET}@shop/shop"), "config.sources.shop.url holds a secret"),
        (source(url=f"postgresql://shop/shop?password={SECRET}"), "config.sources.shop.url holds a secret"),
        (source(type="trino", password=SECRET), "config.sources.shop.password holds a secret"),
        (source(catalog={"s3.secret-access-key": SECRET}), "s3.secret-access-key holds a secret"),
        (source(catalog={"auth": {"oauth2": {"client_secret": SECRET}}}), "client_secret holds a secret"),
        (source(catalog={"header.Authorization": f"Bearer {SECRET}"}), "Authorization holds a secret"),
        ({"config": {"root_key": {"secret_id": SECRET + "${SHOP_URL}"}}}, "secret_id holds a secret"),
        ({"policies": {"git": {"repo": f"https://{SECRET}@git.example.com/p"}}}, "repo holds a login"),
        (source(url="${OTHER}"), "${OTHER}, which is not under secretEnv"),
        (source(type="duckdb"), "/config/sources/shop/type"),
        ({"config": {"state": ".govern"}}, "'state' not allowed"),
        ({"config": {"limits": {"drain": "1h"}}}, "drain"),
        ({"config": {"root_key": {"type": "file"}}}, "/config/root_key"),
        ({"config": {"root_key": {"type": "file", "path": "/etc/govern/secrets/a/b"}}}, "with NAME in secretFiles"),
        ({"tls": {"secret": ""}}, "/tls/secret"),
        ({"secretFiles": ["../../project"]}, "/secretFiles/0"),
        ({"policies": {"configMap": "both"}}, "either policies.git.repo or policies.configMap"),
        ({"policies": {"git": {"path": "a/../../etc"}}}, "inside the repository"),
        ({"networkPolicy": {"egress": {"git": {"to": []}}}}, "/networkPolicy/egress/git/to"),
        ({"networkPolicy": {"sqlClients": [{}]}}, "/networkPolicy/sqlClients/0"),
        ({"networkPolicy": {"sqlClients": [{"namespaceSelector": {"team": "a"}}]}}, "'team' not allowed"),
        ({"networkPolicies": {}}, "'networkPolicies' not allowed"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_wrong_values_are_refused_without_quoting_a_secret(wrong, cause):
    done = helm("template", "bank", values=wrong)
    assert done.returncode and cause in done.stderr, json.dumps(wrong)
    assert SECRET not in done.stdout + done.stderr
