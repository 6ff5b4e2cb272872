"""PostgreSQL as an engine. Its rows are relayed as bytes, undecoded."""

from proxy.engines.postgres.engine import PostgresEngine

__all__ = ["PostgresEngine"]
