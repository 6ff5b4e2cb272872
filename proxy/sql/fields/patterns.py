"""Regular expressions that take JSON apart, for engines whose own functions would round its numbers to doubles."""

from proxy.sql.fields.spelling import MAX_DEPTH

STRING = r'"(?:[^"\\]|\\.)*"'
_FLAT = rf'[^"\[\]{{}}]|{STRING}'
_NESTED = rf"[\[{{](?:{_FLAT}|" * (MAX_DEPTH - 1) + rf"[\[{{](?:{_FLAT})*[\]}}]" + r")*[\]}]" * (MAX_DEPTH - 1)
_OBJECT = r"\{" + _NESTED.removeprefix(r"[\[{]")
PIECE = rf'[\[\],]|{_OBJECT}|{STRING}|[^\s\[\]{{}},"]+'
MEMBER = rf'{STRING}(?:\s*(?:[^\s"\[\]{{}},]|{STRING}|{_NESTED}))+'
SHALLOW = f"(?:{_FLAT}|{_NESTED})*"
KEY, KEY_AND_COLON = f"^{STRING}", rf"^{STRING}\s*:\s*"  # of a member
