"""Lays lineage out as cards and arrows, which a template draws as SVG."""
