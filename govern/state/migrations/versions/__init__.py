"""One Alembic revision a file, numbered from 1."""
