"""`govern explain`: the SQL that the engine would get, and the rule behind each decision."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Iterator
from typing import Any

from govern.cli.output import print_json, printable
from govern.config import load_config
from govern.explanation import explanation
from govern.runtime import open_runtime
from govern.shell import choose_source, shell_session

_REFUSED = 5


def run(options: argparse.Namespace) -> int:
    report = asyncio.run(_explain(options))
    if options.format == "json":
        print_json(report)
    else:
        print("\n".join(map(printable, _lines(report))))
    return _REFUSED if report["refusal"] else 0


async def _explain(options: argparse.Namespace) -> dict[str, Any]:
    config = load_config(options.project)
    source = choose_source(config, options.source)
    async with (
        open_runtime(config, [source]) as runtime,
        shell_session(runtime, source, options.user, options.purpose, options.sql) as session,
    ):
        report = await explanation(session, source, await session.read(options.sql))
    return {"user": options.user, "purpose": options.purpose, **report}


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"Refused: {report['refusal']}" if report["refusal"] else report["sql"]
    for table in report["tables"]:
        yield ""
        yield f"{table['table']}: {'allowed' if table['allowed'] else 'not allowed'}"
        yield from _because(table["reasons"], "  ")
        for column in table["columns"]:
            if column["mask"] != "clear" or column["reasons"]:
                yield f"  {column['column']} [{', '.join(column['tags'])}]: {column['mask']}"
                yield from _because(column["reasons"], "    ")
    yield ""
    yield f"Policy version {report['policy_version']}"


def _because(reasons: list[dict[str, Any]], indent: str) -> Iterator[str]:
    for reason in reasons:
        yield f"{indent}{reason['text']}" + (f"  ({reason['place']})" if reason["place"] else "")
