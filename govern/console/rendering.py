"""Fills the templates. Whatever they print is escaped, and shows its control characters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from govern.cli.output import printable
from govern.console.pictures.layout import clipped
from govern.erasure.requests.records import now
from govern.lineage.facts import FullName
from govern.plurals import counted

ROOT = "/console"

_SQL = re.compile(
    r"""(?P<text>'(?:[^']|'')*')|(?P<last>AS "(?:[^"]|"")*", )|(?P<name>"(?:[^"]|"")*")"""
    r"""|(?P<clause>\b(?:SELECT|FROM|WHERE|GROUP BY|ORDER BY)\b)|(?P<word>\b[A-Z]{2,}\b)|(?P<rest>\w+|[^\w'"]+|.)""",
    re.DOTALL,
)


def render(template: str, **values: object) -> str:
    return _PAGES.get_template(template).render(values)


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"{ROOT}{path}?{given}" if given else ROOT + path


def table_link(name: FullName, column: str = "") -> str:
    return link("/catalog/table", **name._asdict(), column=column)


def _shown(value: object) -> object:
    """A mark that reorders text could make one table's name read as another's."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    return Markup("\n").join(escape(printable(line.expandtabs(4))) for line in text.replace("\r\n", "\n").split("\n"))


def _sql_parts(sql: str) -> Iterator[tuple[str, str]]:
    """For the stylesheet to colour and to break lines at. Together they are the text, unchanged."""
    return ((f"sql-{found.lastgroup}", found[0]) for found in _SQL.finditer(sql))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def _day(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%-d %b %Y}"


def _time_left(due: datetime) -> str:
    days = (due.astimezone(UTC).date() - now().date()).days
    return f"in {counted(days, 'day')}" if days > 0 else f"{counted(-days, 'day')} overdue" if days else "today"


_PAGES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_PAGES.globals.update(link=link, table_link=table_link)
_PAGES.filters.update(
    clipped=clipped,
    lines=_lines,
    sql_parts=_sql_parts,
    sentence=_sentence,
    day=_day,
    moment=lambda moment: f"{_day(moment)}, {moment.astimezone(UTC):%H:%M} UTC",
    time_left=_time_left,
    counted=counted,
    number="{:,}".format,
)
