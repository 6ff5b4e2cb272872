"""The tables that hold a transaction's rows until its commit, since Trino commits every statement by itself."""

from __future__ import annotations

import re
import secrets
import time

from proxy.catalog import TableName
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.trino.client import Client, TrinoFailure
from proxy.writes import STAGED

_STAGE = re.compile(rf"{STAGED}_\d+_[0-9a-f]{{16}}")


def new_stage(target: TableName) -> TableName:
    return TableName(target.schema, f"{STAGED}_{time.time():.0f}_{secrets.token_hex(8)}")


def is_stage(name: str) -> bool:
    return _STAGE.fullmatch(name) is not None


def drop_stages(client: Client) -> int:
    """Those of open transactions, whose commits then fail, and those that a crash has left. Returns how many."""
    listed = f"SELECT table_schema, table_name FROM information_schema.tables WHERE table_name LIKE '{STAGED}%'"
    served = client.address.schemas
    stages = [row for row in client.rows(listed) if is_stage(row[1]) and (not served or row[0] in served)]
    for stage in stages:
        client.execute(f"DROP TABLE IF EXISTS {seize(client, identifier(*stage), TableName(*stage))}")
    return len(stages)


def seize(client: Client, stage: str, beside: TableName) -> str:
    """Takes it from a commit that may be renaming it, whose table a DROP would rob of its files. Gives its new name."""
    new = new_stage(beside)
    seized = identifier(new.schema, new.name)
    try:
        client.execute(f"ALTER TABLE IF EXISTS {stage} RENAME TO {seized}")
    except TrinoFailure as failure:
        if failure.name != "NOT_SUPPORTED":
            raise
        return stage  # then no commit can rename it either
    return seized
