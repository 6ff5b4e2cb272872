"""Keeps the policy files that a server last put in force, for one that starts while the folder holds a bad edit.

Files do not say which of two versions is the newer, and a replica may lag. So the kept version gives way only to one
that a server sees it change into, or to an unknown one at a start. Any other leaves the matter in doubt.
"""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Mapping
from typing import TypedDict

from sqlalchemy import Connection, delete, insert, select

from govern.errors import GovernError
from govern.state.schema import last_good_policies
from govern.state.store import State

_FORMAT = 1
_REMEMBERED = 1000  # versions that were replaced
_DOUBT = (
    "the policy files have mistakes, and the servers have disagreed on their version,"
    " so which was the last good one is in doubt; `govern check` shows what to mend"
)


class _Body(TypedDict):
    format: int
    files: dict[str, str]
    replaced: list[str]  # digests
    is_in_doubt: bool


class LastGoodPolicies:
    """They are sealed, since whoever can write to the database must not thereby write policies."""

    def __init__(self, state: State) -> None:
        self._database, self._key = state.database, state.key("audit")
        self._was_in_doubt = False

    def keep(self, texts: Mapping[str, bytes], before: Mapping[str, bytes] | None) -> None:
        files = _decoded(texts)
        with self._database.writing(last_good_policies) as connection:
            kept = self._read(connection)
            body = _Body(format=_FORMAT, files=files, replaced=[], is_in_doubt=False)
            if kept and kept["files"] == files:
                body["replaced"] = kept["replaced"]
            elif kept and not _succeeds(kept, files, before):
                body = kept
                body["is_in_doubt"] = True
            elif kept:
                body["replaced"] = [*kept["replaced"], _digest(kept["files"])][-_REMEMBERED:]
            text = json.dumps(body)
            connection.execute(delete(last_good_policies))
            connection.execute(insert(last_good_policies).values(seal=self._seal(text), body=text))

    def recall(self) -> dict[str, bytes] | None:
        with self._database.reading() as connection:
            kept = self._read(connection)
        if kept is None:
            return None
        self._was_in_doubt = kept["is_in_doubt"]
        return {name: text.encode(errors="surrogateescape") for name, text in kept["files"].items()}

    def vouch(self) -> None:
        if self._was_in_doubt:
            raise GovernError(_DOUBT)

    def _read(self, connection: Connection) -> _Body | None:
        row = connection.execute(select(last_good_policies)).first()
        if row is None:
            return None
        if not hmac.compare_digest(row.seal.encode(), self._seal(row.body).encode()):
            advice = "find out by whom, and then empty the table last_good_policies"
            raise GovernError(f"the last good policies in the state have been altered; {advice}")
        body: _Body = json.loads(row.body)
        return body

    def _seal(self, body: str) -> str:
        # 0xff occurs in no text, so nothing in the audit log has this digest.
        return hmac.digest(self._key, b"\xfflast good policies " + body.encode(), "sha256").hex()


def _succeeds(kept: _Body, files: Mapping[str, str], before: Mapping[str, bytes] | None) -> bool:
    return _digest(files) not in kept["replaced"] if before is None else _decoded(before) == kept["files"]


def _decoded(texts: Mapping[str, bytes]) -> dict[str, str]:
    return {name: text.decode(errors="surrogateescape") for name, text in texts.items()}


def _digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
