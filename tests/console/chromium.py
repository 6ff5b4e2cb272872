"""Real Chromium. A page fails its test if it breaks the content policy, throws, or asks another origin for anything."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.clients.programs import chromium

# The browser's own background calls must not leave the machine either.
_ARGUMENTS = ("--disable-gpu", "--disable-quic", "--no-proxy-server")
_RESOLVER = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_REPORT = "addEventListener('securitypolicyviolation', event => console.error('policy: ' + event.violatedDirective))"


@contextmanager
def launched():
    program, variables = chromium()
    with sync_playwright() as playwright:
        options = {"executable_path": program, "env": os.environ | variables, "args": [*_ARGUMENTS, _RESOLVER]}
        with playwright.chromium.launch(**options) as browser:
            yield browser


@contextmanager
def watched_page(browser, origin, **options):
    faults = []

    def hear(message):
        if message.type == "error" and "responded with a status of 4" not in message.text:
            faults.append(message.text)

    with browser.new_context(base_url=origin, **options) as context:
        context.set_default_timeout(90_000)
        context.add_init_script(_REPORT)
        page = context.new_page()
        page.on("console", hear)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(f"{origin}/") or faults.append(request.url))
        yield page
    assert not faults, faults
