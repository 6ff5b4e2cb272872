"""Runs statements side by side, since a small one on Trino spends much of its time waiting."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def ahead(function, items):
    """A future for each item. What no test has waited for is dropped at the end."""
    pool = ThreadPoolExecutor(4)
    try:
        yield {item: pool.submit(function, item) for item in items}
    finally:
        pool.shutdown(cancel_futures=True)


def each_at_once(function, items):
    with ahead(function, items) as futures:
        return [future.result() for future in futures.values()]
