"""Admits the holder of a key by the roles in the policies, and audits each refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from fastapi import HTTPException

from govern.api.access import Authenticated
from govern.api.doorkeeper import Bearer, unauthorized
from govern.custody import Requester
from govern.erasure.requests.office import Office
from govern.erasure.requests.records import now
from govern.policy import UnknownUser
from govern.policy.erasing import ROLES, Role


@dataclass(frozen=True)
class Officer:
    """A caller who was admitted to one route."""

    who: Requester
    roles: frozenset[Role]
    act: str
    office: Office

    def refuse(self, answer: HTTPException) -> NoReturn:
        self.office.record(self.who, self.act, outcome="refused")
        raise answer

    def need_for_others(self, role: Role, submitter: str) -> None:
        if submitter != self.who.user and role not in self.roles:
            self.refuse(HTTPException(403, f"somebody else submitted this request, so this needs the role `{role}`"))


def admitting(office: Office, act: str, *wanted: Role) -> Callable[..., Officer]:
    """A dependency that asks for any one of the roles. The act names the route in the audit log."""

    def admit(key: Authenticated) -> Officer:
        officer = Officer(key.requester(), roles_of(office, key), act, office)
        if key.status != "active":
            officer.refuse(unauthorized(f"this key is {key.status}"))
        if "requests" not in key.verbs:
            officer.refuse(HTTPException(403, "this key cannot handle requests; issue one with `--only requests`"))
        if officer.roles.isdisjoint(wanted):
            needed = " or ".join(f"`{role}`" for role in wanted)
            officer.refuse(HTTPException(403, f"this needs the role {needed}, from `roles:` in the policies"))
        return officer

    return admit


def roles_of(office: Office, key: Bearer) -> frozenset[Role]:
    policies = office.policies()
    try:
        caller, today = policies.caller(key.user, None, key.claims), now().date()
    except UnknownUser:
        return frozenset()
    return frozenset(role for role in ROLES if policies.has_role(caller, role, today))
