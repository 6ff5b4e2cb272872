"""The engine that relays a PostgreSQL server's rows as bytes."""
