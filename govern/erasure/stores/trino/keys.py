"""Reads a key's text as a column's type, and says how the two are compared. A cast would round it, or fail on it.

Trino logs every statement, so a text is compared by a digest under a salt that is new each time.
"""

from __future__ import annotations

import base64
import hmac
import math
import re
import secrets
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Context, Decimal
from functools import partial
from uuid import UUID

from govern.erasure.selection import BLANKS, fold, naive_utc
from govern.erasure.stores import StoreFailure
from proxy.catalog import Column, Kind
from proxy.engines.duckdb.quoting import string
from proxy.sql.grammar.writer import quote_name

_DIGEST_BYTES = 12  # a false match among 10^12 rows and 10^5 keys is less likely than 1 in 10^11
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_NO_NUMBERS = {"nan": "NaN", "inf": "Infinity", "infinity": "Infinity", "-inf": "-Infinity", "-infinity": "-Infinity"}
_TRUTHS = {"true": "true", "t": "true", "1": "true", "false": "false", "f": "false", "0": "false"}
_FAR_YEAR = re.compile(r"(-\d{4,5}|\+?\d{5}|0000)(?=-)", re.ASCII)
_EXACT = Context(prec=200)


@dataclass(frozen=True)
class Comparison:
    cell: str  # SQL
    key: str  # SQL, around the `{}` of a text that `read` gave
    reader: Callable[[str], str | None]

    def read(self, text: str) -> str | None:
        """None for a text that is no value of the type. What it gives has no quote, comma or bar."""
        with suppress(ValueError, ArithmeticError):
            return self.reader(text)
        return None


def comparison(column: Column, is_folded: bool) -> Comparison:
    cell, cast = quote_name(column.name), f"CAST({{}} AS {column.type})"
    sizes = list(map(int, re.findall(r"\d+", column.type)))
    read: Callable[[str], str | None]
    match column.kind:
        case Kind.INTEGER:
            cast, read = "CAST({} AS bigint)", _integer
        case Kind.DECIMAL:
            read = partial(_decimal, sizes[0], sizes[1])
        case Kind.FLOAT:  # as text, in which NaN equals itself; adding zero takes the sign off -0
            cell, cast = f"CAST({cell} + 0 AS varchar)", f"CAST({cast} + 0 AS varchar)"
            read = partial(_float, column.type.lower() == "real")
        case Kind.BOOLEAN:
            read = _truth
        case Kind.UUID:
            read = _uuid
        case Kind.DATE | Kind.TIMESTAMP | Kind.TIMESTAMPTZ:
            read = partial(_moment, column.kind, sizes[0] if sizes else 3)
        case _:
            return _by_digest(column, is_folded)
    return Comparison(cell, cast, lambda text: read(text.strip(BLANKS)))


def as_text(column: Column) -> str:
    """SQL for a text, or for a value of no known kind, as `cells.spelled` writes it."""
    cell, kind = quote_name(column.name), column.type.lower()
    if column.nesting:
        raise StoreFailure(f"the column {column.name} holds nested values, in which no key is looked for")
    if kind == "varbinary":
        return rf"('\x' || lower(to_hex({cell})))"
    return f"rtrim(CAST({cell} AS varchar), ' ')" if column.width else f"CAST({cell} AS varchar)"


def _by_digest(column: Column, is_folded: bool) -> Comparison:
    salt, text = secrets.token_bytes(16), as_text(column)
    if is_folded:
        text = f"lower(upper(trim(BOTH from_utf8(X'{BLANKS.encode().hex()}') FROM {text})))"

    def digest(key: str) -> str:
        key = fold(key) if is_folded else key.rstrip(" ") if column.width else key
        return base64.b64encode(hmac.digest(salt, key.encode(), "sha256")[:_DIGEST_BYTES]).decode()

    cell = f"to_base64(substr(hmac_sha256(to_utf8({text}), from_hex({string(salt.hex())})), 1, {_DIGEST_BYTES}))"
    return Comparison(cell, "{}", digest)


def _integer(text: str) -> str | None:
    digits = _decimal(19, 0, text)
    return digits if digits and -(2**63) <= int(digits) < 2**63 else None


def _decimal(precision: int, scale: int, text: str) -> str | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    fitted = number.quantize(Decimal(1).scaleb(-scale), context=_EXACT)
    return format(fitted, "f") if fitted == number and number.copy_abs() < 10 ** (precision - scale) else None


def _float(is_real: bool, text: str) -> str | None:
    if not _NUMBER.fullmatch(text):
        return _NO_NUMBERS.get(text.lower())
    number = struct.unpack("f", struct.pack("f", float(text)))[0] if is_real else float(text)
    is_rounded = text.lstrip("+-").isdigit() or not number
    return repr(number) if math.isfinite(number) and not (is_rounded and Decimal(text) != Decimal(number)) else None


def _truth(text: str) -> str | None:
    return _TRUTHS.get(text.lower())


def _uuid(text: str) -> str:
    return str(UUID(text))


def _moment(kind: Kind, precision: int, text: str) -> str | None:
    """Python's own would lose what is finer than a microsecond, and has no year before 1 or after 9999."""
    if far := _FAR_YEAR.match(text):
        year = int(far[0])
        spelled = _moment(kind, precision, f"{2000 + year % 400}{text[far.end() :]}")  # the calendar repeats
        return spelled and f"{year + int(spelled[:4]) - 2000 - year % 400:05}{spelled[4:]}"
    moment = naive_utc(datetime.fromisoformat(text))
    fraction = found[1].rstrip("0") if (found := re.search(r"[.,](\d+)", text)) else ""
    if kind is Kind.DATE:
        return str(moment.date()) if moment.time() == time() and not fraction else None
    spelled = f"{moment.isoformat(' ', 'seconds')}.{fraction or 0}{' UTC' * (kind is Kind.TIMESTAMPTZ)}"
    return spelled if len(fraction) <= precision else None
