"""Turns a caller's statement into one that reads only what they may see. Pure: no I/O."""
