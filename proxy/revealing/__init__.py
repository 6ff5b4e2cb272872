"""Carries out `tokenize` and `detokenize`: on the way to the engine, and on the rows that come back from it."""
