"""The places that govern.yaml can name for the vault's root key."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, TypeAdapter, model_validator

from govern.config.settings import Setting, check_path, setting
from govern.policy.shape import Shape, Unfit


def _check_address(text: str) -> None:
    # Errors quote the address, so it may not hold a password.
    if not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", text):
        raise Unfit("expected Vault's address", "write it as https://host:8200")


def _check_name(text: str) -> None:
    if not re.fullmatch(r"\w([\w.-]*\w)?", text, re.ASCII):
        raise Unfit("expected the name of a Transit key", "use letters, digits and _, with - or . between them")


class KeyFile(Shape):
    type: Literal["file"] = "file"
    path: Annotated[Setting | None, setting("path", check_path)] = None


class TransitKey(Shape):
    type: Literal["transit"]
    url: Annotated[Setting, setting("url", _check_address)]
    key: Annotated[Setting, setting("key", _check_name)]
    mount: str = "transit"
    namespace: Annotated[Setting | None, setting("namespace")] = None
    token: Annotated[Setting | None, setting("token")] = None
    role_id: Annotated[Setting | None, setting("role_id")] = None
    secret_id: Annotated[Setting | None, setting("secret_id")] = None
    approle_mount: str = "approle"
    ca_file: Annotated[Setting | None, setting("ca_file", check_path)] = None
    cert_file: Annotated[Setting | None, setting("cert_file", check_path)] = None
    key_file: Annotated[Setting | None, setting("key_file", check_path)] = None
    retry_seconds: Annotated[float, Field(ge=0, le=3600)] = 10

    @model_validator(mode="after")
    def _logs_in_one_way(self) -> Self:
        if bool(self.token) == bool(self.role_id) or bool(self.role_id) != bool(self.secret_id):
            raise Unfit("give either 'token', or 'role_id' and 'secret_id'")
        if bool(self.cert_file) != bool(self.key_file):
            raise Unfit("give both 'cert_file' and 'key_file', or neither")
        return self


RootKey: TypeAlias = KeyFile | TransitKey
ROOT_KEY_TYPES: dict[str, TypeAdapter[Any]] = {"file": TypeAdapter(KeyFile), "transit": TypeAdapter(TransitKey)}
