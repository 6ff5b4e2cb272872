"""Says what would become of a query: the SQL that the engine would get, and the rule behind each decision."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from govern.shell import BadArguments
from proxy.access import Reason, TableAccess
from proxy.session.portals import Prepared
from proxy.session.session import Session
from proxy.sql.plan import Plan


async def explanation(session: Session, source: str, script: Sequence[Prepared]) -> dict[str, Any]:
    """Nothing is run."""
    if len(script) != 1 or not (script[0].statement and script[0].statement.is_query):
        raise BadArguments("give exactly one query")
    plan = await session.explain(script[0])
    return {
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
