"""Recognise a compile that the host made fail, which must not be cached as the source's fault."""

import re

HOST_FAULT = re.compile(r"Killed|due to signal|out of memory|Cannot allocate memory|No space")
