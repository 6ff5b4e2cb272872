"""The PostgreSQL protocol as bytes in, values out. Pure: no I/O."""
