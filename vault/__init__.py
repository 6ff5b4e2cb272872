"""Keeps secrets: tokens, per-subject keys, and the root keys that wrap them."""
