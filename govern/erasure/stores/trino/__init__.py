"""Erasure through a Trino cluster: in a `trino` source, and in an Iceberg source that names an engine."""
