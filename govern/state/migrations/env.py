"""Alembic runs this file to migrate, inside the transaction that the caller holds."""

from alembic import context

from govern.state.schema import schema_version

context.configure(connection=context.config.attributes["connection"], version_table=schema_version.name)
context.run_migrations()
