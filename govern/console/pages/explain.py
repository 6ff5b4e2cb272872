"""What would become of one caller's query. Nothing is run."""

from __future__ import annotations

from typing import Any

from anyio import from_thread
from fastapi import Response

from govern.console.coverage import Natures
from govern.console.visit import Page, Visit
from govern.explanation import explanation
from govern.policy import PurposeNotHeld, UnknownUser
from govern.shell import BadArguments, StatementFailed
from proxy.errors import SqlError
from proxy.session.portals import Prepared
from proxy.session.session import Session
from proxy.settings import PURPOSE


def _form(visit: Visit, report: dict[str, Any] | None = None, problem: str | None = None) -> Response:
    policies = visit.premises.office.policies()
    return visit.show(
        "explain.html",
        422 if problem else 200,
        users=sorted(policies.users),
        purposes=sorted({purpose for user in policies.users.values() for purpose in user.purposes}),
        sources=list(visit.premises.runtime.gateway.sources),
        natures=Natures(policies),
        given=visit.fields if report or problem else {},
        report=report,
        problem=problem,
    )


def _explain(visit: Visit) -> Response:
    """Posted, since a query's literals may be personal."""
    user, purpose, source = (visit.fields.get(name, "") for name in ("user", "purpose", "source"))
    try:
        visit.premises.office.policies().caller(user, purpose or None)
    except (UnknownUser, PurposeNotHeld) as error:
        return _form(visit, problem=str(error))
    if source not in visit.premises.runtime.gateway.sources:
        return _form(visit, problem="choose a source")
    act, sql = f"EXPLAIN AS {user}" + (f" FOR {purpose}" if purpose else ""), visit.text("sql").replace("\r\n", "\n")
    try:
        report = from_thread.run(_explained, visit, source, user, purpose, sql)
    except (BadArguments, SqlError) as error:
        visit.record(act)
        return _form(visit, problem=str(StatementFailed(error) if isinstance(error, SqlError) else error))
    visit.record(act, (table["table"] for table in report["tables"]))
    return _form(visit, report)


async def _explained(visit: Visit, name: str, user: str, purpose: str, sql: str) -> dict[str, Any]:
    gateway = visit.premises.runtime.gateway
    source = gateway.sources[name]
    if gateway.is_stale:
        await gateway.refresh()
    session = Session(gateway, source, user, visit.who.client)
    try:
        await session.start({PURPOSE: purpose} if purpose else {})
        # Not through the session, which would audit a mistake under the chosen caller's name.
        statements, literals = await gateway.read(sql, source.dialect, session.state.variables.escapes)
        return await explanation(session, name, [Prepared(statement, literals, sql) for statement in statements])
    finally:
        await session.close()


PAGES = [
    Page("/explain", _form, ("explain",), "EXPLAIN", menu=("Access", "Explain a query")),
    Page("/explain", _explain, ("explain",), "EXPLAIN", "POST"),
]
