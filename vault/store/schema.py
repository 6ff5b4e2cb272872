"""The store's tables. A change here needs a migration, and a new FORMAT."""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text

FORMAT = 1

metadata = MetaData()

_ID = BigInteger().with_variant(Integer, "sqlite")  # there, only this type is the row's own id
_ASCII = Text().with_variant(Text(collation="C"), "postgresql")

facts = Table(
    "vault_facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("content", Text, nullable=False),
)

# Neither a subject nor a digest is unique: a restore may bring a second key or token, and must lose neither.
keys = Table(
    "vault_keys",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("tag", Text, nullable=False),
    Column("subject", _ASCII, nullable=False),
    Column("wrapped", Text, nullable=False),
    Column("subject_bucket", BigInteger, nullable=False),
    Index("vault_keys_by_subject", "subject_bucket"),
)

# One row for each subject who has the value, so that it lasts as long as any of them.
holdings = Table(
    "vault_holdings",
    metadata,
    Column("key_id", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", _ASCII, primary_key=True),
    Column("holder", _ASCII, nullable=False),  # the key's subject, which spares a join
    Column("tag", Text, nullable=False),
    Column("token", _ASCII, nullable=False),
    Column("sealed", Text, nullable=False),
    Column("claim_bucket", BigInteger, nullable=False),
    Column("token_bucket", BigInteger, nullable=False),
    Index("vault_holdings_by_digest", "claim_bucket"),
    Index("vault_holdings_by_token", "token_bucket"),
)

shredded_keys = Table("vault_shredded_keys", metadata, Column("id", _ID, primary_key=True, autoincrement=False))

# Never minted again: an old file's token must not come to mean somebody else's value.
shredded_tokens = Table(
    "vault_shredded_tokens", metadata, Column("token", _ASCII, primary_key=True), sqlite_with_rowid=False
)
