"""Declares the arguments of `govern state`."""

from __future__ import annotations

from pathlib import Path

from govern.cli.declaring import Commands, add_command, add_format


def add_state(commands: Commands) -> None:
    examples = "state migrate postgresql://govern@db.internal/govern", "state migrate --wipe"
    state = add_command(commands, "state", "move the state to PostgreSQL, which replicas can share", *examples)
    actions = state.add_subparsers(
        title="commands", dest="action", metavar="COMMAND", required=True, prog="govern state"
    )
    migrate = add_command(actions, "migrate", "copy a SQLite state to an empty database, and retire it", *examples)
    target = migrate.add_mutually_exclusive_group()
    target.add_argument("url", nargs="?", metavar="URL", help="the database (default: `state` in govern.yaml)")
    target.add_argument("--to", metavar="URL", help="the same")
    migrate.add_argument(
        "--from", dest="origin", type=Path, metavar="DIR", help="the SQLite state (default: `state`, or else .govern/)"
    )
    migrate.add_argument("--wipe", action="store_true", help="empty the SQLite files once the move is complete")
    add_format(migrate)
