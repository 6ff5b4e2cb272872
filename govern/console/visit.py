"""What a page is, and what it is given: the person, their roles, what they sent, and the project's parts."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, Literal, NamedTuple, TypeVar

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse

from govern.api.purges import Purges
from govern.api.requests.admission import Officer
from govern.console.forms import Fields
from govern.console.holdings import Holdings
from govern.console.rendering import link, render
from govern.custody import Requester
from govern.erasure.requests.desk import Desk
from govern.erasure.requests.office import Office
from govern.policy.erasing import Role
from govern.runtime import Runtime
from proxy.evidence import Event, Footprint

T = TypeVar("T")

SOURCE = "(console)"  # in audit records


class Page(NamedTuple):
    path: str
    answer: Callable[[Visit], Response]  # runs on a thread, and may block
    roles: tuple[Role, ...]  # any one of them admits; with none, so does being signed in
    act: str  # names a refusal in the audit log
    method: Literal["GET", "POST"] = "GET"
    menu: tuple[str, str] | None = None  # the heading in the navigation, and the entry under it
    is_polled: bool = False  # and so does not keep a session alive

    def admits(self, roles: frozenset[Role]) -> bool:
        return not self.roles or not roles.isdisjoint(self.roles)


@dataclass(frozen=True)
class Premises:
    runtime: Runtime
    desk: Desk
    office: Office
    purges: Purges
    holdings: Holdings

    def record(
        self, who: Requester, act: str, tables: Iterable[str] = (), outcome: Literal["allowed", "refused"] = "allowed"
    ) -> None:
        footprint = Footprint(act, self.runtime.policies.current.version, tuple(sorted(set(tables))))
        self.runtime.audit.record(
            Event(time.time(), 0, who.user, None, SOURCE, who.client, outcome, None, 0, footprint)
        )


class Leaf(NamedTuple, Generic[T]):
    """One page of a long list."""

    items: list[T]
    number: int
    has_more: bool


def leaf_of(items: Iterable[T], number: int, size: int) -> Leaf[T]:
    found = list(islice(items, (number - 1) * size, number * size + 1))
    return Leaf(found[:size], number, len(found) > size)


@dataclass(frozen=True)
class Visit:
    premises: Premises
    officer: Officer
    fields: Fields  # of the form, or else of the query string
    ids: Mapping[str, str]  # in the path
    path: str
    csrf: str
    menu: Sequence[Page]

    @property
    def who(self) -> Requester:
        return self.officer.who

    def may(self, *roles: Role) -> bool:
        return not self.officer.roles.isdisjoint(roles)

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str, default: int = 1) -> int:
        given = self.text(name)
        return max(int(given), 1) if given.isascii() and given.isdigit() and len(given) < 13 else default

    def leaf(self, items: Iterable[T], size: int) -> Leaf[T]:
        return leaf_of(items, self.number("page"), size)

    def here(self, **changes: object) -> str:
        return link(self.path, **{**self.fields, **changes})

    def turned_to(self, page: int) -> str:
        return link(self.path, page=page) if "csrf" in self.fields else self.here(page=page)  # a form's stay in it

    def record(self, act: str, tables: Iterable[str] = ()) -> None:
        """Raises if the audit log cannot be written, so call it before anything is shown."""
        self.premises.office.require_audit()
        self.premises.record(self.who, act, tables)

    def show(self, template: str, status: int = 200, /, **values: object) -> Response:
        return HTMLResponse(render(template, visit=self, **values), status)


def go_to(path: str, **query: object) -> Response:
    return RedirectResponse(link(path, **query), 303)
