"""A Trino cluster, which serves one of its catalogs as a source."""
