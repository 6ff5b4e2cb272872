"""Turns whatever goes wrong at the desk into an answer that quotes nothing of the caller's."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException as AnyHTTPException

from govern.api.access import problems
from govern.custody import Refused
from govern.erasure.mishaps import FORESEEN, log_failure
from govern.erasure.requests.errors import BadRequest, Conflict, Expired, NoSuchRequest

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

PROBLEMS = problems(
    {
        403: "The user lacks the role, or the key is for other routes.",
        404: "There is no such request or hold.",
        409: "It does not fit the present status, or the Idempotency-Key was used for another request.",
        422: "The body or a parameter does not fit.",
        503: "A source, the state, the vault or the audit log cannot be used.",
    }
)

_STATUSES: dict[type[Exception], int] = {Refused: 403, NoSuchRequest: 404, Conflict: 409, Expired: 410, BadRequest: 422}


class DeskRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (AnyHTTPException, RequestValidationError):
                raise
            except Exception as error:
                raise answer_to(error) from None
            response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            return response

        return answer


def answer_to(error: Exception) -> HTTPException:
    if status := next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None):
        return HTTPException(status, str(error))
    log_failure("a call over HTTP failed", error)  # its text names the operator's files and servers
    if isinstance(error, FORESEEN):
        return HTTPException(503, "a source or Govern's state cannot be used; the cause is in Govern's log")
    return HTTPException(500, "Govern failed on this call; its log says where")
