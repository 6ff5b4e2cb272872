"""Compares who may handle privacy requests, and use the console."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from govern.policy import Policies
from govern.policy.erasing import ROLES, Role
from govern.policy.rules import Grant
from govern.review.bearing import Bearing, days
from govern.review.changes import Change, Direction, Target, Who
from govern.review.classing import Crowd
from govern.review.personas import Persona, groups, users
from govern.review.stewardship.scope import causes


def compare_roles(base: Policies, head: Policies, today: date) -> Iterator[Change]:
    """Only a declared user holds a role, and states no purpose for it. A group stands for its future members too."""
    if not (base.roles or head.roles):
        return
    crowd = Crowd([each for each in (*users(base, head), *groups(base, head)) if not each.who.when], base, head)
    for role in ROLES:
        bearing = Bearing(grants=frozenset(each.roles.get(role, ()) for each in (base, head)))
        found: dict[tuple[bool, date, tuple[str, ...]], list[Who]] = defaultdict(list)
        for members in crowd.classes(bearing):
            turns: dict[bool, tuple[date, tuple[str, ...]]] = {}
            for day in days(bearing, today):
                before, after = (_holding(members[0], each, role, day) for each in (base, head))
                if bool(before) != bool(after):
                    turns.setdefault(bool(after), (day, causes(before, after)))
            for gains, turn in turns.items():
                found[gains, *turn] += (member.who for member in members)
        for (gains, day, rules), who in found.items():
            was, now = ("none", role) if gains else (role, "none")
            since = day if day != today else None
            direction: Direction = "widened" if gains else "narrowed"
            yield Change("role", direction, was, now, tuple(who), (Target(None),), since, rules)


def _holding(persona: Persona, policies: Policies, role: Role, day: date) -> list[Grant]:
    caller = persona.under(policies)
    is_held, grant = policies.arbiter.permits(caller, policies.roles.get(role, ()), day) if caller else (False, None)
    return [grant] if is_held and grant else []
