"""The server's side of SCRAM-SHA-256 (RFC 5802), on verifiers in PostgreSQL's text format.

scramp's own server cannot be used: it rejects the empty user name that libpq puts in its first message.
"""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
from base64 import b64decode, b64encode

from scramp import ScramException, ScramMechanism

from proxy.wire.framing import malformed

MECHANISM = "SCRAM-SHA-256"
_BOUND = "SCRAM-SHA-256-PLUS"
_ITERATIONS = 4096
_CLIENT_FIRST = re.compile(rb"((?:[ny]|p=tls-server-end-point),,)(n=[^,]*,r=([!-+\--~]+)(?:,.*)?)")
_CLIENT_FINAL = re.compile(rb"(c=([^,]+),r=([^,]+)(?:,.*)?),p=([A-Za-z0-9+/]{43}=)")


def make_verifier(password: str) -> str:
    """Raises ValueError for a password that SASLprep forbids."""
    try:
        salt, stored_key, server_key, _ = ScramMechanism(MECHANISM).make_auth_info(password, _ITERATIONS)
    except ScramException:
        raise ValueError("the password is empty, or holds a control or other forbidden character") from None
    return _verifier(salt, stored_key, server_key)


def fits_password(verifier: str, password: str) -> bool:
    """For a client that sends the password itself."""
    _, iterations, salt, stored_key, _ = re.split("[$:]", verifier)
    try:
        made = ScramMechanism(MECHANISM).make_auth_info(password, int(iterations), b64decode(salt))
    except ScramException:
        return False
    return hmac.compare_digest(made[1], b64decode(stored_key))


def decoy_verifier(user: str, key: bytes) -> str:
    """Fits no password, and has a steady salt, so that a login does not tell whether the user exists."""
    salt = hmac.digest(key, user.encode(), "sha256")  # as long as a real one
    return _verifier(salt, secrets.token_bytes(32), secrets.token_bytes(32))


def _verifier(*parts: bytes) -> str:
    return "{}${}:{}${}:{}".format(MECHANISM, _ITERATIONS, *(b64encode(part).decode() for part in parts))


def mechanisms(binding: bytes | None) -> tuple[str, ...]:
    """`binding` is the hash of the certificate that the connection is encrypted under."""
    return (_BOUND, MECHANISM) if binding else (MECHANISM,)


class Exchange:
    """One login: `challenge` goes to the client, and `conclude` judges its answer."""

    def __init__(
        self, verifier: str, client_first: bytes, mechanism: str = MECHANISM, binding: bytes | None = None
    ) -> None:
        _, iterations, salt, stored_key, server_key = re.split("[$:]", verifier)
        first = _CLIENT_FIRST.fullmatch(client_first)
        if not first:
            raise malformed("the first SCRAM message")
        flag = first[1][:1]
        # With `y` a client says that it saw no offer of binding. If there was one, somebody took it out.
        if (flag == b"p") != (mechanism == _BOUND) or (flag == b"y" and binding):
            raise malformed("SCRAM channel binding negotiation error")
        self._header, self._first = first[1] + (binding if binding and flag == b"p" else b""), first[2]
        self._stored_key, self._server_key = b64decode(stored_key), b64decode(server_key)
        self._nonce = first[3] + b64encode(secrets.token_bytes(18))
        self.challenge = b"r=%b,s=%b,i=%b" % (self._nonce, salt.encode(), iterations.encode())

    def conclude(self, client_final: bytes) -> bytes | None:
        """The server's last message, or None if the client does not know the password."""
        final = _CLIENT_FINAL.fullmatch(client_final)
        if not final or final[2] != b64encode(self._header) or final[3] != self._nonce:
            raise malformed("the last SCRAM message")
        transcript = b",".join((self._first, self.challenge, final[1]))
        signature = hmac.digest(self._stored_key, transcript, "sha256")
        client_key = bytes(a ^ b for a, b in zip(b64decode(final[4]), signature, strict=True))
        if not hmac.compare_digest(hashlib.sha256(client_key).digest(), self._stored_key):
            return None
        return b"v=" + b64encode(hmac.digest(self._server_key, transcript, "sha256"))
