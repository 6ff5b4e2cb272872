"""Makes the tables for API keys and for the clear types of protected columns."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "api_keys",
        Column("id", Text, primary_key=True),
        Column("user_name", Text, nullable=False),
        Column("digest", Text, nullable=False),
        Column("verbs", Text, nullable=False),
        Column("issued", BigInteger, nullable=False),
        Column("expires", BigInteger),
        Column("revoked", BigInteger),
    )
    op.create_table(
        "clear_types",
        Column("table_name", Text, primary_key=True),
        Column("column_name", Text, primary_key=True),
        Column("type_name", Text, nullable=False),
    )
