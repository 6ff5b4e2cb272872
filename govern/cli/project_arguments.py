"""Declares the commands that start a project and suggest its tags."""

from __future__ import annotations

from govern.cli.declaring import Commands, add_command, add_format

_NO_VALUES = "judge by names and types alone, and read no rows"


def add_project_commands(commands: Commands) -> None:
    for add in (_add_init, _add_scan):
        add(commands)


def _add_init(commands: Commands) -> None:
    examples = "init shop.duckdb", "init postgresql://govern@localhost/crm --project crm", "init --github"
    init = add_command(commands, "init", "make a private-by-default project for a database", *examples)
    init.add_argument(
        "location",
        nargs="?",
        metavar="URL-OR-FILE",
        help="a PostgreSQL or Trino URL, a DuckDB file, or a folder of Parquet or Delta; none to add to a project",
    )
    init.add_argument("--name", help="the source's name, which clients connect to (default: the database's)")
    init.add_argument("--no-values", action="store_true", help=_NO_VALUES)
    init.add_argument("--github", action="store_true", help="add a GitHub Actions workflow that reviews pull requests")
    init.add_argument("--gitlab", action="store_true", help="add a GitLab pipeline that reviews merge requests")
    init.add_argument("--hook", action="store_true", help="add a git hook that checks and tests before each commit")
    add_format(init)


def _add_scan(commands: Commands) -> None:
    scan = add_command(commands, "scan", "suggest tags for columns that hold personal data", "scan", "scan crm --write")
    scan.add_argument("source", nargs="?", metavar="SOURCE", help="a source in govern.yaml (default: all)")
    scan.add_argument("--write", action="store_true", help="add the tags to the policy files; nobody gains access")
    scan.add_argument("--no-values", action="store_true", help=_NO_VALUES)
    add_format(scan)
