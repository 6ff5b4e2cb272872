"""Makes a project: all of its files, or none."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from govern.audit import AuditLog
from govern.checking.schemas import SCHEMA_FILES, schema_text
from govern.config import FILE, Config, load_config
from govern.errors import GovernError
from govern.init.inventory import take_inventory
from govern.init.location import Location
from govern.init.starter import policy_files
from govern.policy import Policies, parse_policies
from govern.scan.recording import record_scan
from govern.scan.scanning import Scan, scan_source
from govern.scan.yaml_text import block
from govern.snapshot import FILE as SNAPSHOT
from govern.snapshot import open_snapshot, write_snapshot
from govern.snapshot.retaking import retake
from govern.snapshot.storing import store
from govern.snapshot.writing import render
from govern.state import open_state
from govern.state.files import reporting

_POLICIES = "policies"
_IGNORED = "# Govern's keys, audit log and vault. Back them up, but never commit them.\n.govern/\n"


@dataclass(frozen=True)
class Founded:
    scan: Scan
    policies: Policies
    files: list[str]
    withheld: list[str]  # the columns that are left private until somebody reviews them


def found_project(project: Path, location: Location, further: Mapping[Path, str], *, read_values: bool) -> Founded:
    """`further` are more files to write with it."""
    _require_room(project)
    started = time.time()
    with _trial(project, location) as config:
        scan = asyncio.run(scan_source(config, location.name, read_values=read_values))
        schema = _schema_line(f"../{SCHEMA_FILES['policies']}")
        files = {f"{_POLICIES}/{name}": schema + text for name, text in policy_files(scan).items()}
        policies = parse_policies(files, [location.name])
        files[SNAPSHOT] = _snapshot(config, policies)
    unless_there = {name: schema_text(kind) for kind, name in SCHEMA_FILES.items()}
    unless_there[".gitignore"] = _IGNORED  # the state's folder ignores itself too
    files |= {name: text for name, text in unless_there.items() if not os.path.lexists(project / name)}
    files[FILE] = _config(location.name, location.settings)  # last, as it is what makes the folder a project
    create_files({**further, **{project / name: text for name, text in files.items()}})
    with _environment(location.variables):
        config = load_config(project)
        with open_state(config) as state, AuditLog(state) as audit:
            if read_values:
                record_scan(audit, location.name, started, scan)
        _seal_snapshot(config, policies)
    withheld = [
        f"{item.table.name}.{line.name}" for item in take_inventory(scan) for line in item.lines if line.withheld
    ]
    return Founded(scan, policies, sorted(files), withheld)


def _require_room(project: Path) -> None:
    with reporting(project):
        taken = [name for name in (FILE, SNAPSHOT) if os.path.lexists(project / name)]
        taken += [_POLICIES] if any((project / _POLICIES).glob("[!.]*")) else []
    if taken:
        advice = "name another folder with --project DIR, or add the source to govern.yaml and run `govern scan`"
        raise GovernError(f"{project / taken[0]} exists already, and is left as it is; {advice}")


@contextmanager
def _trial(project: Path, location: Location) -> Iterator[Config]:
    """The project's settings, before any of its files exists."""
    settings = {key: str(project / str(text)) if key == "path" else text for key, text in location.settings.items()}
    with TemporaryDirectory(prefix="govern-init-") as scratch, _environment(location.variables):
        (Path(scratch) / FILE).write_text(_config(location.name, settings), encoding="utf-8")
        yield load_config(Path(scratch)).model_copy(update={"folder": project})


def _snapshot(config: Config, policies: Policies) -> str:
    snapshot = open_snapshot(config, policies, live=True)
    for source, why in snapshot.unread.items():
        raise GovernError(f"cannot take a snapshot of {source}: {why}")
    return write_snapshot(snapshot)


def _seal_snapshot(config: Config, policies: Policies) -> None:
    """Only with the state are the views' strings sealed, and the columns remembered, so that a rename is known."""
    retaken = retake(config, policies, None, (), ())
    if not retaken.unread:
        store(config.folder, render(retaken.document))


def _schema_line(path: str) -> str:
    return f"# yaml-language-server: $schema={path}\n"


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _config(name: str, settings: Mapping[str, str | list[str]]) -> str:
    heading = "# A client picks a source by the database name that it connects to. ${NAME} reads the environment."
    return _schema_line(f"./{SCHEMA_FILES['config']}") + "\n".join([heading, *block({"sources": {name: settings}}), ""])


def create_files(files: Mapping[Path, str]) -> None:
    """All of them, or none. It overwrites nothing."""
    with ExitStack() as undo:
        for path, text in files.items():
            with reporting(path):
                for folder in reversed(path.parents):
                    if not folder.is_dir():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                with path.open("x", encoding="utf-8") as file:
                    undo.callback(path.unlink)
                    file.write(text)
                if text.startswith("#!"):
                    path.chmod(0o755)
        undo.pop_all()
