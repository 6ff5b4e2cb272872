"""Leaves only live values in the files of one Iceberg table."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import cached_property, partial

from govern.erasure.stores import Purge
from govern.erasure.stores.iceberg.journal import write_journal
from govern.erasure.stores.iceberg.neighbours import Neighbours
from govern.erasure.stores.iceberg.reach import Tracer
from govern.erasure.stores.iceberg.renewal import Renewal
from govern.erasure.stores.iceberg.snapshots import start_afresh
from govern.erasure.stores.iceberg.storage import METADATA, Storage
from govern.erasure.stores.iceberg.survey import Survey
from govern.erasure.stores.lake.failures import persisting
from govern.erasure.stores.lake.listing import checksum_of, counted, is_within, name_of
from govern.erasure.stores.lake.purging import LEFT_OVER, LINKED, strangers
from govern.erasure.stores.lake.store import LakeStore
from proxy.catalog import TableName
from proxy.engines.lake.fields import Unfit
from proxy.engines.lake.iceberg.table import IcebergTable
from proxy.engines.lake.iceberg.writing import OURS
from proxy.engines.lake.tables import Conflict

ORPHAN_AGE = "govern.purge.min-orphan-age-ms"
_DAY_MS = 86_400_000
_COMMIT_SECONDS = 1


class IcebergPurge:
    def __init__(
        self, store: LakeStore[IcebergTable], name: TableName, neighbours: Neighbours, renewal: Renewal
    ) -> None:
        self._store, self._name, self._neighbours, self._renewal = store, name, neighbours, renewal
        self._first: Survey | None = None  # from before the purge's own commit
        self._has_work = False
        self._fenced: set[str] = set()  # strays that were there before that commit

    def retire(self) -> None:
        self._first = persisting(self._retire)

    def sweep(self) -> None:
        if not self._has_work:
            return
        survey = persisting(self._survey)
        doomed = (survey.spent | (self._removable(survey) & self._fenced)) - self._kept_for_others(survey).keys()
        doomed -= {path for path in doomed - survey.spent if self._may_be_a_neighbours(survey, path)}
        self._storage.delete([each for path in doomed if (each := checksum_of(path)) in survey.listing.files])
        self._storage.delete(doomed)

    def forget(self) -> None:
        if not self._has_work:
            return
        survey = persisting(self._survey)
        self._storage.remove_empty_partitions_of(path for path in survey.journaled if not survey.is_listed(path))
        for folder in self._empty_partitions(survey):
            self._storage.remove_if_empty(folder)
        if not survey.spent:
            self._storage.delete(survey.journals)

    def inspect(self) -> Purge:
        survey = persisting(self._survey) if self._has_work or not self._first else self._first
        if obstacles := tuple(self._obstacles(survey, self._lasting(survey))):
            return Purge(obstacles)
        return Purge(
            evidence=f"a fresh listing of the table's storage has {counted(survey.listing.files)}; no snapshot or "
            f"manifest names any data file but the {len(survey.now.data)} live ones, which hold no deleted row and no "
            "dropped column, and no file is left that the metadata does not reach"
        )

    @cached_property
    def _storage(self) -> Storage:
        return Storage(self._store.load(self._name).read.io)

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._storage)

    def _survey(self) -> Survey:
        return Survey(partial(self._store.load, self._name), self._tracer)

    def _retire(self) -> Survey:
        survey = self._survey()
        if self._renewal.is_due(survey.table):
            _check_collectable(survey.table)
            self._renewal.run(survey.table)
            raise Conflict  # with its own commit, so the table is looked at again
        expired, strays = survey.expirable(), self._removable(survey)
        must_commit = bool(expired or strays or survey.has_statistics or not survey.is_current_clean)
        self._has_work = bool(must_commit or survey.spent or survey.journals or self._empty_partitions(survey))
        if self._has_work:
            _check_collectable(survey.table)
        if must_commit:
            self._store.check_changeable(survey.table)
        if (must_commit or survey.spent) and (unnoted := survey.at_stake() - survey.journaled):
            write_journal(self._storage, survey.journal_prefix, unnoted)
        if must_commit:
            start_afresh(survey.table, expired)
            self._fenced = strays
        return survey

    def _removable(self, survey: Survey) -> set[str]:
        """The strays that can only be this table's, and that no writer is still at work on."""
        age = survey.table.native.properties.get(ORPHAN_AGE, str(_DAY_MS))
        if not age.isdecimal():
            raise Unfit(f"its property {ORPHAN_AGE} is not a number of milliseconds")
        latest = time.time() - int(age) / 1000
        own = [] if survey.is_shared else [path for path in survey.strays if is_within(path, survey.own_folders)]
        return {path for path in own if survey.is_settled(path) or survey.listing.files[path] <= latest}

    def _may_be_a_neighbours(self, survey: Survey, stray: str) -> bool:
        return any(
            stray in claim.named or is_within(stray, [each for each in claim.folders if is_within(each, [survey.root])])
            for _, claim in self._neighbours.beside(self._name)
        )

    def _kept_for_others(self, survey: Survey) -> dict[str, str]:
        """The old files that are not this table's alone, each with the reason and the remedy."""
        targets = {*map(os.path.realpath, survey.listing.links), *self._tracer.linked}
        sources = [folder for folder in self._neighbours.source_folders if not is_within(survey.root, [folder])]
        kept = {}
        for path in survey.spent:
            if users := [str(name) for name, claim in self._neighbours.beside(self._name) if path in claim.needed]:
                kept[path] = f"{users[0]} also lists; erase the rows there too, and purge both tables"
            elif is_within(path, targets):
                kept[path] = "lie behind a symbolic link; delete them by hand"
            elif is_within(path, sources) or survey.is_in_another_table(path):
                kept[path] = "lie in another table's or source's folder; erase them there, or delete them by hand"
            elif not is_within(path, survey.own_folders) and not self._storage.is_icebergs_kind(path):
                kept[path] = "lie outside its folder and are no kind of file that Iceberg writes; check its manifests"
            elif not survey.is_listed(path) and self._neighbours.unread:
                kept[path] = (
                    f"lie outside its folder, and {self._neighbours.unread[0]} may list; repair or drop that table"
                )
        return kept

    def _empty_partitions(self, survey: Survey) -> list[str]:
        return [each for each in survey.listing.empty_partitions(survey.root) if not is_within(each, survey.nested)]

    def _obstacles(self, survey: Survey, strays: set[str]) -> Iterator[str]:
        for ref in survey.holding_refs():
            yield f"the {ref} keeps files that the table no longer uses; remove it, and purge again"
        kept = self._kept_for_others(survey)
        for reason in sorted(set(kept.values())):
            yield f"it has old files ({sum(each == reason for each in kept.values())}) that {reason}"
        is_left = survey.spent - kept.keys() or (survey.journals and not kept) or self._empty_partitions(survey)
        if is_left or survey.has_statistics or survey.expirable() or not survey.is_current_clean:
            yield LEFT_OVER
        if any(
            os.path.realpath(link) not in survey.needed
            for link in survey.listing.links
            if not is_within(link, survey.nested)
        ):
            yield LINKED
        yield from self._stray_obstacles(survey, strays)

    def _lasting(self, survey: Survey) -> set[str]:
        """The strays, less those of a commit that was under way. What Govern has begun to write since the purge began
        comes from the clean table."""
        assert self._first
        strays = {
            path for path in survey.strays if path in self._first.listing.files or not name_of(path).startswith(OURS)
        }
        if strays and all(path.endswith((".avro", *METADATA)) for path in strays):
            time.sleep(_COMMIT_SECONDS)
            strays &= persisting(self._survey).strays
        return strays

    def _stray_obstacles(self, survey: Survey, strays: set[str]) -> Iterator[str]:
        for _, claim in self._neighbours.beside(self._name) if strays else ():
            inner = [
                each for each in claim.folders if each.startswith(f"{survey.root}/") and each not in survey.own_folders
            ]
            strays = {path for path in strays - claim.named if not is_within(path, inner)}
        is_ours = not survey.is_shared
        young = {
            path
            for path in strays
            if is_ours and is_within(path, survey.own_folders) and not self._may_be_a_neighbours(survey, path)
        }
        if young:
            yield (
                f"its folder has {counted(young)} that no commit names, which another writer may be about to commit; "
                f"purge again in a day or, if no writer is at work, set its property {ORPHAN_AGE} to 0"
            )
        if others := strays - young:
            yield strangers(others)


def _check_collectable(table: IcebergTable) -> None:
    if table.native.properties.get("gc.enabled", "true").lower() != "true":
        raise Unfit("its property gc.enabled says that others may use its files; set it to true if none does")
