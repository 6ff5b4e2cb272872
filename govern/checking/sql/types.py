"""Finds comparisons that fail on a value. DuckDB would say so only once a row arrives, and PostgreSQL only if asked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache

from sqlglot import exp

from govern.checking.sql.audience import Audience, union
from govern.checking.sql.binding import Compiler
from govern.checking.sql.uses import Use
from proxy.access import Scalar, Snippet
from proxy.catalog import Kind
from proxy.sql.comparisons import compared
from proxy.sql.dialects import Dialect
from proxy.sql.grammar.nodes import Constant, Phrase, is_words, unwrapped
from proxy.sql.safety import Prover
from proxy.sql.shape import unquote
from proxy.sql.typed import MOMENTS

_STAND_IN = "\N{OBJECT REPLACEMENT CHARACTER}"  # starts the value that marks a placeholder's place in the bound tree
_FAMILIES: dict[Kind | None, str] = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT), "a number"),
    **dict.fromkeys(MOMENTS, "a date"),
    Kind.TEXT: "text",
    Kind.BOOLEAN: "a boolean",
    Kind.UUID: "a UUID",
}
# Loose, since an engine reads many spellings: only a text that fails here is sure to fail there.
_SPELLINGS = {
    "a number": r"[-+]?(\.?\d[\d_.]*(e[-+]?\d+)?|0[xob]\w+|nan|inf(inity)?)",
    "a date": r".*\d.*|[-+]?infinity|epoch|now|today|tomorrow|yesterday",
    "a boolean": r"t(r(ue?)?)?|f(a(l(se?)?)?)?|y(es?)?|no?|on|off?|[01]",
    "a UUID": r"\{?([0-9a-f]-?){32}\}?",
    "text": r".*",
}


def mistyped(use: Use, compiler: Compiler, audience: Audience) -> str | None:
    values = tuple((name, _STAND_IN + name) for name in sorted(use.expression.placeholders - {"column"}))
    tree = compiler.bind(use, Snippet(use.expression.sql, use.column.name if use.column else None, values)).tree
    prover = Prover(compiler.context.dialect, {})

    def family(node: exp.Expr) -> str | None:
        typed = node.meta.get("typed") if isinstance(node, exp.Subquery) else prover.type_of(node)
        return _FAMILIES.get(typed.kind) if typed and not typed.array else None

    dialect = compiler.context.dialect
    for left, right in _comparisons(tree):
        wanted, text = family(left), _text(right)
        if not wanted:
            continue
        if text is None:
            # DuckDB converts a text that it compares with another column, and that may be meant.
            is_strict = not dialect.is_duckdb or (wanted == "text" and isinstance(right, Constant))
            if is_strict and (other := family(right)) and other != wanted:
                return f"it compares {wanted} with {other}"
        elif text.startswith(_STAND_IN):
            if fault := _unfit_attribute(text[1:], right, wanted, use, audience, dialect):
                return fault
        elif dialect.is_trino and wanted != "text":
            return f"it compares {wanted} with a text, which Trino does not convert"
        elif not _takes_list(right) and not _fits(wanted, text):
            return f"it compares {wanted} with a text that is none"
    return _unfit_result(use, unwrapped(tree), family(tree))


def _unfit_result(use: Use, result: exp.Expr, family: str | None) -> str | None:
    text = _text(result)
    if not use.is_mask:
        return f"it gives {family}, not a boolean" if family not in (None, "a boolean") else None
    wanted = _FAMILIES.get(use.column.kind) if use.column else None
    is_unfit = wanted and text is not None and not text.startswith(_STAND_IN) and not _fits(wanted, text)
    return f"it gives a text that is not {wanted}" if is_unfit else None


def _unfit_attribute(
    name: str, node: exp.Expr, wanted: str, use: Use, audience: Audience, dialect: Dialect
) -> str | None:
    holders, bound, takes_list = audience.holders(name), audience.of(use), _takes_list(node)
    lists = union(callers for (_, is_list), callers in holders.by_form.items() if is_list)
    if not takes_list and not _is_after_in(node) and lists & bound:
        return f":{name} is a list for user '{audience.first(lists & bound).user}', so it needs IN (:{name})"
    bound &= lists if takes_list else -1
    for (kind, value), callers in holders.by_value.items():
        is_flag = dialect.is_duckdb and {kind, wanted} == {"a boolean", "a number"}
        stays_text = dialect.is_trino and isinstance(value, str) and wanted != "text"
        if callers & bound and (stays_text or not (is_flag or _fits(wanted, value))):
            return (
                f"it compares {wanted} with :{name}, which is {kind} for user '{audience.first(callers & bound).user}'"
            )
    return None


def _comparisons(tree: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Each pair of operands, both ways round."""
    for phrase in tree.find_all(Phrase):
        first, *others = compared([part for part in phrase.expressions if not is_words(part, "NOT")]) or [phrase]
        for other in others:
            yield first, other
            yield other, first


def _text(node: exp.Expr) -> str | None:
    node = unwrapped(node)
    return unquote(node.this) if isinstance(node, Constant) and node.this.endswith("'") else None


def _is_after_in(node: exp.Expr) -> bool:
    return _is_after(node, "IN", "NOT IN")


def _takes_list(node: exp.Expr) -> bool:
    return _is_after(node, "ANY")


def _is_after(node: exp.Expr, *words: str) -> bool:
    holder = node.parent
    if not (isinstance(holder, exp.Tuple) and isinstance(holder.parent, Phrase) and holder.index):
        return False
    return is_words(holder.parent.expressions[holder.index - 1], *words)


@lru_cache(65536, typed=True)
def _fits(family: str, value: Scalar) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(_SPELLINGS[family], value.strip(), re.IGNORECASE | re.DOTALL))
    return family == ("a boolean" if isinstance(value, bool) else "a date" if isinstance(value, date) else "a number")
