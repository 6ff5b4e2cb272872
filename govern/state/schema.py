"""The state's tables as they are now. A change here needs a migration, and a new VERSION."""

from sqlalchemy import BigInteger, Column, Integer, MetaData, Table, Text

VERSION = 6

metadata = MetaData()

schema_version = Table("govern_version", MetaData(), Column("version_num", Text))  # kept by Alembic

key_fingerprints = Table(
    "key_fingerprints",
    metadata,
    Column("name", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
)

wrapped_keys = Table(
    "wrapped_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("wrapped", Text, nullable=False),
)

state_facts = Table(
    "state_facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", Text, nullable=False),
)

last_good_policies = Table(
    "last_good_policies",
    metadata,
    Column("seal", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("term", BigInteger, nullable=False),
)

console_sessions = Table(
    "console_sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

verifiers = Table(
    "verifiers",
    metadata,
    Column("user_name", Text, primary_key=True),
    Column("verifier", Text, nullable=False),
)

known_tables = Table(
    "known_tables",
    metadata,
    Column("source", Text, primary_key=True),
    Column("schema_name", Text, primary_key=True),
    Column("table_name", Text, primary_key=True),
    Column("memory", Text, nullable=False),
)

lineage_nodes = Table(
    "lineage_nodes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("table_name", Text, nullable=False, index=True),
    Column("version", BigInteger, nullable=False, index=True),
    Column("body", Text, nullable=False),
)

lineage_head = Table(
    "lineage_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
    Column("horizon", BigInteger, nullable=False),
    Column("removals", Text, nullable=False),
)

lineage_runs = Table(
    "lineage_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("seen", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("verbs", Text, nullable=False),
    Column("issued", BigInteger, nullable=False),
    Column("expires", BigInteger),
    Column("revoked", BigInteger),
)

clear_types = Table(
    "clear_types",
    metadata,
    Column("table_name", Text, primary_key=True),
    Column("column_name", Text, primary_key=True),
    Column("type_name", Text, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("submitted_us", BigInteger, nullable=False, index=True),
    Column("due_us", BigInteger),
    Column("submitter", Text, nullable=False),
    Column("subject", Text),
    Column("fingerprint", Text, index=True),
    Column("revision", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Column("sealed", Text),
    Column("receipt", Text),
)

holds = Table(
    "holds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
    Column("sealed", Text),
)

suppressions = Table(
    "suppressions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("request_id", Text, primary_key=True, index=True),
    Column("subject", Text, nullable=False),
)

suppression_head = Table(
    "suppression_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("version", BigInteger, nullable=False),
)

scheduled_jobs = Table(
    "scheduled_jobs",
    metadata,
    Column("job", Text, primary_key=True),
    Column("times", Text, primary_key=True),
    Column("taken", BigInteger, nullable=False),
    Column("attempts", Integer),  # NULL once the job has run to its end
)

callbacks = Table(
    "callbacks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("request_id", Text, nullable=False),
    Column("given_id", Text, nullable=False),
    Column("sealed", Text),
    Column("told", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("due", BigInteger, index=True),
)

audit_records = Table(
    "audit_records",
    metadata,
    # In SQLite only a key of type INTEGER is the row's own id, which spares an index.
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("format", Integer, nullable=False),
    Column("started_us", BigInteger, nullable=False),
    Column("duration_us", BigInteger, nullable=False),
    Column("user_name", Text, nullable=False),
    Column("purpose", Text),
    Column("source", Text, nullable=False),
    Column("client", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("sqlstate", Text),
    Column("row_count", BigInteger, nullable=False),
    Column("footprint", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

audit_footprints = Table(
    "audit_footprints",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

audit_head = Table(
    "audit_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("sequence", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
    Column("seal", Text, nullable=False),
)
