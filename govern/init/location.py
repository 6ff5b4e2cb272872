"""Turns what the operator names into a source for govern.yaml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from govern.config.settings import POSTGRES_SCHEMES
from govern.errors import GovernError
from govern.scan.words import unaccented
from govern.shell import BadArguments
from proxy.engines.duckdb.listing import list_tables
from proxy.engines.postgres.address import parse_url
from proxy.engines.trino.address import parse_url as parse_coordinator

# In the user's part of the URL, or among its options.
_PASSWORD = re.compile(r"(?P<before>^\w+://[^:/?#@]*:)(?P<secret>[^/?#@]+)(?=@)")
_OPTION = re.compile(r"(?P<before>[?&](?P<key>[^=&]*)=)(?P<secret>[^&]+)")


@dataclass(frozen=True)
class Location:
    name: str
    settings: Mapping[str, str | list[str]]  # as govern.yaml gets them
    variables: dict[str, str] = field(default_factory=dict, repr=False)  # which the settings name


def locate(given: str, name: str | None, project: Path) -> Location:
    if name is not None and not re.fullmatch(r"\w[\w-]*", name):
        raise BadArguments("--name takes letters, digits, _ and -")
    if "${" in given:
        raise BadArguments("give the URL or the path itself; a password in it is not written to any file")
    if given.startswith(POSTGRES_SCHEMES):
        return _database(given, name, project)
    if given.startswith("trino://"):
        return _cluster(given, name)
    if "://" in given or "password=" in given:
        raise BadArguments(
            "give a postgresql:// or trino:// URL, a DuckDB file, or a folder of Parquet or Delta tables"
        )
    path = Path(given).absolute()
    kind = _type_of(path)
    inside = path.is_relative_to(project) and ".." not in path.parts
    written = str(path.relative_to(project) if inside else path.resolve())
    own_name = _source_name(path.resolve().name.lstrip(".").partition(".")[0])
    return Location(name or own_name, {"type": kind, "path": f"./{written}" if written[0] == "~" else written})


def _database(url: str, name: str | None, project: Path) -> Location:
    try:
        address = parse_url(url, project)
    except ValueError as error:
        raise BadArguments(str(error)) from None
    name = name or _source_name(address.database)
    variable, variables = _variable(name), {}

    def hidden(found: re.Match[str]) -> str:
        if unquote(found.groupdict().get("key", "password")) != "password":
            return found[0]
        variables[variable] = found["secret"]
        return f"{found['before']}${{{variable}}}"

    return Location(name, {"type": "postgres", "url": _OPTION.sub(hidden, _PASSWORD.sub(hidden, url))}, variables)


def _cluster(url: str, name: str | None) -> Location:
    """From trino://user:password@host:port/catalog/schema, as SQLAlchemy has it. A password implies TLS."""
    form = "write it as trino://user:password@host:port/catalog, with /schema, ?ssl=true or ?ca_file=FILE if needed"
    try:
        parts = urlsplit(url)
        options, (catalog, *schemas) = dict(parse_qsl(parts.query)), parts.path.strip("/").split("/")
        has_tls = parts.password or "ca_file" in options or options.get("ssl") == "true" or parts.port == 443
        user = f"{parts.username}@" if parts.username else ""
        coordinator = f"http{'s' if has_tls else ''}://{user}{parts.netloc.rpartition('@')[2]}"
        parse_coordinator(coordinator)
    except ValueError:
        raise BadArguments(form) from None
    if not catalog or schemas[1:] or parts.fragment or options.keys() - {"ssl", "ca_file"}:
        raise BadArguments(form)
    name = name or _source_name(catalog)
    settings: dict[str, str | list[str]] = {"type": "trino", "url": coordinator, "catalog": catalog}
    settings |= {"schemas": schemas} if schemas else {}
    settings |= {"ca_file": str(Path(options["ca_file"]).absolute())} if "ca_file" in options else {}
    if not parts.password:
        return Location(name, settings)
    variable = _variable(name)
    return Location(name, settings | {"password": f"${{{variable}}}"}, {variable: unquote(parts.password)})


def _variable(source: str) -> str:
    return re.sub(r"^(?=\d)", "DB_", f"{_source_name(source).upper()}_PASSWORD")


def _type_of(path: Path) -> str:
    try:
        if path.is_file():
            return "duckdb"
        tables = list_tables(path)
        logs = {log.parent for log in path.glob("*/*/_delta_log")}
        is_misplaced = any(path.glob("_delta_log")) or any(path.glob("*/_delta_log"))
    except OSError as error:  # the path is not shown, as it may be a mistyped URL
        raise GovernError(f"cannot read that file or folder: {error.strerror}") from None
    if is_misplaced or not (tables or logs):
        raise GovernError(f"{path} has no tables; a folder holds each in <schema>/<table>/, as Parquet or Delta")
    # Read as plain files, these would show the rows that were deleted.
    if any(path.glob("*/*/metadata/*.metadata.json")):
        raise GovernError(f"{path} holds Iceberg tables; name their catalog in govern.yaml, and run `govern scan`")
    return "delta" if logs else "files"


def _source_name(wanted: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", unaccented(wanted).lower()).strip("_") or "db"
