"""Say in one line why a package has failed."""

import re

from gpuwheel.actions.pep517.failure import failure_in
from gpuwheel.common.errors import GpuwheelError

#: How actions/pep517/backend.py marks what a project's build has printed.
_QUOTE = "  | "
_LONGEST = 200


def reason_for(error: GpuwheelError) -> str:
    # Several cells may have failed, and the last speaks for them.
    text = re.split(r"^error: ", error.above or str(error), flags=re.MULTILINE)[-1]
    lines = text.splitlines() or [str(error)]
    quoted = [line.removeprefix(_QUOTE) for line in lines if line.startswith(_QUOTE)]
    if quoted:
        hint = [line.strip() for line in lines[1:] if not line.startswith(_QUOTE.rstrip())]
        failure = failure_in("\n".join(quoted)).removeprefix("Traceback (most recent call last):")
        if ": note: " in failure:  # A compiler's notes follow its error.
            failure = next((line for line in quoted if ": error: " in line), failure)
        has_no_kernels = "no device code" in lines[0]
        reason = lines[0] if has_no_kernels else "".join(hint[:1]) or failure or lines[0]
    else:
        reason = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    sentence = re.split(r"(?<=\.) (?=[A-Z])", " ".join(reason.split()))[0]
    return sentence if len(sentence) <= _LONGEST else f"{sentence[:_LONGEST]}…"
