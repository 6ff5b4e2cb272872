"""Answers the proxy's questions from the policy files and the state."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from govern.errors import GovernError
from govern.policy import NO_HISTORY, Caller, ColumnHistory, Policies, decide, misfits, sees_clear
from govern.policy.live import LivePolicies
from govern.state import State
from proxy.access import TableAccess
from proxy.catalog import Catalog, Table, TableName
from proxy.errors import INSUFFICIENT_PRIVILEGE, IO_ERROR, Refusal, SqlError
from proxy.wire.scram import decoy_verifier

_DAY = 86_400

log = logging.getLogger("govern")


@dataclass(frozen=True, eq=False)
class _Clearance:
    caller: Caller
    source: str
    policies: Policies
    today: date
    histories: Mapping[TableName, ColumnHistory]
    _decided: dict[TableName, TableAccess] = field(default_factory=dict)

    @property
    def policy_version(self) -> str:
        return self.policies.version

    def access(self, table: Table) -> TableAccess:
        if table.name not in self._decided:
            history = self.histories.get(table.name, NO_HISTORY)
            self._decided[table.name] = decide(self.caller, self.source, table, self.policies, self.today, history)
        return self._decided[table.name]

    def may_tokenize(self, tag: str) -> bool:
        return sees_clear(self.caller, tag, self.policies, self.today)


class PolicyAuthority:
    def __init__(self, policies: LivePolicies, state: State) -> None:
        self._live, self._state = policies, state
        self._login_key = state.key("login")
        self._histories: dict[str, Mapping[TableName, ColumnHistory]] = {}
        # These hold for one version of the policies, one UTC day, and one catalog of each source.
        self._clearances: dict[tuple[str, str | None, str, Catalog], _Clearance] = {}
        self._policies, self._day = policies.current, 0

    @property
    def policy_version(self) -> str:
        return self._live.current.version

    @property
    def has_rejected_edit(self) -> bool:
        return bool(self._live.mistakes)

    def stale(self) -> bool:
        return self._live.stale()

    def refresh(self) -> None:
        self._live.reload()

    def observe(self, source: str, catalog: Catalog) -> None:
        try:
            remembered = self._state.remember_columns(source, catalog)
        except GovernError as error:
            raise _state_failure(error) from None
        self._histories[source] = {table: ColumnHistory(*history) for table, history in remembered.items()}
        self._clearances = {}

    def misfits(self, source: str, catalog: Catalog) -> list[str]:
        return list(map(str, misfits(source, catalog, self._live.current, self._histories.get(source))))

    def verifier(self, user: str) -> str:
        try:
            stored = self._state.verifier(user)
        except GovernError as error:
            raise _state_failure(error) from None
        return stored if stored and user in self._live.current.users else decoy_verifier(user, self._login_key)

    def clearance(self, user: str, purpose: str | None, source: str, catalog: Catalog) -> _Clearance:
        policies, day = self._live.current, int(time.time()) // _DAY
        if policies is not self._policies or day != self._day:
            self._clearances, self._policies, self._day = {}, policies, day
        key, known = (user, purpose, source, catalog), self._clearances
        if key not in known:
            today = datetime.fromtimestamp(day * _DAY, UTC).date()
            known[key] = _Clearance(
                _caller(policies, user, purpose), source, policies, today, self._histories.get(source, {})
            )
        return known[key]


def _caller(policies: Policies, user: str, purpose: str | None) -> Caller:
    try:
        return policies.caller(user, purpose)
    except GovernError as error:
        raise Refusal(
            INSUFFICIENT_PRIVILEGE, str(error), hint="Users and their purposes are set in the policies."
        ) from None


def _state_failure(error: GovernError) -> SqlError:
    log.error("%s", error)
    return SqlError(IO_ERROR, "Govern cannot use its state", hint="The cause is in Govern's log.")
