"""A project in a folder of its own, which shares only a source, a state and the root key with its like."""

import io
import json
from contextlib import ExitStack, redirect_stderr, redirect_stdout

import requests

from govern.cli import main
from tests.projects import Done, Project

POLICY = """
tags: {data: All, id.customer: Number, pii.email: Address}
tables:
  "*.*.*": {tags: [data]}
  crm.public.customer: {columns: {id: [id.customer], email: [pii.email]}}
  crm.public.orders: {columns: {"*": [], customer_id: [id.customer]}}
users: {ana: {}, fay: {}}
grants:
  data: [{allow: [select], for: {user: ana}}, {allow: [select, insert, delete, create], for: {user: fay}}]
masks:
  pii.email: {mask: hash, except: [{for: {user: fay}, mask: clear}]}
subjects:
  customer: {table: crm.public.customer, key: id.customer, identifiers: [pii.email]}
roles:
  view: [{for: {user: fay}}]
  submit: [{for: {user: fay}}]
"""
CRM = """
CREATE TABLE customer (id int PRIMARY KEY, email text);
CREATE TABLE orders (customer_id int REFERENCES customer, item text);
INSERT INTO customer SELECT n, 'person' || n || '@example.org' FROM generate_series(1, 20) n;
INSERT INTO orders SELECT id, 'item ' || n FROM customer, generate_series(1, 2) n;
"""


def email(number):
    return f"person{number}@example.org"


class Replica(Project):
    def __init__(self, folder, source, **settings):
        """Its sessions in PostgreSQL bear the folder's name."""
        super().__init__(folder, {}, POLICY)
        self.name, self.source, self.running = folder.name, source, ExitStack()
        self.configure(**settings)

    def configure(self, state=".govern", **settings):
        named = f"?application_name={self.name}"
        sources = {"crm": {"type": "postgres", "url": self.source + named}}
        settings |= {"sources": sources, "state": state + named if "://" in state else state}
        (self.folder / "govern.yaml").write_text(json.dumps(settings))

    def attempt(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = main([*map(str, arguments), "--project", str(self.folder)])
        return Done(code, out.getvalue(), err.getvalue())

    def do(self, *arguments):
        done = self.attempt(*arguments, "--format", "json")
        assert done.code == 0, done.err
        return done.json

    def start(self, *users):
        if not self.process or self.process.poll() is not None:
            self.running.close()
            self.running.enter_context(self.serving(*users))

    def http(self, path, body=None, key=""):
        url, headers = f"http://127.0.0.1:{self.http_port}{path}", {"Authorization": f"Bearer {key}"}
        with requests.Session() as session:
            session.trust_env = False
            return session.request("POST" if body else "GET", url, json=body, headers=headers, timeout=60)
