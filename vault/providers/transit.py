"""A root key that stays inside HashiCorp Vault's Transit engine."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from vault.errors import RootKeyError
from vault.providers.transit_link import Answer, Server
from vault.providers.transit_login import AppRole, Login, Token

BATCH = 1000
_LABEL = re.compile(r"vault:v([0-9]{1,9}):")
_Item = TypeVar("_Item")


class Transit:
    def __init__(self, server: Server, credentials: Token | AppRole, key: str, mount: str = "transit") -> None:
        self._login = Login(server, credentials)
        self._vault = self._login.link.name
        self._key, self._mount = key, mount
        self._path = f"{mount}/keys/{key}"

    def prepare(self) -> None:
        self._describe()

    def wrap(self, keys: Sequence[bytes]) -> list[str]:
        if keys:
            self._describe()
        wrapped: list[str] = []
        for batch in _batches(keys):
            items = [{"plaintext": b64encode(key).decode()} for key in batch]
            # Vault makes a missing key when asked to encrypt, and reads `type` only then. One that it does not know
            # stops it even if the key is deleted after the check above.
            answer = self._post(f"{self._mount}/encrypt/{self._key}", {"batch_input": items, "type": "never-create"})
            wrapped += self._results(answer, "ciphertext", len(batch))
        return wrapped

    def unwrap(self, wrapped: Sequence[str]) -> list[bytes]:
        keys: list[bytes] = []
        for batch in _batches(wrapped):
            path = f"{self._mount}/decrypt/{self._key}"
            answer = self._login.request("POST", path, {"batch_input": [{"ciphertext": item} for item in batch]})
            for item, result in zip(batch, _batch_results(answer), strict=False):
                if result.get("error"):
                    raise self._refusal(item)
            keys += map(b64decode, self._results(self._accepted(path, answer), "plaintext", len(batch)))
        return keys

    def rotate(self) -> int:
        self._describe()
        # A retry after a lost answer adds a second version, which does no harm.
        rotated = self._post(f"{self._path}/rotate", {}).body.get("data") or self._describe()
        return int(rotated["latest_version"])

    def retire(self, below: int) -> None:
        key = self._describe()
        if below > key["latest_version"]:
            raise RootKeyError(f"cannot retire version {key['latest_version']} of {self._path}: it is the newest")
        if below <= max(1, key["min_available_version"]):
            return
        # Vault trims only below both minimums. Neither is ever lowered: that would revive a version.
        floor = max(below, key["min_decryption_version"])
        minimums = {
            "min_decryption_version": floor,
            "min_encryption_version": max(floor, key["min_encryption_version"]),
        }
        self._post(f"{self._path}/config", minimums)
        self._post(f"{self._path}/trim", {"min_available_version": below})

    def _describe(self) -> dict[str, Any]:
        answer = self._login.request("GET", self._path)
        if answer.status == 404 and answer.body.get("errors") == []:
            raise RootKeyError(
                f"the key {self._path} is missing from {self._vault}. If it was ever used, restore it from Vault's "
                f"backup: a new key could not open the vault. If not, make it: {self._command('write')} -f {self._path}"
            )
        if answer.status == 404:
            raise RootKeyError(
                f"{self._vault} has no Transit engine at {self._mount}/; check the address and namespace, "
                f"or enable it: {self._command('secrets enable')} -path={self._mount} transit"
            )
        key: dict[str, Any] = answer.body.get("data") or {}
        if not answer.ok:
            raise RootKeyError(f"{self._vault} refuses {self._path}: {answer.complaint}")
        if not key.get("supports_encryption") or key.get("derived"):
            raise RootKeyError(f"{self._path} in {self._vault} cannot wrap keys; use an aes256-gcm96 key, not derived")
        return key

    def _post(self, path: str, body: Mapping[str, Any]) -> Answer:
        return self._accepted(path, self._login.request("POST", path, body))

    def _accepted(self, path: str, answer: Answer) -> Answer:
        if not answer.ok:
            self._describe()  # which says so if the cause is a missing key
            raise RootKeyError(f"{self._vault} refuses {path}: {answer.complaint}")
        return answer

    def _results(self, answer: Answer, name: str, count: int) -> list[str]:
        results = [result.get(name) for result in _batch_results(answer)]
        if len(results) != count or None in results:
            raise RootKeyError(f"{self._vault} did not answer for every key of a batch")
        return results

    def _refusal(self, item: str) -> RootKeyError:
        label = _LABEL.match(item)
        if label and int(label[1]) < self._describe()["min_decryption_version"]:
            return RootKeyError(f"a key is wrapped under version {label[1]} of {self._path}, which is retired")
        return RootKeyError(
            f"a key is wrapped under another root key than {self._path} in {self._vault}, or is damaged"
        )

    def _command(self, verb: str) -> str:
        namespace = self._login.link.server.namespace
        return f"vault {verb} -namespace={namespace}" if namespace else f"vault {verb}"


def _batches(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


def _batch_results(answer: Answer) -> list[Any]:
    return list((answer.body.get("data") or {}).get("batch_results") or ())
