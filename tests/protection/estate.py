"""A project with protected tables in PostgreSQL, DuckDB and Parquet files."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, date, datetime
from itertools import count

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from govern.cli import main
from tests.projects import Project, eventually

SOURCES = ("postgres", "duckdb", "files")
USERS = ("fay", "ana", "nia", "dan", "ida")
POLICY = """
tags:
  open:
  zone:
  id.customer:
  id.employee:
  geo.country:
  pii:
  pii.name:
  pii.birth:
  pii.code:
  pii.email: {shape: email, normalize: [case, trim]}
  pii.phone: {shape: phone}
  secret:
tables:
  "*.*.*": {tags: [open]}
  "*.cold.*": {tags: [zone]}
  "*.cold.people":
    columns:
      customer_id: [id.customer]
      country: [geo.country]
      email: [pii.email]
      last_name: [pii.name]
      phone: [pii.phone]
      born: [pii.birth]
      pin: [secret]
  "*.cold.orders": {columns: {customer_id: [id.customer], email: [pii.email]}}
  "*.cold.guests*": {columns: {customer_id: [id.customer], email: [pii.email], last_name: [pii.name]}}
  files.cold.letters: {columns: {customer_id: [id.customer], last_name: [pii.name]}}
  "*.cold.kinds*": {columns: {customer_id: [id.customer], "token_*": [pii.code], "sealed_*": [pii.name]}}
  "*.cold.visits*": {columns: {customer_id: [id.customer], employee_id: [id.employee], last_name: [pii.name]}}
  "*.cold.visits_chosen*": {subject: employee_id}
users:
  fay: {groups: [staff], countries: [Germany, France]}
  ana: {groups: [staff], countries: [Germany, France]}
  nia: {groups: [staff], countries: [Germany, France]}
  dan: {groups: [staff], countries: [Germany, France]}
  ida: {groups: [staff], countries: [Germany, France, Brazil], purposes: [review]}
grants:
  open: [{allow: [select], for: {groups: staff}}]
masks:
  secret: {mask: redact}
  pii:
    mask: hash
    except:
      - {for: {user: fay}, mask: clear}
      - {for: {purpose: review}, mask: clear}
      - {for: {user: nia}, mask: nullify}
      - {for: {user: dan}, mask: deny}
filters:
  geo.country: {where: ":column IN (:countries)"}
protection:
  zone: {pii: encrypt, pii.email: token, pii.phone: token, pii.code: token, secret: token}
subjects:
  customer: {table: "*.cold.people", key: id.customer, identifiers: [pii.email]}
  employee: {table: "*.cold.staff", key: id.employee}
"""
WITHOUT_FAYS_CLEARANCE = POLICY.replace("{user: fay}, mask: clear", "{user: fay}, mask: hash")

PEOPLE = pa.table(
    {
        "customer_id": [1, 2, 3, 4, 5],
        "country": ["Germany", "France", "Germany", "France", "Brazil"],
        "email": ["eva@example.com", "luc.o'hare@example.com", "jörg@example.com", None, "rui@example.com"],
        "last_name": ["Quandt", "Thibault", "Quandt", None, "Xavier"],
        "phone": ["030 555 0101", "01 55 50 02", "030 555 0101", None, "011 555 0105"],
        "born": [date(1980, 2, 29), date(1975, 7, 14), date(2001, 1, 1), None, date(1990, 9, 7)],
        "pin": ["pin-one", "pin-two", "pin-three", None, "pin-five"],
    }
)
ORDERS = pa.table(
    {
        "order_id": [10, 11, 12, 13],
        "customer_id": [1, 1, 2, 4],
        "email": ["eva@example.com", " EVA@example.com", "luc.o'hare@example.com", None],
        "total": [5, 7, 11, 13],
    }
)
VIEWS = """
CREATE SCHEMA shown;
CREATE VIEW shown.contacts AS SELECT customer_id, email AS address, last_name, pin FROM cold.people;
CREATE VIEW shown.nested AS SELECT c.*, o.total FROM shown.contacts c JOIN cold.orders o USING (customer_id);
CREATE VIEW shown.computed AS SELECT customer_id, lower(email) AS email FROM cold.people;
"""
_NUMBERS = count(1)


class Estate(Project):
    def __init__(self, folder, postgres=None, **settings):
        self.postgres, self.database = postgres, f"protected_{next(_NUMBERS)}"
        sources = {"duckdb": {"type": "duckdb", "path": "db.duckdb"}, "files": {"type": "files", "path": "files"}}
        if postgres:
            with postgres.create(self.database) as owner:
                owner.execute(f"ALTER DATABASE {self.database} SET log_statement = 'all'")
            sources["postgres"] = {"type": "postgres", "url": postgres.url(self.database)}
        super().__init__(folder, sources, POLICY)
        (folder / "govern.yaml").write_text(json.dumps({"sources": sources, **settings}))

    def attempt(self, *arguments):
        """Runs a command in this process, which saves a second of imports."""
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
            code = main([*map(str, arguments), "--project", str(self.folder)])
        return code, out.getvalue(), errors.getvalue()

    def do(self, *arguments):
        code, out, errors = self.attempt(*arguments, "--format", "json")
        assert code == 0, errors
        return json.loads(out)

    def file(self, rows):
        """Outside the project, which must hold no clear value."""
        path = self.folder.with_name(f"{self.folder.name}-input.{'csv' if isinstance(rows, str) else 'parquet'}")
        path.write_text(rows, encoding="utf-8") if isinstance(rows, str) else pq.write_table(rows, path)
        return path

    def load(self, source, table, rows):
        return self.do("load", f"{source}.{table}", self.file(rows))

    def directly(self, source, sql):
        if source == "postgres":
            connection = self.postgres.connect(self.database)
        else:
            connection = duckdb.connect(self.folder / "db.duckdb" if source == "duckdb" else ":memory:")
        with connection:
            cursor = connection.execute(sql)
            return cursor.description and cursor.fetchall()

    def rows(self, user, source, sql, parameters=None):
        with self.connect(user, source) as connection:
            return connection.execute(sql, parameters).fetchall()

    def records(self, *filters):
        return self.do("audit", "--limit", 100_000, *filters)["records"]

    def mark(self):
        """The time, for `recorded`."""
        return datetime.now(UTC).isoformat()

    def recorded(self, since, number, *filters):
        """Waits for that many records, since they are written in the background."""
        return eventually(lambda: len(found := self.records("--since", since, *filters)) >= number and found)


def new_table(kind):
    return f"cold.{kind}_{next(_NUMBERS)}"


def guests(number):
    """People whom no other test knows, so that they can be shredded."""
    first = next(_NUMBERS) * 1_000_000
    ids = range(first, first + number)
    emails, names = [f"guest{each}@example.com" for each in ids], [f"Surname{each}" for each in ids]
    return pa.table({"customer_id": ids, "email": emails, "last_name": names})


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def residue(paths, values):
    """Those of the values that any of the files holds."""
    contents = [path.read_bytes() for path in paths if path.is_file()]
    return {value for value in values if any(value.encode() in content for content in contents)}
