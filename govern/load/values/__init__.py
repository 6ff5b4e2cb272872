"""Types and their values: what a text could be, and converting it without change."""
