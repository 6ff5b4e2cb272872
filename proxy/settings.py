"""The allow-list of settings, by lower-case name."""

PURPOSE = "govern.purpose"
# Read from the authority; never set.
POLICY_VERSION, POLICY_STATUS = POLICY_FACTS = "govern.policy_version", "govern.policy_status"
# Set in the engine's session.
ENGINE_SETTINGS = frozenset(
    {"timezone", "datestyle", "intervalstyle", "extra_float_digits", "bytea_output", "client_min_messages"}
    | {"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"}
)
# Read from the engine; never set.
SERVER_FACTS = frozenset({"server_version", "server_version_num", "max_identifier_length"})
DUCKDB_FACTS = {"server_version": "15.0", "server_version_num": "150000", "max_identifier_length": "63"}
# Kept by the proxy, with their defaults.
OWN_SETTINGS = {
    PURPOSE: "",
    "application_name": "",
    "search_path": None,
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "default_transaction_isolation": "read committed",
    "transaction_isolation": None,
    "default_transaction_read_only": "off",
    "transaction_read_only": None,
    # These change nothing, as no engine gets them. Govern's filters hold whatever `row_security` says.
    "row_security": "on",
    "synchronize_seqscans": "on",
    "check_function_bodies": "on",
    "default_transaction_deferrable": "off",
}
# `current_setting` gives these as constants. The application's name is not one: no two clients would share a plan.
PLANNED_SETTINGS = (
    "transaction_isolation",
    "default_transaction_isolation",
    "standard_conforming_strings",
    "client_encoding",
    "synchronize_seqscans",  # by which the catalog knows pg_dump
)
# Setting these is accepted and changes nothing, for any of the given values.
FIXED_SETTINGS = {
    "server_encoding": ("UTF8",),
    "integer_datetimes": ("on",),
    "is_superuser": ("off",),
    "jit": ("off",),
    "transaction_timeout": ("0",),
    "in_hot_standby": ("off",),
}
KNOWN_SETTINGS = ENGINE_SETTINGS | SERVER_FACTS | {*OWN_SETTINGS, *FIXED_SETTINGS, *POLICY_FACTS}
_MIXED_CASE = {name.lower(): name for name in ("DateStyle", "IntervalStyle", "TimeZone")}


def spelled(name: str) -> str:
    """As PostgreSQL writes it."""
    return _MIXED_CASE.get(name, name)
