"""One caller's session: statements in, rows out, each statement decided, enforced and recorded."""
