"""The audit log: a keyed hash chain with one record for each statement."""

from govern.audit.log import AuditLog

__all__ = ["AuditLog"]
