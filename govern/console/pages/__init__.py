"""Every page, in the order of the navigation. A new one is a `Page` in one of these lists, and a template."""

from fastapi import Response

from govern.console.pages import audit, catalog, explain, holds, policies, purge, queue, request, submitting, who
from govern.console.visit import Page, Visit, go_to


def _home(visit: Visit) -> Response:
    return go_to(visit.menu[0].path) if visit.menu else visit.show("roleless.html")


_PARTS = queue, submitting, request, purge, holds, catalog, who, explain, audit, policies
PAGES = [Page("/", _home, (), "HOME"), *(page for part in _PARTS for page in part.PAGES)]
