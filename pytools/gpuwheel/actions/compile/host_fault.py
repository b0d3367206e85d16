"""Recognise a compile that the host made fail, which must not be cached as the source's fault."""

import re

_MESSAGE = re.compile(r"Killed|due to signal|out of memory|Cannot allocate memory|No space")


def is_host_fault(code: int, messages: str) -> bool:
    return not 0 <= code <= 128 or bool(code and _MESSAGE.search(messages))
