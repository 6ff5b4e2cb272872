"""A project with hostile names in its database, and its console in this process."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient

from govern.api import make_api
from govern.api.privacy import PrivacyService
from govern.audit.search import Filters, search
from govern.config import load_config
from govern.console import add_console
from govern.policy.erasing import ROLES
from govern.runtime import open_runtime
from govern.station import Station
from proxy.wire.scram import make_verifier
from tests.api.shop import make_project
from tests.console.people import Person
from tests.projects import PASSWORD

TABLE = "</text><script>alert(1)</script>"
COLUMN = "\"'><img src=x onerror=alert(2)>{{7*7}}"
OWNER = "<b id=bold>team</b>"
REVERSING = "a\u202eb"

POLICY = {
    "tags": {"data": "All", "id.customer": "Number", "pii.email": "Address <i id=bold>", "geo.country": "Country"},
    "tables": {
        "*.*.*": {"tags": ["data"], "owner": OWNER},
        "shop.main.customer": {"columns": {"id": ["id.customer"], "email": ["pii.email"], "country": ["geo.country"]}},
    },
    "groups": {"team": [], "staff": []},
    "users": {
        **{user: {"groups": ["team"]} for user in ("sam", "amy", "leaver")},
        "ana": {"groups": ["staff"], "countries": ["DE"], "purposes": ["fraud"]},
        **{role: {} for role in ROLES},  # each has only the role of their name
    },
    "grants": {
        "data": [
            {"allow": ["select"], "for": {"groups": "staff"}},
            {"allow": ["select", "create"], "for": {"user": "sam"}},
        ]
    },
    "masks": {
        "pii.email": {
            "mask": "hash",
            "except": [{"for": {"purpose": "fraud"}, "mask": "clear"}, {"for": {"user": "sam"}, "mask": "clear"}],
        }
    },
    "filters": {"geo.country": {"where": ":column IN (:countries)", "except": [{"for": {"user": "sam"}}]}},
    "subjects": {"customer": {"table": "shop.main.customer", "key": "id.customer", "identifiers": ["pii.email"]}},
    "roles": {role: [{"for": {"groups": "team"}}, {"for": {"user": role}}] for role in ROLES},
}
TABLES = f"""
CREATE TABLE customer AS
SELECT range AS id, 'person' || range || '@example.org' AS email, 'DE' AS country, 'x' AS "{REVERSING}"
FROM range(1, 99);
"""
COPYING = 'CREATE TABLE "{}" AS SELECT id, email AS "{}" FROM customer'.format(TABLE, COLUMN.replace('"', '""'))


def make_bank(folder, *, tables=TABLES, policy=POLICY, state=".govern", **settings):
    project = make_project(folder, {"approval": True}, policy=policy, tables=tables, state=state)
    (folder / "govern.yaml").write_text(json.dumps(json.loads((folder / "govern.yaml").read_text()) | settings))
    return project


class Console:
    """Its worker is driven by hand."""

    def __init__(self, project, runtime, portal):
        self.project, self.runtime, self.portal = project, runtime, portal
        self.station, self.service = Station(runtime), PrivacyService(runtime)
        self._api = make_api(self.station)
        add_console(self._api, self.station, self.service)

    def stranger(self, scheme="http", address="127.0.0.1"):
        client = TestClient(self._api, f"{scheme}://testserver", client=(address, 1))
        client.portal = self.portal  # the runtime belongs to one event loop
        return Person(client)

    def person(self, user):
        if not self.runtime.state.verifier(user):
            self.runtime.state.set_verifier(user, make_verifier(PASSWORD))
        person = self.stranger()
        assert person.sign_in(user).status_code == 303
        return person

    def audited(self, **filters):
        self.runtime.audit.flush()
        records = search(self.runtime.state, Filters(**filters), 10_000)
        return [(each.user, each.footprint.shape, each.outcome) for each in records]

    @contextmanager
    def under(self, policy):
        self.project.write_policy(policy)
        try:
            yield
        finally:
            self.project.write_policy(POLICY)


@contextmanager
def open_console(project, *, with_sources=True):
    config = load_config(project.folder)
    opening = open_runtime(config, config.sources if with_sources else ())
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(opening) as runtime:
        yield Console(project, runtime, portal)
