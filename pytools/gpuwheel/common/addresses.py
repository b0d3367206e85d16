"""Take the credentials out of addresses."""

import re


def without_credentials(text: str) -> str:
    """Hide the passwords and conda tokens of any address in a client's message."""
    return re.sub(r"/t/[^/\s]+/", "/t/***/", re.sub(r"(?<=://)[^/\s]+@", "***@", text))


def public_address(address: str) -> str:
    """Return an address that others can still use. Under ssh, it keeps the user."""
    return re.sub(r"^(?!ssh://[^:/@]+@)([\w+]+://)[^/]*@", r"\1", address)
