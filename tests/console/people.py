"""Somebody who uses the console over plain HTTP calls."""

import html
import re

from tests.projects import PASSWORD


def field(response, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Person:
    def __init__(self, client):
        self.client, self.csrf = client, None

    def sign_in(self, user="", password=PASSWORD, **fields):
        self.csrf = field(self.get("/login"), "csrf")
        answer = self.post("/login", user=user, password=password, **fields)
        if answer.status_code == 303:
            self.csrf = field(self.get("/nowhere"), "csrf")
        return answer

    def get(self, path, **query):
        return self.client.get(f"/console{path}", params=query or None, follow_redirects=False)

    def post(self, path, headers=None, **fields):
        data = {"csrf": self.csrf, **fields}
        return self.client.post(f"/console{path}", data=data, headers=headers, follow_redirects=False)

    def read(self, path, **query):
        answer = self.get(path, **query)
        assert answer.status_code == 200, words(answer)
        return words(answer)

    def submit(self, email, kind="erasure", **fields):
        """Gives the request's path."""
        answer = self.post("/requests/new", kind=kind, subject="customer", **{"name:pii.email": email}, **fields)
        assert answer.status_code == 303, words(answer)
        return answer.headers["location"].removeprefix("/console")

    @property
    def is_signed_in(self):
        return self.get("/nowhere").status_code == 404
