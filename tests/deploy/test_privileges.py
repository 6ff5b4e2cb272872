"""Runs the grants of docs/operations.md step by step: each is enough for its work, and the one before is not."""

import re

from tests.deploy.chart import DEPLOY
from tests.deploy.commands import govern
from tests.projects import Project

POLICY = """
tags: {sales: Sales, pii.email: E-mail, id.customer: Customer}
tables:
  shop.public.*: {tags: [sales]}
  shop.public.customer: {columns: {id: [id.customer], email: [pii.email]}}
users: {mia: {}}
grants: {sales: [{allow: [select, insert, update, delete, create], for: {user: mia}}]}
masks: {pii.email: {mask: hash}}
subjects: {customer: {table: shop.public.customer, key: id.customer, identifiers: [pii.email]}}
"""
TABLES = """
    SET ROLE limited_owner;
    CREATE TABLE customer (id serial PRIMARY KEY, email text);
    INSERT INTO customer (email) VALUES ('ada@example.com'), ('bob@example.com');
    ANALYZE customer;
    RESET ROLE;
"""


def documented_steps():
    """The server is shared, so the roles and the database get names of their own."""
    manual = (DEPLOY.parent / "docs/operations.md").read_text()
    manual = manual.replace("shop_owner", "limited_owner").replace("DATABASE shop", "DATABASE limited")
    return re.findall(r"```sql\n(.*?)```", re.sub(r"(ROLE|TO) govern\b", r"\1 limited", manual), re.DOTALL)


def test_each_step_allows_its_work(postgres, tmp_path):
    read, erase, write, purge, _ = documented_steps()
    Project(tmp_path, {"shop": {"type": "postgres", "url": postgres.url("limited", user="limited")}}, POLICY)

    def query(sql):
        return govern(tmp_path, "query", "--as", "mia", sql)

    def status(*command):
        govern(tmp_path, *command)
        (request,) = govern(tmp_path, "request", "list").json["requests"]
        return request["id"], request["status"]

    with postgres.create("limited") as admin:
        admin.execute("CREATE ROLE limited_owner; ALTER DATABASE limited OWNER TO limited_owner")
        admin.execute(TABLES)

        admin.execute(read)
        assert query("SELECT length(email) FROM customer").json["rows"] == [[64], [64]]
        request, reached = status("erase", "customer", "pii.email=ada@example.com")
        assert reached not in ("deleted", "completed")

        admin.execute(erase)
        assert status("request", "resume", request) == (request, "deleted")
        assert "permission denied" in query("INSERT INTO customer (email) VALUES ('cy@example.com')").err

        admin.execute(write)
        assert query("INSERT INTO customer (email) VALUES ('cy@example.com')").code == 0
        assert query("CREATE TABLE tally AS SELECT count(*) AS customers FROM customer").code == 0
        assert status("purge") == (request, "deleted")

        admin.execute(purge)
        assert status("purge") == (request, "completed")
        assert admin.execute("SELECT email FROM customer ORDER BY 1").fetchall() == [
            ("bob@example.com",),
            ("cy@example.com",),
        ]
