"""Purges an Iceberg table with nothing but Trino's procedures, and checks what its metadata tables can show."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from math import ceil

from govern.erasure.stores import Purge
from govern.erasure.stores.trino.portions import WRITTEN, write_in_portions
from govern.erasure.stores.trino.session import Session
from proxy.catalog import TableName
from proxy.engines.duckdb.quoting import string

UNLISTED = (
    "in an Iceberg table's storage, which Govern cannot list through Trino: earlier metadata files, empty folders, and "
    "files that no commit names, such as a failed write's or outdated statistics, if they are younger than a day "
    "or than the catalog's minimum retention for them"
)
_EVERY_SIZE = "1000TB"
_ORPHAN_AGE = timedelta(days=1)  # a younger file that no commit names may be a writer's at work
_COARSE = ("_year", "_month", "_day", "_hour", "_bucket")  # ends of the names of partition fields
_WITHOUT_FOLDERS = ("s3:", "s3a:", "s3n:", "gs:")
_REMEDY = "make the catalog an iceberg source with `engine:`, and erase again"
_GUARDED = (
    "Trino's catalog keeps old snapshots for a minimum time, which Govern does not override; have its administrator "
    "set iceberg.expire_snapshots.min-retention to 0s, or make it an iceberg source with `engine:`, and purge again"
)
_HISTORY = (
    "old snapshots are still there; pause its writers, or lower its property history.expire.min-snapshots-to-keep, "
    "and purge again"
)
_LAST_COMMIT = (
    "Trino keeps the files that a table's last commit removed, and has no further commit to make here; "
    "write to it, or run a plain DELETE on it if it is empty and nobody writes, and purge again"
)


def rewrite_with_deletes(session: Session, table: TableName) -> None:
    """Trino takes a file from which rows are deleted whatever its size."""
    write_in_portions(session, table, _optimizing(session, table, "1B"))


def rewrite_all(session: Session, table: TableName, condition: str = "") -> None:
    write_in_portions(session, table, _optimizing(session, table, _EVERY_SIZE), condition)


def snapshots_of(session: Session, table: TableName) -> set[int]:
    return {number for (number,) in session.rows(f"SELECT snapshot_id FROM {session.name(table, '$snapshots')}")}


def purge_iceberg(session: Session, table: TableName) -> Purge:
    """Every file is rewritten, as Trino cannot tell which of them hold a dropped column."""
    name = session.name(table)
    if session.minimum_retention("expire_snapshots"):
        return Purge((_GUARDED,))
    if refs := session.rows(f"SELECT lower(type), name FROM {session.name(table, '$refs')} WHERE name <> 'main'"):
        return Purge(tuple(f"the {kind} {ref} keeps old files; remove it, and purge again" for kind, ref in refs))
    old_files = _files(session, table)
    rewrite_all(session, table)
    # Until another commit follows, that one keeps the files that it removed, and their bounds in its manifests.
    tainted = snapshots_of(session, table)
    for (written,) in session.rows(f"SELECT {WRITTEN} FROM {name} LIMIT 1"):
        rewrite_all(session, table, f"{WRITTEN} = TIMESTAMP {string(written)}")
    session.write(f"ALTER TABLE {name} EXECUTE expire_snapshots(retention_threshold => '0s')")
    session.write(f"ALTER TABLE {name} EXECUTE drop_extended_stats")
    age = ceil(max(_ORPHAN_AGE, session.minimum_retention("remove_orphan_files")).total_seconds())
    session.write(f"ALTER TABLE {name} EXECUTE remove_orphan_files(retention_threshold => '{age}s')")
    return _inspect(session, table, old_files, tainted)


def _optimizing(session: Session, table: TableName, size: str) -> str:
    return f"ALTER TABLE {session.name(table)} EXECUTE optimize(file_size_threshold => '{size}')"


def _inspect(session: Session, table: TableName, old_files: set[str], tainted: set[int]) -> Purge:
    summaries = [
        summary or {} for (summary,) in session.rows(f"SELECT summary FROM {session.name(table, '$snapshots')}")
    ]
    if len(summaries) > 1:
        return Purge((_HISTORY,))
    removing = f"SELECT added_snapshot_id FROM {session.name(table, '$manifests')} WHERE deleted_data_files_count > 0"
    if any(snapshot in tainted for (snapshot,) in session.rows(removing)):
        return Purge((_LAST_COMMIT,))
    files = _files(session, table)
    has_deletes = any(summary.get("total-delete-files") != "0" for summary in summaries)
    if left := list(_leftovers(session, table, files, old_files, has_deletes=has_deletes)):
        return Purge(shortfall=f"not wholly purged: {'; '.join(left)}; {_REMEDY}")
    return Purge(
        evidence="Trino rewrote the table and expired its history; its metadata tables then showed no earlier "
        "snapshot, no delete file, and no manifest that names a data file from before. The storage was not listed"
    )


def _leftovers(
    session: Session, table: TableName, files: set[str], old_files: set[str], *, has_deletes: bool
) -> Iterator[str]:
    if not files.isdisjoint(old_files):
        yield "Trino left some of its files as they were, which may hold a dropped column"
    if has_deletes:
        yield "Trino keeps delete files, which may name a key or a partition"
    if not (files and all(path.startswith(_WITHOUT_FOLDERS) for path in files)):
        page = next(session.pages(f"SELECT * FROM {session.name(table, '$partitions')} LIMIT 0"))
        fields = page.types[0].part_names if page.types[0].parts else []
        if telling := [field for field in fields if not field.endswith(_COARSE)]:
            yield f"Trino removes no empty folder, whose name may keep a value of {', '.join(telling)}"


def _files(session: Session, table: TableName) -> set[str]:
    listed = f"SELECT file_path FROM {session.name(table, '$files')} WHERE content = 0"
    return {path for (path,) in session.rows(listed)}
