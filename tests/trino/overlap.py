"""Runs statements side by side, since a small one on Trino spends much of its time waiting."""

from concurrent.futures import ThreadPoolExecutor


def outcomes(function, items):
    """A finished future for each item. None runs on, since `requests` reads the environment that pytest changes."""
    with ThreadPoolExecutor(4) as pool:
        return {item: pool.submit(function, item) for item in items}


def each_at_once(function, items):
    for outcome in outcomes(function, items).values():
        outcome.result()
