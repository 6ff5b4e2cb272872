"""Decides who sees what: policies, state, evidence and the command line."""
