"""Puts tokens in the place of the values that a statement gives to `tokenize`."""

from __future__ import annotations

from dataclasses import replace

from proxy.access import Revealer
from proxy.session.portals import Portal
from proxy.sql.plan import NULL_TEXT, Lookup, Plan
from proxy.sql.shape import number_in, quote, unquote
from proxy.wire.framing import decode


def with_tokens(portal: Portal, plan: Plan, revealer: Revealer) -> Portal:
    """Blocking. A copy, since the next run must look the values up again."""
    literals, parameters = list(portal.prepared.literals), list(portal.parameters)
    absent: dict[tuple[str, str], str] = {}

    def find(lookup: Lookup, value: str) -> str | None:
        """Where NULL would make `<>` and NOT IN drop every row, a value with no token gets a text that is none."""
        token = revealer.token(lookup.tag, value)
        if token or not lookup.is_compared:
            return token
        return absent.setdefault((lookup.tag, value), f"tok_{len(absent)}")

    for lookup in plan.lookups:
        if not lookup.is_parameter:
            token = find(lookup, _spelled(literals[lookup.place]))
            literals[lookup.place] = quote(token) if token else NULL_TEXT
        elif (value := parameters[lookup.place]) is not None:
            token = find(lookup, decode(bytes(value)))
            parameters[lookup.place] = token.encode() if token else None
    return replace(portal, prepared=replace(portal.prepared, literals=literals), parameters=parameters)


def _spelled(literal: str) -> str:
    """A number as the vault spells it: 60.00 and 6e1 are 60."""
    if literal[0] == "'" or (number := number_in(literal)) is None:
        return unquote(literal)
    digits = f"{number:f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits
