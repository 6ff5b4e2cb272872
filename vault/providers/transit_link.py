"""One HTTP exchange with HashiCorp Vault, and what its failure means."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests
from hvac.adapters import RawAdapter

from vault.errors import RootKeyError


class Unavailable(RootKeyError):
    """A failure that may pass."""


@dataclass(frozen=True)
class Server:
    url: str
    namespace: str | None = None
    ca_file: Path | None = None
    client_files: tuple[Path, Path] | None = None  # a certificate and its key
    retry_seconds: float = 10  # no attempt starts later than this after the first
    timeout_seconds: float = 10  # of each attempt


@dataclass(frozen=True)
class Answer:
    status: int
    complaint: str  # Vault's own words, less any secret that was sent
    body: dict[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status in (200, 204)


class Link:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.name = f"Vault at {server.url}"
        # hvac.Client would fill whatever is not given from VAULT_* variables and ~/.vault-token; its adapter does not.
        # A redirect would carry the token and the keys to an address that nobody configured.
        self._adapter = RawAdapter(server.url, namespace=server.namespace, allow_redirects=False)
        self._adapter.session.trust_env = False

    def send(self, method: str, path: str, token: str | None, body: Mapping[str, Any] | None = None) -> Answer:
        response = self._exchange(method, path, token, body)
        status, content = response.status_code, _content(response)
        complaint = " ".join(" ".join(map(str, content.get("errors") or ())).split()) or f"HTTP {status}"
        for secret in filter(None, (token, (body or {}).get("secret_id"))):
            complaint = complaint.replace(secret, "[hidden]")
        if status == 503 and "sealed" in complaint:
            raise Unavailable(f"{self.name} is sealed; unseal it, then try again")
        if status in (412, 429) or status >= 500:  # 412 comes from a replica that lags
            raise Unavailable(f"{self.name} cannot serve {path} now: {complaint}")
        if response.is_redirect:
            raise RootKeyError(f"{self.name} redirects {path}; give the address of the active node or a load balancer")
        if status == 200 and not content:
            raise RootKeyError(f"the answer from {self.server.url} is not Vault's; check the address")
        return Answer(status, complaint, content)

    def _exchange(self, method: str, path: str, token: str | None, body: Mapping[str, Any] | None) -> requests.Response:
        server = self.server
        try:
            return self._adapter.request(
                method,
                f"v1/{path}",
                headers={"X-Vault-Token": token} if token else None,
                raise_exception=False,
                json=body,
                timeout=server.timeout_seconds,
                verify=str(server.ca_file) if server.ca_file else True,
                cert=tuple(map(str, server.client_files)) if server.client_files else None,
            )
        except (requests.exceptions.InvalidHeader, UnicodeError):
            # The library's own message quotes the header.
            raise RootKeyError(f"the token or namespace for {self.name} holds a character that HTTP forbids") from None
        except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
            cause = _cause(error)
            if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
                advice = "check the address, the CA and the client certificate"
                raise RootKeyError(f"TLS with {self.name} failed: {cause}; {advice}") from None
            raise Unavailable(f"{self.name} is unreachable: {cause or 'the connection broke'}") from None
        except (OSError, ValueError) as error:
            raise RootKeyError(f"cannot call {self.name}: {error}") from None


def _content(response: requests.Response) -> dict[str, Any]:
    try:
        content = response.json()
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def _cause(error: BaseException | None) -> BaseException | None:
    """The system's own error, from under the layers that requests and urllib3 put around it."""
    while error and (isinstance(error, requests.RequestException) or not isinstance(error, OSError)):
        error = error.__cause__ or error.__context__
    return error
