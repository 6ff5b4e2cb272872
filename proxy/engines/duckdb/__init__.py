"""The embedded DuckDB, which serves one database file read-only."""

from proxy.engines.duckdb.engine import DuckDBEngine

__all__ = ["DuckDBEngine"]
