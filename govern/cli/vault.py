"""`govern vault`: shreds subjects, rotates the root key, and backs the store up and restores it."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from govern.audit import AuditLog
from govern.cli.names import read_names
from govern.cli.output import print_json
from govern.config import load_config
from govern.custody import Custody, Requester
from govern.errors import GovernError
from govern.policy.live import LivePolicies
from govern.project_vault import ProjectVault
from govern.shell import BadArguments, operator, shell_client
from govern.state import open_state
from govern.state.files import new_file, reporting
from vault.backup import backup, list_shreds, read_shreds
from vault.errors import UnfitInput, VaultError
from vault.store import schema

Report = tuple[dict[str, Any], str]  # for JSON, and as text
_UNFINISHED = {
    "shred": "Destroyed keys are still in the store's files; run `govern purge`, or the shred again.",
    "rotate": "`govern vault rotate` was cut short; run it again.",
}


def run(options: argparse.Namespace) -> int:
    config = load_config(options.project)
    policies = LivePolicies(config.policies, config.folder, config.sources)
    with open_state(config) as state, AuditLog(state) as audit, ProjectVault(config, state) as vault:
        who = Requester(operator(), None, shell_client())
        action: Callable[[], Report] = getattr(
            _Actions(options, vault, Custody(policies, vault, audit), who), options.action
        )
        document, text = action()
    if options.format == "json":
        print_json(document)
    else:
        print(text)
    return 0


@dataclass(frozen=True)
class _Actions:
    options: argparse.Namespace
    vault: ProjectVault
    custody: Custody
    who: Requester

    def status(self) -> Report:
        with self.vault.store().reading() as tables:
            facts, counts = (
                tables.facts(),
                [tables.count(each) for each in (schema.keys, schema.holdings, schema.shredded_keys)],
            )
        unfinished = [verb for verb, fact in (("shred", "unpurged"), ("rotate", "rotating")) if facts.get(fact)]
        document = dict(zip(("keys", "tokenized_values", "shredded_keys"), counts, strict=True))
        lines = [f"{name.replace('_', ' ')}: {count}" for name, count in document.items()]
        lines += [_UNFINISHED[verb] for verb in unfinished]
        return {**document, "unfinished": unfinished}, "\n".join(lines)

    def shred(self) -> Report:
        try:
            done = self.custody.shred(self.who, names := read_names(self.options.names))
        except UnfitInput as error:
            raise BadArguments(f"name {(error.position or 0) + 1}: {error}; nothing was shredded") from None
        # They are not stripped, since the value without them may be somebody else's.
        hints = ["" if value == value.strip() else " The spaces around its value count." for _, value in names]
        lines = [f"Name {at + 1} has no key.{hints[at]}" for at, found in enumerate(done.found) if not found]
        lines.append(f"Keys destroyed: {done.keys}.")
        if done.keys:
            lines.append("Older backups hold them until `govern vault rotate`.")
        return asdict(done), "\n".join(lines)

    def rotate(self) -> Report:
        with self.custody.recording(self.who, "rotate") as entry, tqdm(unit=" keys", disable=None, leave=False) as bar:
            done = self.vault.rotate(bar.update)
            entry.items = done.keys
        advice = "No older backup can be opened now. Take a new one, and copy the root key too if it is a file."
        return asdict(done), f"Keys rewrapped under version {done.version} of the root key: {done.keys}.\n{advice}"

    def backup(self) -> Report:
        with self.custody.recording(self.who, "backup") as entry, new_file(self.options.file) as file:
            entry.items = backup(self.vault.open(), file)
        return {"keys": entry.items}, f"Keys backed up: {entry.items}. The file opens only with the root key."

    def restore(self) -> Report:
        path, shreds = self.options.file, [key_id for each in self.options.shreds for key_id in _shreds_in(each)]
        if not path and not self.options.shreds:
            raise BadArguments("give a backup, --shreds, or both")
        with (
            self.custody.recording(self.who, "restore") as entry,
            reporting(path),
            path.open("rb") if path else nullcontext() as file,
        ):
            done = self.vault.restore(file, shreds)
            entry.items = done.keys
        text = f"Keys restored: {done.keys}. Left out as shredded: {done.left_out}. Destroyed: {done.destroyed}."
        return asdict(done), text

    def shreds(self) -> Report:
        lines = list(list_shreds(self.vault.open().store))
        return {"keys": lines[1:-1]}, "\n".join(lines)


def _shreds_in(path: Path) -> list[int]:
    try:
        with reporting(path):
            return read_shreds(path.read_text("utf-8-sig", errors="replace").splitlines())
    except VaultError as error:
        raise GovernError(f"{path}: {error}") from None
