"""Turns the `root_key` of govern.yaml into a key provider."""

from __future__ import annotations

from pathlib import Path

from govern.config import Config
from govern.config.root_key import TransitKey
from vault.providers import KeyProvider
from vault.providers.file import KeyFile
from vault.providers.successor import Successor


def open_provider(config: Config, state_folder: Path) -> KeyProvider:
    """Touches no file or server. Raises a GovernError if a setting names a variable that is not set."""
    named, default = config.root_key, state_folder / "keys" / "root.key"
    if isinstance(named, TransitKey):
        return Successor(_transit(named), KeyFile(default))
    return KeyFile(named.path.path() if named.path else default)


def _transit(named: TransitKey) -> KeyProvider:
    # hvac is slow to import, and most projects never need it.
    from vault.providers.transit import Transit
    from vault.providers.transit_link import Server
    from vault.providers.transit_login import AppRole, Token

    server = Server(
        named.url.expand(),
        namespace=named.namespace.expand() if named.namespace else None,
        ca_file=named.ca_file.path() if named.ca_file else None,
        client_files=(named.cert_file.path(), named.key_file.path()) if named.cert_file and named.key_file else None,
        retry_seconds=named.retry_seconds,
    )
    # A secret that came from a file often ends in a newline.
    token, role_id, secret_id = (
        each.expand().strip() if each else "" for each in (named.token, named.role_id, named.secret_id)
    )
    credentials = Token(token) if named.token else AppRole(role_id, secret_id, named.approle_mount)
    return Transit(server, credentials, named.key.expand(), named.mount)
