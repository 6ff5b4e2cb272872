"""The hash key in the form that an engine keeps in its session, out of every statement's text."""


def pads(key: bytes) -> tuple[bytes, bytes]:
    """HMAC's inner and outer block (RFC 2104) for a key of at most 64 bytes: engines have SHA-256, but no HMAC."""
    block = key.ljust(64, b"\0")
    return bytes(byte ^ 0x36 for byte in block), bytes(byte ^ 0x5C for byte in block)
