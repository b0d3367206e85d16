"""Run twine in a process of its own, whose exit code tells a closed release from other failures."""

import sys

from twine import cli
from twine.exceptions import TwineException

from gpuwheel.common.addresses import without_credentials

EXIT_CLOSED_RELEASE = 3

# PyPI's own words. It has no status code or field for this refusal.
_CLOSED_RELEASE = "Uploading new files to releases older than"


def main() -> int:
    cli.configure_output()
    try:
        return 1 if cli.dispatch(sys.argv[1:]) else 0
    except (OSError, TwineException) as error:  # Those of requests are OSErrors.
        print(f"twine: {without_credentials(str(error))}", file=sys.stderr)
        return EXIT_CLOSED_RELEASE if _is_closed_release(error) else 1


def _is_closed_release(error: Exception) -> bool:
    response = getattr(error, "response", None)
    # PyPI puts its reason in the status line and in the body, but only the body always arrives.
    return response is not None and _CLOSED_RELEASE in f"{response.reason} {response.text}"
