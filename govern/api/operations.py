"""What an orchestrator and a monitor ask. None of it needs a login."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from govern.station import Station
from proxy.errors import SqlError


def operation_routes(station: Station) -> APIRouter:
    router, runtime = APIRouter(), station.runtime

    @router.get("/healthz", responses={503: {"description": "The audit log cannot be written."}})
    async def health() -> JSONResponse:
        """A rejected edit is no reason to take the server out of service: the last good policy is in force."""
        if runtime.gateway.is_stale:
            with suppress(SqlError):  # a state that is down is logged, and shows in the audit log's health
                await runtime.gateway.refresh()
        failing, policies = runtime.audit.failing, runtime.authority.policy_status
        report = {
            "status": "failing" if failing else "ok" if policies == "current" else "degraded",
            "policy_version": runtime.authority.policy_version,
            "policy_status": policies,
            "policy_edit_rejected": policies == "rejected",
            "audit_log_writable": not failing,
        }
        return JSONResponse(report, status_code=503 if failing else 200)

    @router.get("/livez")
    async def liveness() -> JSONResponse:
        """Answers for as long as the process does. A restart would lose the audit records that wait."""
        return JSONResponse({"status": "alive"})

    @router.get("/readyz", responses={503: {"description": "It is draining, or the audit log cannot be written."}})
    async def readiness() -> JSONResponse:
        """Whether to send new clients here."""
        hindrance = station.hindrance
        return JSONResponse({"status": hindrance or "ready"}, status_code=503 if hindrance else 200)

    @router.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(station.meter.exposition(), media_type=CONTENT_TYPE_LATEST)

    return router
