from contextlib import ExitStack
from functools import partial

import pytest

from tests.trino.database import TrinoDatabase
from tests.twin.estate import served


@pytest.fixture(scope="module")
def serve(trino, tmp_path_factory):
    """`serve(tables, views, policy)` gives an estate that lasts as long as the module."""
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp("trino") / "project"
        yield lambda *contents: stack.enter_context(served(partial(TrinoDatabase, trino), folder, *contents))
