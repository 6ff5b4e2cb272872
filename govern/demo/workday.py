"""Gives the console something to show: an analyst's tables, and a queue of requests. No customer's row is changed."""

from __future__ import annotations

import asyncio
from datetime import timedelta

from govern.config.requests import Regulation
from govern.custody import Requester
from govern.demo.project import SOURCE
from govern.erasure.requests.desk import Desk
from govern.erasure.requests.records import Kind, now
from govern.runtime import Runtime
from govern.shell import query, shell_client

OFFICER = "officer"

_MODELS = """
    CREATE TABLE sandbox.purchases AS
    SELECT c.id AS customer_id, c.email, c.country, o.total
    FROM customer c JOIN orders o ON o.customer_id = c.id;

    CREATE TABLE sandbox.customer_value AS
    SELECT customer_id, email, country, sum(total) AS spent FROM sandbox.purchases GROUP BY 1, 2, 3;

    CREATE TABLE sandbox.campaign AS
    SELECT v.customer_id, v.email AS contact, l.number, v.country
    FROM sandbox.customer_value v LEFT JOIN sandbox.call_list l ON l.customer_id = v.customer_id;
"""


async def begin_workday(runtime: Runtime) -> None:
    await query(runtime, SOURCE, "analyst", None, _MODELS)
    await asyncio.to_thread(_take_requests, runtime)


def _take_requests(runtime: Runtime) -> None:
    """As in a project that asks for approval. The server's worker carries out the one that gets it."""
    settings = runtime.config.requests.model_copy(update={"approval": True})
    config = runtime.config.model_copy(update={"requests": settings})
    desk = Desk(config, runtime.policies, runtime.state, runtime.vault, runtime.audit)
    support, officer = (Requester(user, None, shell_client()) for user in ("support", OFFICER))

    def submit(kind: Kind, name: tuple[str, str], regulation: Regulation, days_ago: int) -> str:
        received = now() - timedelta(days=days_ago)
        return desk.submit(support, kind, "customer", [name], regulation=regulation, received=received)[0].id

    submit("erasure", ("pii.email", "ben3@example.com"), "gdpr", 24)
    submit("portability", ("id.customer", "14"), "lgpd", 17)
    submit("erasure", ("pii.phone", "+44 7700 900021"), "ccpa", 6)
    desk.hold(officer, submit("erasure", ("id.customer", "32"), "gdpr", 12), "A disputed payment is before the court")
    desk.approve(officer, submit("access", ("pii.email", "mia2@example.net"), "gdpr", 3))
    desk.reject(officer, submit("erasure", ("id.customer", "45"), "ccpa", 9))
