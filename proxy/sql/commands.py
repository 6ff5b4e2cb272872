"""Reads the statements that are not queries. This is the allow-list of statements: any other is refused."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sqlglot.tokenizer_core import Token

from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.settings import KNOWN_SETTINGS
from proxy.sql.dialects import Dialect, lower
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.queries import QueryParser
from proxy.sql.grammar.tokens import keyword, tokenize
from proxy.sql.grammar.writer import quote_name
from proxy.sql.statements import Statement
from proxy.sql.wrappers import Wrapper, parse_wrapper

ISOLATION_LEVELS = ("SERIALIZABLE", "REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED")
_UNSUPPORTED = frozenset(
    {"ATTACH", "CALL", "DETACH", "DO", "EXPORT", "FORCE", "INSTALL", "LISTEN", "LOAD", "NOTIFY"}
    | {"PRAGMA", "SECURITY", "USE", "GRANT", "REVOKE", "REFRESH", "REINDEX", "CLUSTER", "VACUUM", "ANALYZE", "ANALYSE"}
    | {"IMPORT", "CHECKPOINT", "REASSIGN"}
)
_HINTS = dict.fromkeys(("GRANT", "REVOKE"), "Grants are in the policy files.")
_OWN_IDENTITY = ("SESSION AUTHORIZATION DEFAULT", "ROLE NONE", "ROLE TO NONE", "SESSION ROLE NONE")
_SETTING_PHRASES = {"TIME ZONE": "timezone", "SCHEMA": "search_path", "NAMES": "client_encoding"}


@dataclass(frozen=True)
class Begin:
    tag: str
    isolation: str | None
    read_only: str | None  # on or off


@dataclass(frozen=True)
class SetModes:
    prefix: str  # of the settings' names
    isolation: str | None
    read_only: str | None


@dataclass(frozen=True)
class End:
    commit: bool


@dataclass(frozen=True)
class Savepoint:
    verb: str  # SAVEPOINT, RELEASE or ROLLBACK TO
    name: str


@dataclass(frozen=True)
class Set:
    name: str | None  # None for all of them
    value: str | None  # None to reset
    local: bool = False
    tag: str = "SET"


@dataclass(frozen=True)
class Show:
    name: str


@dataclass(frozen=True)
class Prepare:
    name: str
    types: Statement | None  # a query with one column of each declared type
    query: Statement


@dataclass(frozen=True)
class Execute:
    name: str
    arguments: Statement | None  # a query that computes them


@dataclass(frozen=True)
class Declare:
    name: str
    query: Statement
    is_binary: bool
    is_held: bool


@dataclass(frozen=True)
class Fetch:
    verb: str  # FETCH or MOVE
    name: str
    count: int  # 0 for all


@dataclass(frozen=True)
class Forget:
    verb: str  # DEALLOCATE, CLOSE or DISCARD
    name: str | None  # None for all


@dataclass(frozen=True)
class Idle:
    """It undoes what no session can have done, such as LISTEN or SET ROLE. Pools send these."""

    tag: str


Command: TypeAlias = (
    Begin | SetModes | End | Savepoint | Set | Show | Prepare | Execute | Declare | Fetch | Forget | Idle | Wrapper
)


def parse_command(statement: Statement, literals: Sequence[str], dialect: Dialect) -> Command:
    parser = _CommandParser(statement, literals, dialect)
    verb, start = parser.word(), parser.token().start
    if dialect.is_trino and (command := parser.trino_command()):
        return command
    if verb in _UNSUPPORTED:
        raise Refusal(NOT_SUPPORTED, f"{verb} is not supported through Govern", hint=_HINTS.get(verb), offset=start)
    if verb not in _RULES:
        return parse_wrapper(statement, literals, dialect) or parser.fail()
    parser.expect(verb)
    command = _RULES[verb](parser, verb)
    parser.finish()
    return command


def returns_rows(statement: Statement | None) -> bool | None:
    """None where the statement alone does not tell."""
    if statement is None:
        return False
    verb = keyword(statement.tokens[0])
    has_rows = statement.is_query or statement.is_returning or verb in ("SHOW", "FETCH", "EXPLAIN", "SELECT")
    return None if verb == "EXECUTE" else has_rows


class _CommandParser(QueryParser):
    def __init__(self, statement: Statement, literals: Sequence[str], dialect: Dialect) -> None:
        super().__init__(statement.tokens, Literals(literals), dialect, holes=True)
        self._statement = statement

    def trino_command(self) -> Command | None:
        if self.word() == "SET" and self.word(1) == "SESSION" and not self._at_known_setting(2):
            raise self.unsupported("SET SESSION of Trino's properties", "They could undo what guards hidden rows.")
        if (
            refused := self.take("SET PATH", "EXECUTE IMMEDIATE", "RESET SESSION")
            if self.word(2) != "AUTHORIZATION"
            else None
        ):
            raise self.unsupported(refused)
        if not self.take("USE"):
            return None
        schema = self.engine.key(self.name().name)
        if not self.done:
            raise self.unsupported("USE with a catalog", "Each catalog is a source: connect to it, and USE a schema.")
        return Set("search_path", quote_name(schema), tag="USE")

    def _at_known_setting(self, ahead: int) -> bool:
        word = self.word(ahead)
        return word in ("CHARACTERISTICS", "AUTHORIZATION", "ROLE", "TIME", "GOVERN") or lower(word) in KNOWN_SETTINGS

    def begin(self, verb: str) -> Command:
        self.expect("TRANSACTION") if verb == "START" else self.take("WORK", "TRANSACTION")
        return Begin("START TRANSACTION" if verb == "START" else verb, *self._modes())

    def end(self, verb: str) -> Command:
        self.take("WORK", "TRANSACTION")
        if verb == "ROLLBACK" and self.take("TO"):
            return self.savepoint("ROLLBACK TO")
        self.take("AND NO CHAIN")
        return End(commit=verb in ("COMMIT", "END"))

    def savepoint(self, verb: str) -> Command:
        if self.token(1):
            self.take("SAVEPOINT")
        return Savepoint(verb, self._key())

    def set(self, verb: str) -> Command:
        if self.take("SESSION CHARACTERISTICS AS TRANSACTION"):
            return SetModes("default_transaction", *self._modes())
        if self.take("TRANSACTION"):
            return SetModes("transaction", *self._modes())
        if self.take(*_OWN_IDENTITY):
            return Idle(verb)
        if self.word() == "VARIABLE" and self.at_label(1) and self.word(1) != "TO":
            raise Refusal(NOT_SUPPORTED, "variables are not supported through Govern", hint="Use parameters.")
        local = self.word(1) not in ("=", "TO") and self.take("SESSION", "LOCAL") == "LOCAL"
        if self.word(1) not in ("=", "TO") and (special := self.take(*_SETTING_PHRASES)):
            name = _SETTING_PHRASES[special]
        else:
            name = self._setting_name()
            self.take("=", "TO")
        if name == "timezone" and self.take("INTERVAL"):
            east = self.value()
            self.take("HOUR TO MINUTE", "HOUR")
            return Set(name, "UTC" + (f"+{east[1:]}" if east[:1] == "-" else f"-{east.lstrip('+')}"), local)
        if self.take("DEFAULT", "LOCAL"):
            return Set(name, None, local)
        return Set(name, ", ".join(self.listed(lambda: self._setting_value(name))), local)

    def unset(self, verb: str) -> Command:
        if self.take("ROLE", "SESSION AUTHORIZATION"):
            return Idle(verb)
        return Set(None if self.take("ALL") else self._setting_name(), None, tag=verb)

    def unlisten(self, verb: str) -> Command:
        self.take("*") or self.label()
        return Idle(verb)

    def show(self, verb: str) -> Command:
        return Show(self._setting_name())

    def prepare(self, verb: str) -> Command:
        name, types = self._key(), None
        if self.word() == "(":
            columns = [
                [*tokenize(", NULL::"), *tokens] for tokens in self.enclosed(lambda: self.spanned(self.type_name))
            ]
            types = self._computed("types", [token for column in columns for token in column][1:])
        self.expect("AS")
        return Prepare(name, types, self._rest())

    def execute(self, verb: str) -> Command:
        name = self._key()
        listed = self.spanned(lambda: self.enclosed(self.expr, empty=True))[1:-1] if self.word() == "(" else None
        return Execute(name, self._computed("arguments", listed) if listed else None)

    def declare(self, verb: str) -> Command:
        name = self._key()
        is_binary = False
        while option := self.take("NO SCROLL", "INSENSITIVE", "ASENSITIVE", "BINARY"):
            is_binary |= option == "BINARY"
        if self.word() == "SCROLL":
            raise Refusal(NOT_SUPPORTED, "a cursor can only move forward: leave SCROLL out")
        self.expect("CURSOR")
        is_held = self.take("WITH HOLD", "WITHOUT HOLD") == "WITH HOLD"
        self.expect("FOR")
        return Declare(name, self._rest(), is_binary, is_held)

    def fetch(self, verb: str) -> Command:
        if self.token(1):
            self.take("FORWARD", "NEXT")
        amount = self.take("ALL") or (self.value() if self.at_literal(0, "id") else "1")
        if self.word() in ("PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE", "BACKWARD", "-") and self.token(1):
            amount = "0"
        if amount != "ALL" and not (amount.isdigit() and int(amount)):
            raise Refusal(NOT_SUPPORTED, "a cursor can only move forward, by one row or more")
        self.take("FROM", "IN")
        return Fetch(verb, self._key(), 0 if amount == "ALL" else min(int(amount), 2**31 - 1))

    def forget(self, verb: str) -> Command:
        if verb == "DISCARD":
            what = self.expect("ALL", "TEMPORARY", "TEMP", "PLANS", "SEQUENCES")
            if what in ("PLANS", "SEQUENCES"):
                return Idle(f"{verb} {what}")
            return Forget(verb, None if what == "ALL" else "TEMP")
        if self.token(1):
            self.take("PREPARE")
        return Forget(verb, None if self.take("ALL") else self._key())

    def _modes(self) -> tuple[str | None, str | None]:
        isolation = read_only = None
        while not self.done:
            if self.take("ISOLATION LEVEL"):
                isolation = self.expect(*ISOLATION_LEVELS).lower()
            elif access := self.take("READ ONLY", "READ WRITE"):
                read_only = "on" if access == "READ ONLY" else "off"
            else:
                self.expect("DEFERRABLE", "NOT DEFERRABLE", ",")
        return isolation, read_only

    def _key(self) -> str:
        name = self.label()
        return name.name if name.quoted else lower(name.name)

    def _setting_name(self) -> str:
        if self.take("TIME ZONE"):
            return "timezone"
        if self.take("TRANSACTION ISOLATION LEVEL"):
            return "transaction_isolation"
        name = self.label().name
        return lower(f"{name}.{self.label().name}" if self.take(".") else name)

    def _setting_value(self, setting: str) -> str:
        is_schema = setting == "search_path"
        if self.at_label():
            name = self.label()
            return quote_name(name.name) if is_schema and name.quoted else name.name
        value = (self.take("-", "+") or "") + self.value()
        # To PostgreSQL a string is one schema; to DuckDB it is a list of them.
        return quote_name(value) if is_schema and not self.engine.is_duckdb else value

    def _computed(self, role: str, columns: list[Token]) -> Statement:
        return self._statement.part(role, [*tokenize("SELECT"), *columns])

    def _rest(self) -> Statement:
        return self._statement.part("query", self.rest())


_RULES: dict[str, Callable[[_CommandParser, str], Command]] = {
    **dict.fromkeys(("BEGIN", "START"), _CommandParser.begin),
    **dict.fromkeys(("COMMIT", "END", "ROLLBACK", "ABORT"), _CommandParser.end),
    **dict.fromkeys(("SAVEPOINT", "RELEASE"), _CommandParser.savepoint),
    **dict.fromkeys(("FETCH", "MOVE"), _CommandParser.fetch),
    **dict.fromkeys(("DEALLOCATE", "CLOSE", "DISCARD"), _CommandParser.forget),
    "SET": _CommandParser.set,
    "RESET": _CommandParser.unset,
    "UNLISTEN": _CommandParser.unlisten,
    "SHOW": _CommandParser.show,
    "PREPARE": _CommandParser.prepare,
    "EXECUTE": _CommandParser.execute,
    "DECLARE": _CommandParser.declare,
}
