"""Keeps rows in a temporary file unreadable. No erasure reaches such a file, so its key is never stored."""

from __future__ import annotations

import secrets

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes


class ScratchCipher:
    """For bytes that are read back once, in the order in which they were written."""

    def __init__(self) -> None:
        cipher = Cipher(algorithms.AES(secrets.token_bytes(32)), modes.CTR(secrets.token_bytes(16)))
        self.encrypt, self.decrypt = cipher.encryptor().update, cipher.decryptor().update
