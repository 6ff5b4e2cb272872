"""Reads a postgresql:// URL, with those of libpq's options that docs/postgres.md lists."""

from __future__ import annotations

import getpass
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_OPTIONS = frozenset(
    {"host", "port", "user", "password", "dbname", "connect_timeout", "options", "application_name"}
    | {"sslmode", "sslrootcert", "sslcert", "sslkey", "channel_binding"}
)


@dataclass(frozen=True)
class Address:
    host: str  # or the folder of a Unix socket
    port: int
    user: str
    database: str
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None
    needs_tls: bool
    needs_channel_binding: bool
    timeout: float
    startup: dict[str, str]

    @property
    def socket_path(self) -> str | None:
        return f"{self.host}/.s.PGSQL.{self.port}" if self.host.startswith("/") else None


def parse_url(url: str, folder: Path) -> Address:
    """Files are looked for from `folder`. Raises ValueError with a message that quotes no value from the URL."""
    try:
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query.replace("+", "%2B"), strict_parsing=bool(parts.query)))
        port, timeout = int(options.get("port") or parts.port or 5432), float(options.get("connect_timeout", 10))
    except ValueError:
        raise ValueError("the URL is malformed; percent-encode special characters in its password") from None
    if parts.scheme not in ("postgresql", "postgres"):
        raise ValueError("the URL must start with postgresql://")
    # Part of the password would be taken for the host or the database, and be logged.
    if (parts.netloc + parts.path + parts.fragment).count("@") > 1 or "@" in parts.path + parts.fragment:
        raise ValueError("the URL is ambiguous; in its password, write @ as %40, / as %2F and # as %23")
    if set(options) - _OPTIONS:
        raise ValueError(f"the URL has an option that is not supported; these are: {', '.join(sorted(_OPTIONS))}")
    mode = options.get("sslmode", "verify-full" if "sslrootcert" in options else "prefer")
    if mode not in _MODES:
        raise ValueError(f"sslmode must be one of {', '.join(_MODES)}")
    if mode == "verify-ca" and options.get("sslrootcert", "system") == "system":
        raise ValueError(
            "sslmode=verify-ca needs a file in sslrootcert; anyone can get a public authority's certificate"
        )
    host = options.get("host") or unquote(parts.hostname or "localhost")
    user = options.get("user") or unquote(parts.username or "") or getpass.getuser()
    return Address(
        host=host,
        port=port,
        user=user,
        database=options.get("dbname") or unquote(parts.path[1:]) or user,
        password=options.get("password") or (parts.password and unquote(parts.password)),
        tls=None if mode == "disable" or host.startswith("/") else _tls_context(mode, options, folder),
        needs_tls=mode not in ("disable", "prefer"),
        needs_channel_binding=options.get("channel_binding") == "require",
        timeout=timeout or 10,
        startup={name: options[name] for name in ("options", "application_name") if name in options},
    )


def _tls_context(mode: str, options: dict[str, str], folder: Path) -> ssl.SSLContext:
    roots = options.get("sslrootcert", "system")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "verify-full"
    try:
        if roots != "system":
            context.load_verify_locations(folder / roots)
        elif mode.startswith("verify"):
            context.load_default_certs()
        else:
            context.verify_mode = ssl.CERT_NONE
        if "sslcert" in options:
            context.load_cert_chain(folder / options["sslcert"], folder / options.get("sslkey", options["sslcert"]))
    except OSError as error:
        raise ValueError(f"sslrootcert, sslcert or sslkey cannot be loaded: {error.strerror}") from None
    return context
