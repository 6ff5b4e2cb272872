"""A caller of the HTTP API."""

import requests


class Client:
    def __init__(self, estate, key, key_id=None):
        self.key, self.key_id, self._base = key, key_id, f"http://127.0.0.1:{estate.http_port}"

    @classmethod
    def of(cls, estate, user, *flags):
        issued = estate.do("apikey", "issue", user, *flags)
        return cls(estate, issued["key"], issued["id"])

    def send(self, method, path, **options):
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.key}"} if self.key else {})
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self._base + path, headers=headers | options.pop("headers", {}), **options)

    def post(self, verb, **options):
        return self.send("POST", f"/v1/vault/{verb}", **options)

    def ask(self, verb, **body):
        response = self.post(verb, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def problem(self, verb, **body):
        response = self.post(verb, json=body)
        return response.status_code, response.json()["detail"]
