"""Serves a test module's tables on an engine when a test first asks for it."""

from contextlib import ExitStack
from functools import partial

import pytest

from tests.twin.engines import DuckDatabase, PostgresDatabase
from tests.twin.estate import served


@pytest.fixture(scope="module")
def serve(request, tmp_path_factory):
    """`serve(engine, tables, views, policy)` gives an estate, which the module's later tests on that engine share."""
    estates = {}

    def estate(engine, *contents):
        if engine not in estates:
            folder = tmp_path_factory.mktemp(engine)
            if engine == "duckdb":
                new_database = partial(DuckDatabase, folder)
            else:
                new_database = partial(PostgresDatabase, request.getfixturevalue(engine))
            estates[engine] = stack.enter_context(served(new_database, folder / "project", *contents))
        return estates[engine]

    with ExitStack() as stack:
        yield estate
