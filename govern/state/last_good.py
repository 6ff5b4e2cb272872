"""Keeps the policy files that a server last put in force, for one that starts while the folder holds a bad edit."""

from __future__ import annotations

import hmac
import json
from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from govern.errors import GovernError
from govern.state.schema import last_good_policies
from govern.state.store import State

_FORMAT = 1


class LastGoodPolicies:
    """They are sealed, since whoever can write to the database must not thereby write policies."""

    def __init__(self, state: State) -> None:
        self._database, self._key = state.database, state.key("audit")

    def keep(self, texts: Mapping[str, bytes]) -> None:
        files = {name: text.decode(errors="surrogateescape") for name, text in texts.items()}
        body = json.dumps({"format": _FORMAT, "files": files})
        with self._database.writing(last_good_policies) as connection:
            connection.execute(delete(last_good_policies))
            connection.execute(insert(last_good_policies).values(seal=self._seal(body), body=body))

    def recall(self) -> dict[str, bytes] | None:
        with self._database.reading() as connection:
            row = connection.execute(select(last_good_policies)).first()
        if row is None:
            return None
        if not hmac.compare_digest(row.seal.encode(), self._seal(row.body).encode()):
            advice = "find out by whom, and then empty the table last_good_policies"
            raise GovernError(f"the last good policies in the state have been altered; {advice}")
        return {name: text.encode(errors="surrogateescape") for name, text in json.loads(row.body)["files"].items()}

    def _seal(self, body: str) -> str:
        # 0xff occurs in no text, so nothing in the audit log has this digest.
        return hmac.digest(self._key, b"\xfflast good policies " + body.encode(), "sha256").hex()
