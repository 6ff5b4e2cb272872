"""Makes the tables for keys, verifiers, column history and the audit log."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "key_fingerprints",
        Column("name", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
    )
    op.create_table(
        "verifiers",
        Column("user_name", Text, primary_key=True),
        Column("verifier", Text, nullable=False),
    )
    op.create_table(
        "known_tables",
        Column("source", Text, primary_key=True),
        Column("schema_name", Text, primary_key=True),
        Column("table_name", Text, primary_key=True),
        Column("memory", Text, nullable=False),
    )
    _create_audit_tables()


def _create_audit_tables() -> None:
    op.create_table(
        "audit_records",
        Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("format", Integer, nullable=False),
        Column("started_us", BigInteger, nullable=False),
        Column("duration_us", BigInteger, nullable=False),
        Column("user_name", Text, nullable=False),
        Column("purpose", Text),
        Column("source", Text, nullable=False),
        Column("client", Text, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("sqlstate", Text),
        Column("row_count", BigInteger, nullable=False),
        Column("footprint", Text, nullable=False),
        Column("hash", Text, nullable=False),
    )
    op.create_table(
        "audit_footprints",
        Column("digest", Text, primary_key=True),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "audit_head",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("sequence", BigInteger, nullable=False),
        Column("hash", Text, nullable=False),
        Column("seal", Text, nullable=False),
    )
