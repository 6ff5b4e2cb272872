"""Loads Pagila into PostgreSQL, and makes each caller's twin from a copy of it."""

import gzip
import hmac
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.corpus.data import third_party

FILES = Path(__file__).parent / "pagila"
DATABASE = "pagila"


@dataclass(frozen=True)
class Caller:
    user: str
    edits: tuple
    purpose: str = ""

    @property
    def name(self):
        return f"{self.user}_{self.purpose}" if self.purpose else self.user


AUDITOR = Caller("eve", ())
CLERK = Caller("mia", ("restricted", "contacts", "mia"))
CLERK_WITH_PURPOSE = Caller("mia", ("restricted", "mia"), "complaint")
ANALYST = Caller("noa", ("restricted", "noa"))
TEMPORARY = Caller("kit", ("restricted", "contacts", "kit"))
CALLERS = (AUDITOR, CLERK, CLERK_WITH_PURPOSE, ANALYST, TEMPORARY)


def file(name):
    return (FILES / name).read_text(encoding="utf-8")


def queries():
    return dict(re.findall(r"^-- ([^\n]+)\n(.*?);$", file("queries.sql"), re.MULTILINE | re.DOTALL))


def declared(kinds):
    """The names of the schema's objects of those kinds, such as `TABLE|VIEW`."""
    schema = third_party("pagila/schema.sql").read_text(encoding="utf-8")
    return re.findall(rf"^CREATE (?:{kinds}) public\.(\w+)", schema, re.MULTILINE)


def load(server):
    server.create(DATABASE).close()
    script = third_party("pagila/schema.sql").read_bytes()
    script += gzip.decompress(third_party("pagila/data.sql.gz").read_bytes())
    # A filled materialized view holds raw sums, which must not be what callers get.
    script += b"REFRESH MATERIALIZED VIEW public.rental_by_category; ANALYZE;"
    psql = [server.bin / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", server.url(DATABASE)]
    done = subprocess.run(psql, input=script, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def make_twin(server, caller, hash_key):
    """Returns the twin's name. As a copy, it has the original's OIDs for the enum and the domains."""
    name = f"{DATABASE}_{caller.name}"
    with server.connect("postgres") as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {DATABASE}")
    with server.connect(name) as twin:
        _store_hashes(twin, hash_key)
        for edit in ("loosen", *caller.edits):
            twin.execute(file(f"{edit}.sql"))
        twin.execute("VACUUM ANALYZE")
        for view, definition, materialized in twin.execute("TABLE saved_view").fetchall():
            twin.execute(f"CREATE {'MATERIALIZED' if materialized else ''} VIEW {view} AS {definition}")
    return name


def _store_hashes(twin, key):
    """They are computed here, so that the twin shares no SQL with the mask."""
    values = twin.execute(
        "SELECT unnest(ARRAY[last_name, email]) FROM customer UNION SELECT unnest(ARRAY[last_name, email]) FROM staff"
    ).fetchall()
    twin.execute("CREATE TEMP TABLE hashed (value text PRIMARY KEY, digest text)")
    with twin.cursor().copy("COPY hashed FROM STDIN") as copy:
        for (value,) in values:
            copy.write_row((value, hmac.new(key, value.encode(), "sha256").hexdigest()))
