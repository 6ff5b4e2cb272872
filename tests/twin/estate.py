"""A served database, with a connection through the proxy and a twin for each caller."""

import re
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager

from tests.projects import Project
from tests.twin.answers import ask_wire, difference, is_ordered
from tests.twin.policy import SOURCE

_CANARY = re.compile(r"canary\d+x", re.IGNORECASE)
# Words that only the rewritten statement holds.
_REWRITTEN = re.compile(r"\b(?:govern_(?:row|\d+)|govern\.hash\w*|roster|squad)\b")


class Estate:
    def __init__(self, project, original, new_database, tables, views, connections):
        self.project, self.original, self.connections = project, original, connections
        self.visible = {}  # each caller's tables
        self._tables, self._views, self._hidden = tables, views, {}
        self._twins, self._stale = defaultdict(new_database), set()

    def enforce(self, policy):
        self.project.write_policy(policy.document(self._tables, self.original.main_schema))
        hash_key = self.project.key("hash")
        for caller in policy.callers:
            self.visible[caller.name] = policy.leaves(caller, self._tables, hash_key)
            self._hidden[caller.name] = _canaries(self._tables) - _canaries(self.visible[caller.name])
            self._stale.add(caller.name)

    def twin(self, user):
        if user in self._stale:
            self._twins[user].fill(self.visible[user], self._views)
            self._stale.remove(user)
        return self._twins[user]

    def ask(self, user, sql, parameters=None):
        return ask_wire(self.connections[user], sql, parameters, exact=self.original.dialect == "postgres")

    def leak(self, user, sql, answer):
        """What the answer shows that the caller may not see and did not write, or None."""
        shown = (_canaries(answer.text) & self._hidden[user]) | set(_REWRITTEN.findall(answer.text))
        leaked = sorted(word for word in shown if word not in sql)
        return f"LEAKS {leaked[:3]} in {answer.error or 'its result'}" if leaked else None

    def compare(self, user, sql, parameters=None, twin_sql=None):
        """The twin's answer, and what is wrong with the proxy's, if anything."""
        got, twin = self.ask(user, sql, parameters), self.twin(user).ask(twin_sql or sql, parameters)
        return twin, self.leak(user, sql, got) or difference(got, twin, ordered=is_ordered(sql))


@contextmanager
def served(make_database, folder, tables, views, policy):
    with ExitStack() as stack:

        def new_database():
            return stack.enter_context(closing(make_database()))

        original = new_database()
        tables = [table for table in tables if table.dialect in (None, original.dialect)]
        original.fill(tables, views)
        users = [caller.name for caller in policy.callers]
        project = Project(folder, {SOURCE: original.publish()}, policy.document(tables, original.main_schema))
        stack.enter_context(project.serving(*users))
        connections = {user: stack.enter_context(project.connect(user, SOURCE)) for user in users}
        estate = Estate(project, original, new_database, tables, views, connections)
        estate.enforce(policy)
        yield estate


def _canaries(anything):
    return {found.lower() for found in _CANARY.findall(str(anything))}
