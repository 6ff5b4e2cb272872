"""Enforces decisions: SQL rewriting, the PostgreSQL wire protocol and the query engines."""
