"""Answers the proxy's questions from the policy files and the state."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from math import inf

from govern.clearance import PolicyClearance, as_writes
from govern.erasure.suppression import SuppressionList
from govern.errors import GovernError
from govern.lineage.graph import Graph
from govern.lineage.intents import Intent
from govern.lineage.store import Lineage
from govern.policy import Caller, ColumnHistory, Inheritance, Policies, misfits
from govern.policy.live import LivePolicies
from govern.policy.rules import Claims
from govern.policy.writing import Rights
from govern.state import State
from proxy.catalog import Catalog, TableName
from proxy.changes import Change
from proxy.errors import INSUFFICIENT_PRIVILEGE, IO_ERROR, Refusal, SqlError

_DAY = 86_400
_MOST_CLEARANCES = 50_000  # an identity provider's callers are not bounded by the policy files

log = logging.getLogger("govern")


class PolicyAuthority:
    def __init__(self, policies: LivePolicies, state: State, dialects: Mapping[str, str]) -> None:
        """`dialects` are by source."""
        self._live, self._dialects = policies, dialects
        self.lineage = Lineage(state)
        self._suppression = SuppressionList(state)
        self.histories: dict[str, Mapping[TableName, ColumnHistory]] = {}
        # These hold for one version of the policies and of the lineage, one UTC day, and one catalog of each source.
        self._clearances: dict[tuple[str, str | None, str, Catalog, Hashable], PolicyClearance] = {}
        self._inheritance, self._day = Inheritance(self.lineage.current, policies.current), 0
        self._latest = self._inheritance  # which any thread may replace
        self._has_bars = False  # and for as long as the suppression list is empty, or is not

    @property
    def policy_version(self) -> str:
        return self._live.current.version

    @property
    def policy_status(self) -> str:
        return self._live.status

    def stale(self, since: float = inf) -> bool:
        return self._live.stale(since) or self.lineage.stale()

    def refresh(self) -> None:
        before = self._live.current
        if self._live.stale():
            self._live.reload()
        with reporting_state():
            if self.lineage.stale():
                self.lineage.refresh()
            if self._live.current is not before:
                self.lineage.note(self._live.current)

    @property
    def bars_version(self) -> int:
        suppressed = self._suppression.latest
        return suppressed.version if suppressed else 0

    def bars_are_stale(self) -> bool:
        return self._suppression.stale()

    def refresh_bars(self) -> None:
        with reporting_state():
            self._suppression.current()

    def observe(self, source: str, catalog: Catalog) -> None:
        with reporting_state():
            self.histories[source] = self.lineage.observe(source, self._dialects[source], catalog, self._live.current)
        self._clearances = {}

    def intend(self, user: str, source: str, changes: Sequence[Change]) -> Intent | None:
        with reporting_state():
            return self.lineage.intend(as_writes(secrets.token_hex(8), user, source, changes), self._live.current)

    def settle(self, intent: object, *, committed: bool) -> None:
        """The engine's outcome stands whatever happens here, and the open intent keeps the data safe."""
        if isinstance(intent, Intent):
            try:
                self.lineage.settle(intent, self._live.current, committed=committed)
            except GovernError as error:
                log.error("a write stays under the lineage of both before and after it: %s", error)

    def misfits(self, source: str, catalog: Catalog) -> list[str]:
        """Tags every table, which spares the first catalog statement that work."""
        inheritance = self._inheritance_of(self.lineage.current, self._live.current)
        return list(map(str, misfits(source, catalog, inheritance.policies, self.histories.get(source), inheritance)))

    def _inheritance_of(self, graph: Graph, policies: Policies) -> Inheritance:
        known = self._latest
        if known.graph is not graph or known.policies is not policies:
            known = self._latest = Inheritance(graph, policies)
        return known

    def clearance(
        self, user: str, purpose: str | None, source: str, catalog: Catalog, claims: Hashable = None
    ) -> PolicyClearance:
        policies, graph, day = self._live.current, self.lineage.current, int(time.time()) // _DAY
        if policies is not self._inheritance.policies or graph is not self._inheritance.graph or day != self._day:
            self._clearances, self._inheritance, self._day = {}, self._inheritance_of(graph, policies), day
        if self._has_bars is not bool(self._suppression.latest.entries):
            self._clearances, self._has_bars = {}, not self._has_bars
        key, known = (user, purpose, source, catalog, claims), self._clearances
        if key not in known:
            assert claims is None or isinstance(claims, Claims)
            if len(known) >= _MOST_CLEARANCES:
                known.clear()
            today = datetime.fromtimestamp(day * _DAY, UTC).date()
            rights = Rights(_caller(policies, user, purpose, claims), source, policies, today)
            suppression = self._suppression if self._has_bars else None
            known[key] = PolicyClearance(rights, self._inheritance, self.histories.get(source, {}), suppression)
        return known[key]


def _caller(policies: Policies, user: str, purpose: str | None, claims: Claims | None) -> Caller:
    try:
        return policies.caller(user, purpose, claims)
    except GovernError as error:
        raise Refusal(
            INSUFFICIENT_PRIVILEGE, str(error), hint="Users and their purposes are set in the policies."
        ) from None


@contextmanager
def reporting_state() -> Iterator[None]:
    try:
        yield
    except GovernError as error:
        log.error("%s", error)
        raise SqlError(IO_ERROR, "Govern cannot use its state", hint="The cause is in Govern's log.") from None
