"""Failures that users can fix, one class for each exit code."""

from collections.abc import Iterable


class GpuwheelError(Exception):
    """A failure whose message gives the cause and how to fix it."""

    exit_code = 1
    #: What has been printed already, if the message only points to that.
    above = ""


class BuildError(GpuwheelError):
    exit_code = 1


class UsageError(GpuwheelError):
    exit_code = 2


class FetchError(GpuwheelError):
    """A download or a lock failed."""

    exit_code = 3


class VerificationError(GpuwheelError):
    exit_code = 4


def unknown(kind: str, name: str, valid: Iterable[str], note: str = "") -> UsageError:
    """Return the error for a misspelt name, which suggests the nearest valid one."""
    import difflib  # Each compile imports this module, and must start quickly.

    names = list(valid)
    # Swapped characters are the commonest typo, and difflib ranks them poorly.
    nearest = [n for n in names if sorted(n) == sorted(name)]
    nearest = nearest or difflib.get_close_matches(name, names, n=1)
    guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UsageError(f"unknown {kind} '{name}'.{guess}\n  Available: {', '.join(names)}{note}")
