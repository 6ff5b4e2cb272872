"""Puts a project's parts together: its sources, its policies, its state, its audit log and its vault."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from govern.audit import AuditLog
from govern.authority import PolicyAuthority
from govern.config import Config
from govern.defining import SharedTurn
from govern.policy.live import LivePolicies
from govern.project_vault import ProjectVault
from govern.revealer import VaultRevealer
from govern.sources import dialects, open_engine
from govern.state import State, open_state
from govern.state.last_good import LastGoodPolicies
from govern.state.postgres import Postgres
from proxy.gateway import Gateway, Source


@dataclass(frozen=True)
class Runtime:
    gateway: Gateway
    authority: PolicyAuthority
    state: State
    audit: AuditLog
    policies: LivePolicies
    vault: ProjectVault
    config: Config


@asynccontextmanager
async def open_runtime(config: Config, sources: Iterable[str], *, serving: bool = False) -> AsyncIterator[Runtime]:
    # Only a server keeps its policies: a command may be run in a checkout that nobody has reviewed.
    keeps = serving and config.last_good_policies
    policies = None if keeps else LivePolicies(config.policies, config.folder, config.sources)
    with open_state(config) as state, AuditLog(state) as audit, ProjectVault(config, state) as vault:
        policies = policies or LivePolicies(config.policies, config.folder, config.sources, LastGoodPolicies(state))
        hash_key, authority = state.key("hash"), PolicyAuthority(policies, state, dialects(config))
        opened = [
            Source(name, open_engine(config, name, hash_key), frozenset(config.sources[name].functions))
            for name in sources
        ]
        if isinstance(state.database, Postgres):
            for source in opened:
                source.defining = SharedTurn(state.database, source.name)
        gateway = Gateway(opened, authority, audit, VaultRevealer(vault, state, policies))
        try:
            yield Runtime(gateway, authority, state, audit, policies, vault, config)
        finally:
            await gateway.close()
