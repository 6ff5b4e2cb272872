"""Makes the tables that several servers need to act as one."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table("state_facts", Column("name", Text, primary_key=True), Column("content", Text, nullable=False))
    op.create_table("wrapped_keys", Column("name", Text, primary_key=True), Column("wrapped", Text, nullable=False))
    op.create_table("leases", Column("name", Text, primary_key=True), Column("term", BigInteger, nullable=False))
    op.create_table(
        "console_sessions",
        Column("digest", Text, primary_key=True),
        Column("expires", BigInteger, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.add_column("scheduled_jobs", Column("attempts", Integer))
