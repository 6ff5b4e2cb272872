import pytest

from tests.engines.trino.cluster import own_schema
from tests.projects import Project

CUSTOMERS = """
CREATE TABLE customer AS SELECT id, CAST(email AS varchar) AS email, CAST(country AS varchar) AS country, born
FROM (VALUES (1, 'ada@example.de', 'DE', DATE '1980-05-06'), (2, 'bo@example.fr', 'FR', DATE '1990-01-02'),
    (3, 'cy@example.de', 'DE', NULL)) t (id, email, country, born)
"""
POLICY = """
tags: {data: , cold: , geo: , id.customer: , pii: , pii.email: }
tables:
  "*.*.*": {tags: [data]}
  "*.*.customer*": {columns: {id: [id.customer], email: [pii.email], country: [geo], born: []}}
  "*.*.signup": {columns: {id: [], email: [pii.email], country: [geo], born: []}}
  "*.*.cold": {tags: [cold], columns: {email: [pii.email]}}
  "*.*.card": {columns: {email: [pii.email], note: [], more: {tags: [], fields: {email: [pii.email]}}}}
  "*.*.secret": {tags: [pii]}
users: {eng: {}, ana: {countries: [DE]}, hal: {}}
grants:
  data: [{allow: [select, insert, update, delete, create], for: {user: [eng, ana, hal]}}]
  pii: [{deny: [select], for: {user: ana}}]
masks:
  unclassified: {mask: nullify}
  pii.email: {mask: email, except: [{for: {user: eng}, mask: clear}, {for: {user: hal}, mask: hash}]}
filters: {geo: {where: ":column IN (:countries)", except: [{for: {user: [eng, hal]}}]}}
protection: {cold: {pii.email: token}}
subjects: {customer: {table: "*.*.customer", key: id.customer, identifiers: [pii.email]}}
"""


class Warehouse(Project):
    """`shop` is a schema of the memory connector, and `ice` one of Iceberg's, whose tables can be altered."""

    def __init__(self, trino, folder):
        self.trino = trino
        self.places = {"shop": "memory", "ice": "iceberg"}
        self.schemas = {source: own_schema(trino, catalog) for source, catalog in self.places.items()}
        sources = {name: trino.source(self.places[name], schemas=[schema]) for name, schema in self.schemas.items()}
        super().__init__(folder, sources, POLICY)

    def direct(self, sql, source="shop"):
        return self.trino.sql(sql, self.places[source], self.schemas[source])

    def tables(self, source="shop"):
        return {name for (name,) in self.direct("SHOW TABLES", source)}


@pytest.fixture(scope="session")
def warehouse(trino, tmp_path_factory):
    project = Warehouse(trino, tmp_path_factory.mktemp("warehouse"))
    project.direct(CUSTOMERS)
    project.direct("CREATE TABLE secret (note varchar)")
    with project.serving("eng", "ana", "hal"):
        yield project
