"""Every TPC-H and TPC-DS query, under masks and filters, gives on both engines what it gives on the twin."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import duckdb
import pytest

from tests.corpus.agreement import assert_agrees
from tests.corpus.answers import ask
from tests.corpus.warehouses import TPCDS, TPCH, copy_to_postgres, generate, make_twin
from tests.projects import Project

BENCHMARKS = {benchmark.name: benchmark for benchmark in (TPCH, TPCDS)}
ENGINES = ("duckdb", "postgres")
QUERIES = TPCH.queries() | TPCDS.queries()


@dataclass(frozen=True)
class Site:
    """Connections: two callers through the proxy, and two databases beside it."""

    ana: Any
    eve: Any
    twin: Any
    real: Any


@pytest.fixture(scope="module")
def sites(tmp_path_factory, postgres18):
    with ExitStack() as stack:
        built = {}

        def site(engine, name):
            if name not in built:
                built[name] = stack.enter_context(serve(BENCHMARKS[name], tmp_path_factory.mktemp(name), postgres18))
            return built[name][engine]

        yield site


@contextmanager
def serve(benchmark, folder, postgres):
    name = benchmark.name
    real, twin = folder / "real.duckdb", folder / "twin.duckdb"
    sources = {
        "duckdb": {"type": "duckdb", "path": str(real)},
        "postgres": {"type": "postgres", "url": postgres.url(name)},
    }
    project = Project(folder / "project", sources, benchmark.file(".yaml"))
    generate(benchmark, real)
    make_twin(benchmark, real, twin, project.key("hash"))
    with ExitStack() as stack:
        keep = stack.enter_context
        postgres_twin, postgres_real = keep(postgres.create(f"{name}_twin")), keep(postgres.create(name))
        copy_to_postgres(benchmark, twin, benchmark.twin_schema(), postgres_twin)
        copy_to_postgres(benchmark, real, benchmark.schema(), postgres_real)
        direct = {
            "duckdb": [keep(duckdb.connect(path, read_only=True)) for path in (twin, real)],
            "postgres": [postgres_twin, postgres_real],
        }
        keep(project.serving("ana", "eve"))
        yield {
            engine: Site(keep(project.connect("ana", engine)), keep(project.connect("eve", engine)), *direct[engine])
            for engine in ENGINES
        }


def test_no_query_is_missing():
    assert [len(benchmark.queries()) for benchmark in (TPCH, TPCDS)] == [22, 99]


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("engine", ENGINES)
def test_query_gives_the_twins_answer(sites, engine, query):
    site, sql = sites(engine, query.partition("/")[0]), QUERIES[query]
    expected = assert_agrees(ask(site.ana, sql), site.twin, sql)
    assert expected.has_content, expected.message


@pytest.mark.parametrize("query", QUERIES)
def test_unmasked_answer_would_not_pass_for_the_twins(sites, query):
    """On DuckDB alone, which is the faster: both engines hold the same rows."""
    site, sql = sites("duckdb", query.partition("/")[0]), QUERIES[query]
    unmasked = ask(site.real, sql)
    assert unmasked.has_content, unmasked.message
    with pytest.raises(AssertionError):
        assert_agrees(unmasked, site.twin, sql)


@pytest.mark.parametrize("query", TPCH.queries())
@pytest.mark.parametrize("engine", ENGINES)
def test_exempt_caller_gets_the_unmasked_answer(sites, engine, query):
    site, sql = sites(engine, TPCH.name), QUERIES[query]
    assert assert_agrees(ask(site.eve, sql), site.real, sql).has_content
