"""The rules in force, by tag. They change by pull request, never here."""

from __future__ import annotations

from fastapi import Response

from govern.console.coverage import Natures
from govern.console.visit import Page, Visit
from govern.policy.rules import UNCLASSIFIED, branch

_SIZE = 100


def _policies(visit: Visit) -> Response:
    policies = visit.premises.office.policies()
    ruled = policies.grants, policies.masks, policies.filters, policies.protection, policies.erasure, policies.retention
    tags = {UNCLASSIFIED}.union(policies.tags, *ruled)
    return visit.show(
        "policies.html",
        policies=policies,
        status=visit.premises.runtime.policies.status,
        leaf=visit.leaf(sorted(tags), _SIZE),
        above=lambda tag: [each for each in branch(tag) if each != tag and any(each in rules for rules in ruled)],
        natures=Natures(policies),
    )


PAGES = [Page("/policies", _policies, ("explain",), "POLICIES", menu=("Access", "Policies"))]
