"""Reads cookies and forms, and turns away a form that another site has sent."""

from __future__ import annotations

import hmac
from typing import Literal
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from starlette.datastructures import ImmutableMultiDict

Fields = ImmutableMultiDict[str, str]
Cookie = Literal["govern-session", "govern-login"]

_LARGEST = 256 << 10
_FORGED = "this form has expired, or came from another site; open the page again, and repeat what you did"


async def read_form(request: Request, token: str | None) -> Fields:
    """With no token to expect, every form is turned away."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LARGEST:
            raise HTTPException(413, f"the form is larger than the limit of {_LARGEST >> 10} KiB")
    fields = Fields(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    # A neighbouring host or port can plant a cookie of its own, so the browser's word on the origin counts too.
    is_own = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (is_own and token and hmac.compare_digest(fields.get("csrf", "").encode(), token.encode())):
        raise HTTPException(403, _FORGED)
    return fields


def cookie(request: Request, name: Cookie) -> str:
    return request.cookies.get(_spelt(request, name), "")


def set_cookie(request: Request, response: Response, name: Cookie, value: str) -> None:
    """An empty value removes it. The origin tells of TLS that ends at a load balancer."""
    is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    age = None if value else 0
    response.set_cookie(_spelt(request, name), value, age, secure=is_secure, httponly=True, samesite="lax")


def _spelt(request: Request, name: Cookie) -> str:
    return f"__Host-{name}" if request.scope["scheme"] == "https" else name
