"""The callers for whom access is worked out: the users, and those whom only an identity provider knows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from govern.policy import Caller, Policies
from govern.review.changes import EVERYONE, Who
from proxy.access import Scalar, Value

Trait: TypeAlias = tuple[str, Scalar]  # a key of `for`, with one value


class Unknown(str):
    """What a placeholder holds for a caller who may have any value. No condition matches it."""

    __slots__ = ()


class _Stranger(Caller):
    def fact(self, name: str) -> Value:
        known, unknown = super().fact(name), Unknown(f":{name}")
        return (*known, unknown) if isinstance(known, tuple) else unknown if known is None else known


@dataclass(frozen=True, slots=True, eq=False)
class Persona:
    who: Who
    kind: Literal["user", "group", "provider"]
    user: str | None = None
    purpose: str | None = None
    groups: tuple[str, ...] = ()  # the direct ones; a user's are in the policies, as are their attributes
    attributes: Mapping[str, tuple[Scalar, ...]] = field(default_factory=dict)
    _callers: dict[Policies, Caller | None] = field(default_factory=dict, init=False, repr=False)

    def under(self, policies: Policies) -> Caller | None:
        """None for a user, or a purpose of theirs, that this version does not have."""
        if policies not in self._callers:
            self._callers[policies] = self._caller(policies)
        return self._callers[policies]

    @property
    def traits(self) -> frozenset[Trait]:
        """All that is known of one who is not a user."""
        single = {"user": self.user, "purpose": self.purpose}
        listed = {"groups": self.groups, **self.attributes, **{key: (each,) for key, each in single.items() if each}}
        return frozenset((key, value) for key, values in listed.items() for value in values)

    def can_call(self, *versions: Policies) -> bool:
        """No token can bear a declared user's name, and the user has a persona of their own."""
        return self.kind == "user" or self.user is None or not all(each.reserves(self.user) for each in versions)

    def _caller(self, policies: Policies) -> Caller | None:
        if self.kind != "user":
            name = Unknown(":user") if self.user is None else self.user
            return _Stranger(name, self.purpose, policies.arbiter.all_groups(self.groups), self.attributes)
        declared = policies.users.get(self.who.name)
        is_held = declared and self.purpose in (None, *declared.purposes)
        return policies.caller(self.who.name, self.purpose) if is_held else None


def users(*versions: Policies) -> list[Persona]:
    """Each user with no purpose, and with each of theirs."""
    purposes: dict[str, set[str]] = {}
    for policies in versions:
        for name, user in policies.users.items():
            purposes.setdefault(name, set()).update(user.purposes)
    return [
        Persona(Who(name, "" if purpose is None else f"purpose: {purpose}"), "user", name, purpose)
        for name in sorted(purposes)
        for purpose in (None, *sorted(purposes[name]))
    ]


def groups(*versions: Policies) -> list[Persona]:
    """Somebody in no group, and a member of each group of whom nothing else is known."""
    return [stranger(()), *(stranger([("groups", name)]) for name in group_names(*versions))]


def group_names(*versions: Policies) -> list[str]:
    held = {group for policies in versions for user in policies.users.values() for group in user.groups}
    return sorted(held.union(*(policies.arbiter.groups for policies in versions)))


def stranger(traits: Iterable[Trait]) -> Persona:
    """A caller from an identity provider, with these traits and no other that a rule asks for."""
    values: dict[str, tuple[Scalar, ...]] = {}
    for key, value in sorted(traits, key=lambda trait: (trait[0] != "purpose", trait[0], str(trait[1]))):
        values[key] = (*values.get(key, ()), value)
    direct = tuple(map(str, values.pop("groups", ())))
    when = ", ".join(f"{key}: {_listed(each)}" for key, each in values.items())
    user, purpose = (str(values.pop(key)[0]) if key in values else None for key in ("user", "purpose"))
    who = Who(f"group:{'+'.join(direct)}" if direct else EVERYONE, when)
    return Persona(who, "provider" if when or len(direct) > 1 else "group", user, purpose, direct, values)


def _listed(values: tuple[Scalar, ...]) -> str:
    written = [str(value).lower() if isinstance(value, bool) else str(value) for value in values]
    return written[0] if len(written) == 1 else f"[{', '.join(written)}]"
