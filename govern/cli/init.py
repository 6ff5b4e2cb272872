"""`govern init`: makes a project for an existing database, or adds workflows to one, and says what to do next."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from govern.cli.output import print_json, printable
from govern.cli.scan import warn_of_unread
from govern.config import load_config
from govern.init.automation import OFFERS, Automation, plan_automation
from govern.init.founding import create_files, found_project
from govern.init.location import locate
from govern.shell import BadArguments

_SHOWN = 20


def run(options: argparse.Namespace) -> int:
    project = options.project.absolute()
    wanted = [offer for offer in OFFERS if getattr(options, offer)]
    if options.location is None:
        report = _add_to(project, wanted, options)
        lines = _addition_lines(report)
    else:
        report = _found(project, wanted, options)
        lines = _lines(report, wanted, is_trino=options.location.startswith("trino:"))
    if options.format == "json":
        print_json(report)
    else:
        print("\n".join(map(printable, lines)))
    return 0


def _add_to(project: Path, wanted: list[str], options: argparse.Namespace) -> dict[str, Any]:
    if not wanted or options.name or options.no_values:
        raise BadArguments("give a database's URL or file; or, in a project, only --github, --gitlab or --hook")
    load_config(project)
    automation = plan_automation(project, wanted)
    create_files(automation.files)
    return {"project": str(project), "files": _names(automation, project), "steps": automation.steps}


def _found(project: Path, wanted: list[str], options: argparse.Namespace) -> dict[str, Any]:
    location, automation = locate(options.location, options.name, project), plan_automation(project, wanted)
    founded = found_project(project, location, automation.files, read_values=not options.no_values)
    warn_of_unread(founded.scan)
    return {
        "project": str(project),
        "source": location.name,
        "files": founded.files + _names(automation, project),
        "tables": len(founded.scan.findings),
        "personal_columns": len({(table, each.column) for table, each in founded.scan.suggestions()}),
        "left_for_review": founded.withheld,
        "tests": len(founded.policies.tests),
        "variables": list(location.variables),
        "steps": automation.steps,
    }


def _names(automation: Automation, project: Path) -> list[str]:
    return sorted(os.path.relpath(path, project.resolve()) for path in automation.files)


def _addition_lines(report: dict[str, Any]) -> Iterator[str]:
    yield from [f"Wrote {file}" for file in report["files"]] or ["The files are there already."]
    yield from report["steps"]


def _lines(report: dict[str, Any], wanted: list[str], *, is_trino: bool) -> Iterator[str]:
    yield f"Made a project for the source {report['source']} in {report['project']}:"
    yield from (f"  {file}" for file in report["files"])
    yield f"Tables: {report['tables']}. Columns that look personal, and are masked: {report['personal_columns']}."
    if withheld := report["left_for_review"]:
        yield f"Columns left for review, which are NULL until policies/tables.yaml lists them: {len(withheld)}."
        yield from (f"  {column}" for column in withheld[:_SHOWN])
        if withheld[_SHOWN:]:
            yield f"  and {len(withheld) - _SHOWN} more, each with a comment in that file"
    yield from ("", "Next:")
    if Path(report["project"]) != Path.cwd():
        yield f"  cd {shlex.quote(report['project'])}"
    for variable in report["variables"]:
        spelling = "" if is_trino else ", percent-encoded as in the URL"
        yield f"  export {variable}='...'  # the password{spelling}; no file holds it"
    yield "  $EDITOR policies/tables.yaml  # the tags are guesses, and a column with [] is shown in clear"
    yield f"  govern test                   # runs the {report['tests']} tests in policies/tests.yaml"
    yield "  govern passwd analyst         # lets the example user log in"
    yield "  govern passwd steward         # for the console, which is served at http://127.0.0.1:8543/console/"
    yield f"  govern serve                  # then: psql -h 127.0.0.1 -p 6543 -U analyst {report['source']}"
    if not wanted:
        yield "  govern init --github --hook   # or --gitlab: reviews pull requests, and tests before each commit"
    if report["steps"]:
        yield from ("", *report["steps"])
