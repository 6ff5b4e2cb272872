"""What Govern remembers between runs: keys, password verifiers, the history of columns, and the audit log's tables."""

from govern.state.store import State, open_database, open_state

__all__ = ["State", "open_database", "open_state"]
