"""The HTTP API."""

from __future__ import annotations

from fastapi import FastAPI
from fastapi.responses import JSONResponse

from govern.runtime import Runtime


def make_api(runtime: Runtime) -> FastAPI:
    api = FastAPI(title="Govern", openapi_url=None)

    @api.get("/healthz")
    async def health() -> JSONResponse:
        """A rejected edit is no reason to take the server out of service: the last good policy is in force."""
        if runtime.gateway.is_stale:
            await runtime.gateway.refresh()
        failing, rejected = runtime.audit.failing, runtime.authority.has_rejected_edit
        report = {
            "status": "failing" if failing else "degraded" if rejected else "ok",
            "policy_version": runtime.authority.policy_version,
            "policy_edit_rejected": rejected,
            "audit_log_writable": not failing,
        }
        return JSONResponse(report, status_code=503 if failing else 200)

    return api
