"""Puts a project's parts together: its sources, its policies, its state and its audit log."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from govern.audit import AuditLog
from govern.authority import PolicyAuthority
from govern.config import Config, DuckDBSource
from govern.errors import GovernError
from govern.policy.live import LivePolicies
from govern.state import State, open_state
from proxy.engines import Engine
from proxy.gateway import Gateway, Source


@dataclass(frozen=True)
class Runtime:
    gateway: Gateway
    authority: PolicyAuthority
    state: State
    audit: AuditLog


@asynccontextmanager
async def open_runtime(config: Config, sources: Iterable[str]) -> AsyncIterator[Runtime]:
    policies = LivePolicies(config.policies, config.folder, config.sources)
    with open_state(config) as state, AuditLog(state) as audit:
        hash_key, authority = state.key("hash"), PolicyAuthority(policies, state)
        opened = [
            Source(name, open_engine(config, name, hash_key), frozenset(config.sources[name].functions))
            for name in sources
        ]
        gateway = Gateway(opened, authority, audit)
        try:
            yield Runtime(gateway, authority, state, audit)
        finally:
            await gateway.close()


def open_engine(config: Config, name: str, hash_key: bytes) -> Engine:
    """Imports only the engine that is needed: DuckDB and Arrow take most of a second."""
    source = config.sources[name]
    if isinstance(source, DuckDBSource):
        from proxy.engines.duckdb import DuckDBEngine

        return DuckDBEngine(source.path, hash_key)
    from proxy.engines.postgres import PostgresEngine

    try:
        return PostgresEngine(source.url.get_secret_value(), hash_key)
    except ValueError as error:
        raise GovernError(f"source {name} in govern.yaml: {error}") from None
