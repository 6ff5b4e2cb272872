"""`govern explain`: the SQL that the engine would get, and the rule behind each decision."""

from __future__ import annotations

import argparse
import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from govern.cli.output import print_json, printable
from govern.config import load_config
from govern.runtime import open_runtime
from govern.shell import BadArguments, choose_source, shell_session
from proxy.access import Reason, TableAccess
from proxy.sql.plan import Plan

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
        script = await session.read(options.sql)
        if len(script) != 1 or not (script[0].statement and script[0].statement.is_query):
            raise BadArguments("give exactly one query")
        plan = await session.explain(script[0])
    return {
        "user": options.user,
        "purpose": options.purpose,
        "policy_version": plan.footprint.policy_version,
        "sql": None if plan.refusal else plan.sql(plan.without_values(script[0].literals)),
        "fenced": plan.fenced,
        "refusal": _refusal(plan),
        "tables": [_table(f"{source}.{name}", access) for name, access in plan.decisions.items()],
    }


def _refusal(plan: Plan) -> str | None:
    """With the cause that a client is not told."""
    causes = []
    error: BaseException | None = plan.refusal
    while error:
        causes.append(str(error))
        error = error.__cause__
    return ": ".join(causes) or None


def _table(name: str, access: TableAccess) -> dict[str, Any]:
    return {
        "table": name,
        "allowed": access.allowed,
        "tags": access.tags,
        "filters": [{"where": each.sql, "column": each.column} for each in access.filters],
        "reasons": _reasons(access.reasons),
        "columns": [
            {"column": each.name, "tags": each.tags, "mask": str(each.mask), "reasons": _reasons(each.reasons)}
            for each in access.columns
        ],
    }


def _reasons(reasons: Iterable[Reason]) -> list[dict[str, Any]]:
    return [asdict(reason) for reason in reasons]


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
