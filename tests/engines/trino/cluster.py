"""Ways to the shared Trino server that keep out of other tests' way."""

import asyncio

from proxy.engines.trino.address import Address, parse_url
from proxy.engines.trino.engine import TrinoEngine
from tests.engines.duckdb.client import KEY
from tests.trino_server import unique

ENDLESS = "SELECT max(l_comment) FROM tpch.sf1000.lineitem"


def own_schema(trino, catalog):
    trino.sql(f"CREATE SCHEMA {catalog}.{(schema := unique('engine'))}")
    return schema


def address(trino, catalog, *schemas):
    return Address(parse_url(trino.url), catalog, schemas)


def play(where, scenario):
    """Runs `scenario(connection)` to its end."""

    async def main():
        engine = TrinoEngine(where, KEY)
        try:
            await engine.catalog()
            return await scenario(await engine.connect())
        finally:
            await engine.close()

    return asyncio.run(main())


def states(trino, mark):
    """Of Govern's statements that hold the mark, as the cluster sees them."""
    listed = "SELECT coalesce(error_code, state) FROM system.runtime.queries WHERE source = 'govern' AND query LIKE"
    return [state for (state,) in trino.sql(f"{listed} '%{mark}%'")]
