"""Write to stderr: lines that stay, and one progress line that the next replaces."""

import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TextIO

#: Takes one message for the user.
Report = Callable[[str], None]
_SECONDS_BETWEEN_LOGGED_PROGRESS = 20
_ERASE_LINE = "\r\x1b[K"
_COLOURS = {"error:": "1;31", "warning:": "1;33", "note:": "1;36"}


class Progress(str):
    """A message that the next one replaces. An empty one erases the progress line."""


class Console:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty() and os.environ.get("TERM", "dumb") != "dumb"
        self._lock = threading.Lock()
        self._last_line = time.monotonic()

    def report(self, message: str) -> None:
        """Print a message. A log gets progress only after a long silence."""
        with self._lock:
            if self._is_terminal:
                self._stream.write(_ERASE_LINE + self._for_terminal(message))
            elif not isinstance(message, Progress) or (message and self._is_overdue()):
                self._last_line = time.monotonic()
                self._stream.write(message + "\n")
            self._stream.flush()

    def fits(self, line: str) -> bool:
        return not self._is_terminal or len(line) <= self._columns()

    def _is_overdue(self) -> bool:
        return time.monotonic() - self._last_line > _SECONDS_BETWEEN_LOGGED_PROGRESS

    def _for_terminal(self, message: str) -> str:
        if isinstance(message, Progress):
            # A line that wraps could not be erased.
            return message[: self._columns() - 1]
        label, space, rest = message.partition(" ")
        if label in _COLOURS and not os.environ.get("NO_COLOR"):
            label = f"\x1b[{_COLOURS[label]}m{label}\x1b[0m"
        return f"{label}{space}{rest}\n"

    def _columns(self) -> int:
        return os.get_terminal_size(self._stream.fileno()).columns or 80


def print_line(message: str) -> None:
    """Print a message as it is, as for `pytools` or a frontend to relay."""
    print(message, file=sys.stderr, flush=True)
