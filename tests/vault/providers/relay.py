"""A loopback relay in front of a real Vault, which records requests and lets a test interfere."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import requests


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: dict | None


class Relay(ThreadingHTTPServer):
    """`answer(request)` gives a status and a body, or None to drop the connection."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = target
        self.seen = []
        self.answer = self.forward

    def forward(self, request):
        headers = {"X-Vault-Token": request.headers.get("X-Vault-Token")}
        with requests.Session() as session:
            session.trust_env = False
            url = f"{self.target}/v1/{request.path}"
            response = session.request(request.method, url, headers=headers, json=request.body)
        return response.status_code, response.json()

    def sent_to(self, part):
        return [request for request in self.seen if part in request.path]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        request = Request(self.command, self.path.removeprefix("/v1/"), dict(self.headers), body)
        self.server.seen.append(request)
        if answer := self.server.answer(request):
            status, content = answer
            self.send_response(status)
            if status == 307:
                self.send_header("Location", self.server.target + self.path)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


@contextmanager
def running_relay(target):
    with Relay(target) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,)).start()
        try:
            yield relay
        finally:
            relay.shutdown()
