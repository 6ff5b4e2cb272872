"""`govern load`: reads a file, protects its tagged columns, and writes all of it or nothing."""
