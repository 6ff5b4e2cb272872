"""Names the places beyond the stores' own files, which no purge clears."""

from __future__ import annotations

from pathlib import Path

from govern.config.sources import PostgresSource, TrinoSource
from govern.erasure.estate import Estate
from govern.erasure.requests.records import Gap, Request
from govern.erasure.requests.steps import ROW_ACTIONS

_EVERYWHERE = Gap(place="every store", reason="backups, snapshots of volumes, and disk blocks that were freed")
_VAULT_BACKUPS = Gap(
    place="the vault", reason="its backups keep the destroyed keys until the root key is rotated (govern vault rotate)"
)
_TRIGGERS = "whatever its triggers copied, as its rows were erased, to a table that no tag leads to"
_OTHER_COPIES = "if its files lie on one machine's own disk, any copy of them that another replica of Govern serves"
_VAULT_LOG = Gap(place="the vault", reason="the WAL and the replicas of its database keep them until then too")
_OLD_FILES = Gap(
    place="the vault",
    reason="the SQLite files that it was moved from keep them until those files are wiped or destroyed",
)


def out_of_reach(estate: Estate, request: Request) -> tuple[Gap, ...]:
    sources = sorted({step.table.partition(".")[0] for step in request.steps} & estate.config.sources.keys())
    gaps = [Gap(place=source, reason=reason) for source in sources for reason in estate.store(source).out_of_reach()]
    if not isinstance(estate.config.state, Path):
        filed = (each for each in sources if not isinstance(estate.config.sources[each], PostgresSource | TrinoSource))
        gaps += [Gap(place=source, reason=_OTHER_COPIES) for source in filed]
    changed = {step.table for step in request.steps if step.rows and step.action in ROW_ACTIONS}
    triggering = (str(name) for name, table in estate.tables.items() if table.has_triggers)
    gaps += [Gap(place=name, reason=_TRIGGERS) for name in sorted(changed.intersection(triggering))]
    if request.kind != "retention":
        gaps += [_VAULT_BACKUPS] if isinstance(estate.config.state, Path) else [_VAULT_BACKUPS, _VAULT_LOG]
        gaps += [_OLD_FILES] if estate.state.has_leftovers else []
    return *gaps, _EVERYWHERE
