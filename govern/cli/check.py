"""`govern check`: validates govern.yaml and the policies, with no database at hand."""

from __future__ import annotations

import argparse
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from govern.config import InvalidConfig, load_config
from govern.errors import InvalidPolicies, Mistake
from govern.policy import Policies, load_policies


@dataclass
class Report:
    policies: Policies | None = None  # None while anything is invalid
    mistakes: list[Mistake] = field(default_factory=list)
    warnings: list[Mistake] = field(default_factory=list)  # these leave the exit code at 0


def run(options: argparse.Namespace) -> int:
    report = examine(options.project)
    print(_as_json(report) if options.format == "json" else _as_text(report))
    return InvalidPolicies.exit_code if report.mistakes else 0


def examine(project: Path) -> Report:
    try:
        config = load_config(project)
    except InvalidConfig as error:
        rest = _examine_policies(error.policies, project, error.source_names) if error.policies else Report()
        return Report(None, [*error.mistakes, *rest.mistakes], rest.warnings)
    return _examine_policies(config.policies, project, config.sources)


def _examine_policies(folder: Path, project: Path, sources: Collection[str] | None) -> Report:
    try:
        policies = load_policies(folder, project, sources)
    except InvalidPolicies as error:
        return Report(mistakes=list(error.mistakes))
    return Report(policies, warnings=list(policies.warnings))


def _as_json(report: Report) -> str:
    answer = {
        "valid": not report.mistakes,
        "version": report.policies.version if report.policies else None,
        "mistakes": [asdict(mistake) for mistake in report.mistakes],
        "warnings": [asdict(warning) for warning in report.warnings],
    }
    return json.dumps(answer, indent=2)


def _as_text(report: Report) -> str:
    return "\n".join([*map(str, report.mistakes), *(f"warning: {line}" for line in report.warnings), _summary(report)])


def _summary(report: Report) -> str:
    warnings = f", {_count(report.warnings, 'warning')}" if report.warnings else ""
    if (policies := report.policies) is None:
        return f"{_count(report.mistakes, 'mistake')}{warnings}"
    contents = f"{_count(policies.files, 'file')}, {_count(policies.tags, 'tag')}, {_count(policies.users, 'user')}"
    return f"Policy version {policies.version} is valid: {contents}{warnings}"


def _count(things: Collection[object], noun: str) -> str:
    return f"{len(things)} {noun}{'' if len(things) == 1 else 's'}"
