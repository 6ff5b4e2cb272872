"""One caller's standing on one source, under one version of the policies and of the lineage."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from govern.erasure.suppression import SuppressionList
from govern.erasure.suppression.naming import Namer
from govern.erasure.suppression.screen import Provenance, screen_of
from govern.lineage.draft import Draft
from govern.lineage.graph import Graph
from govern.lineage.records import full_name
from govern.lineage.writes import Writes
from govern.policy import NO_HISTORY, ColumnHistory, Inheritance, sees_clear
from govern.policy.decision import admission, answer
from govern.policy.glances import Glances
from govern.policy.question import Question
from govern.policy.tagging import Tagging
from govern.policy.writing import Rights, standing
from proxy.access import Glance, Screen, Snippet, Standing, TableAccess
from proxy.catalog import Catalog, Table, TableName
from proxy.changes import Change, Filled


@dataclass(frozen=True, eq=False)
class PolicyClearance:
    rights: Rights
    inheritance: Inheritance
    histories: Mapping[TableName, ColumnHistory]
    suppression: SuppressionList | None = None  # unless it is empty
    _decided: dict[TableName, tuple[Table, TableAccess]] = field(default_factory=dict, init=False)
    _glances: Glances = field(default_factory=Glances, init=False)

    @property
    def policy_version(self) -> str:
        return self.rights.policies.version

    def access(self, table: Table) -> TableAccess:
        known = self._decided.get(table.name)
        if not known or (known[0] is not table and known[0] != table):
            known = self._decided[table.name] = table, answer(self._question(table))
        return known[1]

    def glance(self, table: Table) -> Glance | None:
        return self._glances.at(self._question(table))

    def may_tokenize(self, tag: str) -> bool:
        return sees_clear(self.rights.caller, tag, self.rights.policies, self.rights.today)

    def standing(self, table: Table) -> Standing:
        question = self._question(table)
        access = admission(question)
        return standing(question, may_select=access.allowed or bool(access.complaint))

    def may_write(self) -> bool:
        return self.rights.may_write

    def may_create(self, name: TableName) -> bool:
        return self.rights.may_create(name)

    def may_create_in(self, schema: str | None) -> bool:
        return self.rights.may_create_in(schema)

    def snippets(self, *, own: bool) -> Sequence[Snippet]:
        return self.rights.snippets(own=own)

    def after(self, changes: Sequence[Change], catalog: Catalog) -> PolicyClearance:
        rights, graph = self.rights, self.inheritance.graph
        draft = Draft(graph)
        as_writes("", rights.caller.user, rights.source, changes).apply(draft)
        return replace(self, inheritance=Inheritance(draft, rights.policies))

    def screen(self, table: Table, changes: Sequence[Change], catalog: Catalog, *, adds_rows: bool) -> Screen | None:
        if not self.suppression:
            return None
        namer = Namer(self.rights.source, catalog.tables, self.rights.policies, self._tagging)
        written = namer.namings(table, self.after(changes, catalog)._tagging(table))
        return screen_of(self.suppression, written, table, Provenance(changes, namer), adds_rows=adds_rows)

    def _question(self, table: Table) -> Question:
        rights, name = self.rights, full_name(self.rights.source, table.name)
        return Question(rights.caller, name, table, self._tagging(table), rights.policies, rights.today)

    def _tagging(self, table: Table) -> Tagging:
        return self.inheritance.shared_tagging(self.rights.source, table, self.histories.get(table.name, NO_HISTORY))


def as_writes(id_: str, user: str, source: str, changes: Sequence[Change]) -> Writes:
    def seen(change: Change) -> Graph | None:
        clearance = change.seen if isinstance(change, Filled) else None
        return clearance.inheritance.graph if isinstance(clearance, PolicyClearance) else None

    return Writes(id_, user, source, [(change, seen(change)) for change in changes])
