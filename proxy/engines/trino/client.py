"""Runs statements on Trino, a page of rows at a time. Every call blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import urlsplit

import orjson
import requests
from requests.structures import CaseInsensitiveDict
from trino import constants
from trino.auth import JWTAuthentication
from trino.client import ClientSession, TrinoRequest
from trino.mapper import RowMapperFactory

from proxy.engines.trino.address import Address

_SECONDS = 10, 60  # to connect, and for an answer: Trino gives one every second or so, with rows or without
_REFUSALS = {401: "Trino refused the user, password or token", 403: "Trino does not let this user in"}


class TrinoFailure(Exception):
    """Its own text quotes nothing. `message` is Trino's, and may quote the statement and any value."""

    def __init__(
        self, name: str, message: str = "", kind: str = "", query: str = "", place: tuple[int, int] | None = None
    ) -> None:
        super().__init__(f"Trino failed with {name}")
        self.name, self.message, self.kind = name, message, kind  # kind: USER_ERROR, EXTERNAL and so on
        self.query, self.place = query, place  # Trino's id; the line and column, from 1


class Unreachable(TrinoFailure):
    """No answer, or not Trino's. A statement that was under way may have taken effect."""

    def __init__(self, cause: str) -> None:
        super().__init__("UNREACHABLE", cause)
        self.args = (cause,)


class Client:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._http = requests.Session()
        self._http.trust_env = False  # or the environment would override the CA file and the password
        self._http.max_redirects = 0
        self._http.verify = str(address.ca_file) if address.ca_file else True
        if address.password:
            self._http.auth = address.server.user.encode(), address.password.encode()  # type: ignore[assignment]
        elif address.token:
            JWTAuthentication(address.token).set_http_session(self._http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def execute(self, sql: str, schema: str | None = None) -> int:
        """Returns the number of rows that it wrote."""
        with self.statement(sql, schema=schema) as statement:
            statement.finish()
            return statement.written or 0

    def rows(self, sql: str, properties: Mapping[str, str] | None = None) -> Iterator[list[Any]]:
        """As Python's values, with one page in memory. Closing the iterator cancels the statement."""
        with self.statement(sql, properties=properties) as statement:
            while not statement.is_over:
                if page := statement.next_page():
                    yield from RowMapperFactory().create(statement.columns, legacy_primitive_types=False).map(page)

    def statement(
        self,
        sql: str,
        zone: str = "UTC",
        properties: Mapping[str, str] | None = None,
        path: str | None = None,
        prepared: str | None = None,
        schema: str | None = None,
    ) -> Statement:
        """Nothing is sent yet. The rest is Trino's session, in which `prepared` is the statement named `govern`."""
        address = self.address
        scheme, host, port, user = address.server
        session = ClientSession(
            user,
            catalog=address.catalog,
            schema=schema,
            source="govern",
            timezone=zone,
            properties=dict(properties or {}),
        )
        session.prepared_statements = {"govern": prepared} if prepared else {}
        host = f"[{host}]" if ":" in host else host
        request = _Request(host, port, session, self._http, scheme, request_timeout=_SECONDS)
        return Statement(request, sql, path)


class _Request(TrinoRequest):
    path: str | None = None

    @property
    def http_headers(self) -> CaseInsensitiveDict[Any]:
        """Without an encoding, rows come from the coordinator itself, and never by way of a store's files."""
        headers: CaseInsensitiveDict[Any] = super().http_headers
        headers[constants.HEADER_ENCODING] = None
        headers["X-Trino-Path"] = self.path
        headers.setdefault(constants.HEADER_PREPARED_STATEMENT, None)  # or an earlier statement's would stay
        return headers


class Statement:
    """One thread advances it. Any may cancel it."""

    def __init__(self, request: _Request, sql: str, path: str | None) -> None:
        self.columns: list[dict[str, Any]] = []  # as Trino describes them, once it has
        self.written: int | None = None
        self.is_over = False
        self._request, self._sql = request, sql
        self._next: str | None = None
        self._is_canceled = False
        request.path = path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def next_page(self) -> list[list[Any]]:
        """Rows as JSON has them; none only at the end."""
        while not self.is_over:
            if page := self._advance():
                return page
        return []

    def finish(self) -> list[list[Any]]:
        return [row for page in iter(self.next_page, []) for row in page]

    def _advance(self) -> list[list[Any]]:
        if self._is_canceled:
            raise TrinoFailure("USER_CANCELED")
        # The library repeats a request that fails. That is safe: Trino runs a posted statement only once its
        # `nextUri` is asked for, and gives the same page for the same address.
        with _reaching():
            response = self._request.get(self._next) if self._next else self._request.post(self._sql)
        answer = _answer(response)
        following = answer.get("nextUri")
        # Only the path counts, so that the password goes nowhere but where the source's URL says.
        self._next = following and self._request.get_url(urlsplit(following).path)
        self.is_over = not following
        if error := answer.get("error"):
            self.is_over = True
            at = error.get("errorLocation")
            place = at and (at["lineNumber"], at["columnNumber"])
            name, message, kind = (error.get(key, "") for key in ("errorName", "message", "errorType"))
            raise TrinoFailure(name, message, kind, answer["id"], place)
        self.columns = answer.get("columns") or self.columns
        self.written = answer.get("updateCount", self.written)
        if self._is_canceled:  # meanwhile, perhaps before there was an address to tell
            self.cancel()
        page: list[list[Any]] = answer.get("data") or []
        return page

    def cancel(self) -> None:
        """If Trino cannot be told, it ends the statement itself after its `query.client.timeout`."""
        self._is_canceled = True
        if (following := self._next) and not self.is_over:
            with suppress(Unreachable), _reaching():
                self._request.delete(following)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except requests.exceptions.SSLError:
        raise Unreachable("Trino's certificate is not trusted, or it does not speak TLS there; see ca_file") from None
    except requests.Timeout:
        raise Unreachable("Trino does not answer in time") from None
    except requests.TooManyRedirects:
        raise Unreachable("Trino's address redirects to another; give that one as the source's url") from None
    except requests.RequestException:
        raise Unreachable("Trino cannot be reached") from None
    except OSError:
        raise Unreachable("the ca_file cannot be read") from None


def _answer(response: requests.Response) -> dict[str, Any]:
    if (
        response.status_code == 400 and response.request.method == "POST"
    ):  # as for a prepared statement that it cannot parse
        raise TrinoFailure("BAD_REQUEST", response.text, "USER_ERROR")
    if not response.ok:
        raise Unreachable(_REFUSALS.get(response.status_code, f"Trino answered with HTTP {response.status_code}"))
    with suppress(orjson.JSONDecodeError):
        answer = orjson.loads(response.content)
        if isinstance(answer, dict) and "id" in answer and "stats" in answer:
            return answer
    raise Unreachable("what answers at Trino's address is not Trino")
