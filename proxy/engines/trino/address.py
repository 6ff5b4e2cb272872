"""Where a Trino catalog is, and how to log in."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from proxy.catalog import TableName

_PORTS = {"http": 80, "https": 443}


class Server(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str


@dataclass(frozen=True)
class Address:
    server: Server
    catalog: str
    schemas: tuple[str, ...] = ()  # the only ones that count; none for all
    default_schema: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        if self.server.scheme != "https" and (self.password or self.token or self.ca_file):
            raise ValueError("a password, a token or a ca_file needs an https:// URL")
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise ValueError("the token holds a line break or another character that a header cannot")


def is_addressable(name: TableName) -> bool:
    """Trino puts every name in lower case, and has no schema within another."""
    return "." not in name.schema and str(name) == str(name).lower()


def parse_url(url: str, user: str | None = None) -> Server:
    """Raises a ValueError that does not quote the URL."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ValueError("the URL's host or port is malformed") from None
    if parts.scheme not in _PORTS or not parts.hostname:
        raise ValueError("expected the URL of a Trino coordinator")
    if parts.password is not None:
        raise ValueError("the password belongs under 'password', not in the URL")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("the URL must end with the host or port")
    if parts.username and user not in (None, unquote(parts.username)):
        raise ValueError("the URL names another user than 'user' does")
    user = user or unquote(parts.username or "govern")
    if not (user.isascii() and user.isprintable()):
        raise ValueError("the user must be printable ASCII")
    return Server(parts.scheme, parts.hostname, port or _PORTS[parts.scheme], user)
