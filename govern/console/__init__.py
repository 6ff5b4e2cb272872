"""The console: web pages for people who do not use a shell."""

from __future__ import annotations

from fastapi import FastAPI
from starlette.responses import RedirectResponse
from starlette.routing import Route, Router
from starlette.staticfiles import StaticFiles

from govern.api.privacy import PrivacyService
from govern.console.headers import Hardened
from govern.console.holdings import Holdings
from govern.console.login import Login
from govern.console.pages import PAGES
from govern.console.reception import Reception
from govern.console.rendering import ROOT
from govern.console.sessions import Sessions
from govern.console.visit import Premises
from govern.station import Station


def add_console(api: FastAPI, station: Station, privacy: PrivacyService) -> None:
    runtime = station.runtime
    premises = Premises(runtime, privacy.desk, privacy.office, privacy.purges, Holdings(runtime))
    reception = Reception(premises, Sessions(runtime.state), station.logins, PAGES)
    login = Login(reception, api.state.doorkeeper)
    router = Router([*login.routes(), *reception.routes()], redirect_slashes=False)
    router.mount("/assets", StaticFiles(packages=[(__package__, "assets")]))
    router.routes.append(reception.elsewhere())
    api.router.routes += [Route(path, RedirectResponse(f"{ROOT}/", 303)) for path in ("/", ROOT)]
    api.mount(ROOT, Hardened(router))
