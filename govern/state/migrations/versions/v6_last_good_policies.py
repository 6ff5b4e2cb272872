"""Makes the table for the policy files that a server last put in force."""

from alembic import op
from sqlalchemy import Column, Text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table("last_good_policies", Column("seal", Text, primary_key=True), Column("body", Text, nullable=False))
