"""Encodes Arrow batches as DataRow messages, a column at a time."""
