"""Edit a METADATA file, and leave what is not edited as it was."""

import email
from email.message import Message
from email.policy import EmailPolicy

from packaging.utils import canonicalize_name

_VERBATIM = EmailPolicy(utf8=True, max_line_length=0, refold_source="none")


def parse_metadata(data: bytes) -> Message:
    """`as_string` gives the text back."""
    return email.message_from_string(data.decode(errors="replace"), policy=_VERBATIM)


def wheel_name(project: str) -> str:
    """As in a wheel's file name."""
    return canonicalize_name(project).replace("-", "_")
