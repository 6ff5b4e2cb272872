"""Puts tokens in the place of the values that a statement gives to `tokenize`."""

from __future__ import annotations

from dataclasses import replace

from proxy.access import Revealer
from proxy.session.portals import Portal
from proxy.sql.plan import Plan
from proxy.sql.shape import quote, unquote
from proxy.wire.framing import decode


def with_tokens(portal: Portal, plan: Plan, revealer: Revealer) -> Portal:
    """Blocking. A copy, since the next run must look the values up again."""
    literals, parameters = list(portal.prepared.literals), list(portal.parameters)
    for lookup in plan.lookups:
        if not lookup.is_parameter:
            token = revealer.token(lookup.tag, unquote(literals[lookup.place])) or lookup.absent
            literals[lookup.place] = quote(token) if token else "NULL"
        elif (value := parameters[lookup.place]) is not None:
            token = revealer.token(lookup.tag, decode(bytes(value))) or lookup.absent
            parameters[lookup.place] = token.encode() if token else None
    return replace(portal, prepared=replace(portal.prepared, literals=literals), parameters=parameters)
