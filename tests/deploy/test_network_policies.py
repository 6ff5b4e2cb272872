"""Judges connections by the rendered policies, under the rules that Kubernetes documents for them."""

from ipaddress import ip_address, ip_network
from itertools import permutations
from typing import NamedTuple

from tests.deploy.chart import NAMESPACE, pod_of, render

PORTS = (22, 53, 443, 5353, 5432, 6543, 8200, 8543)


class Host(NamedTuple):
    namespace: str | None  # none outside the cluster
    labels: dict
    address: str = "10.0.0.1"


def selects(selector, labels):
    assert set(selector) <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def is_peer(peer, home, host):
    if "ipBlock" in peer:
        return ip_address(host.address) in ip_network(peer["ipBlock"]["cidr"])
    namespaces = peer.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": home}})
    in_namespace = host.namespace and selects(namespaces, {"kubernetes.io/metadata.name": host.namespace})
    return in_namespace and selects(peer.get("podSelector", {}), host.labels)


def lets(manifests, host, direction, other, port):
    """A pod that no policy selects is open, and so is a rule that lists no peers or no ports."""
    policies = [
        each["spec"]
        for each in manifests
        if each["kind"] == "NetworkPolicy" and each["metadata"]["namespace"] == host.namespace
        if selects(each["spec"]["podSelector"], host.labels) and direction in each["spec"]["policyTypes"]
    ]
    for rule in (rule for policy in policies for rule in policy.get(direction.lower()) or []):
        peers = rule.get("from" if direction == "Ingress" else "to")
        if not peers or any(is_peer(peer, host.namespace, other) for peer in peers):
            if not rule.get("ports") or {"protocol": "TCP", "port": port} in rule["ports"]:
                return True
    return not policies


def connections(manifests):
    """All that are possible to or from Govern, and to the warehouse."""
    govern = pod_of(manifests)["metadata"]["labels"]
    hosts = {
        "govern": Host(NAMESPACE, govern),
        "another release": Host(NAMESPACE, pod_of(render(release="other"))["metadata"]["labels"]),
        "Govern's labels elsewhere": Host("sandbox", govern),
        "Govern's labels beside the shop": Host("warehouse", govern),
        "shop": Host("warehouse", {"app": "shop"}),
        "standby": Host("warehouse", {"app": "shop", "role": "standby"}),
        "the shop's labels elsewhere": Host("sandbox", {"app": "shop"}),
        "backup": Host("warehouse", {"app": "backup"}),
        "analyst": Host("analytics", {}),
        "monitor": Host("monitoring", {}),
        "state": Host(NAMESPACE, {"app": "govern-state"}),
        "vault": Host("vault", {}),
        "dns": Host("kube-system", {"k8s-app": "kube-dns"}),
        "git": Host(None, {}, "192.0.2.10"),
        "internet": Host(None, {}, "198.51.100.1"),
    }
    return {
        (source, target, port)
        for source, target in permutations(hosts, 2)
        if "govern" in (source, target) or target == "shop"
        for port in PORTS
        if lets(manifests, hosts[source], "Egress", hosts[target], port)
        if lets(manifests, hosts[target], "Ingress", hosts[source], port)
    }


def test_only_what_is_listed_gets_through():
    assert connections(render()) == {
        ("analyst", "govern", 6543),
        ("monitor", "govern", 8543),
        ("govern", "shop", 5432),
        ("govern", "standby", 5432),
        ("govern", "state", 5432),
        ("govern", "vault", 8200),
        ("govern", "dns", 53),
        ("govern", "dns", 5353),
        ("govern", "git", 22),
        ("backup", "shop", 5432),
        *(("standby", "shop", port) for port in PORTS),
    }


def test_an_empty_list_admits_nobody():
    nobody = {"sqlClients": [], "httpClients": [], "dns": [], "warehouses": {"shop": {"alsoAdmit": []}}}
    found = connections(render({"networkPolicy": nobody}))
    assert {source for source, _, _ in found} == {"govern", "standby"}
    assert {target for _, target, _ in found} == {"shop", "standby", "state", "vault", "git"}


def test_without_the_policies_the_warehouse_is_open():
    assert ("analyst", "shop", 5432) in connections(render({"networkPolicy": {"enabled": False}}))
