"""Choose the lines to show of a failed build's output."""

import re

_LAST_LINES = 150
_LINES_OF_AN_ERROR = 12
_MOST_ERRORS = 3
_ERROR = re.compile(r"CMake Error|FAILED: |\S+:\d+(:\d+)?: (fatal )?error: ")


def excerpt(output: str, root: str) -> list[str]:
    """Return the output's end, after the first errors that lie before it."""
    # Frames in setuptools and in the standard library would bury the project's own.
    foreign_frame = rf'^  File "{re.escape(root)}/(injected|inputs|venv)/.*\n(    .*\n)*'
    output = re.sub(foreign_frame, "", output, flags=re.MULTILINE)
    output = output.replace(f"{root}/project/", "").replace('File "<string>"', 'File "setup.py"')
    lines = [line[:2000] for line in output.splitlines()]
    end = range(len(lines))[-_LAST_LINES:]
    # CMake goes on after an error, and may print pages more.
    errors = [n for n in range(end.start) if _ERROR.match(lines[n])][:_MOST_ERRORS]
    numbers = {*end, *(n + offset for n in errors for offset in range(_LINES_OF_AN_ERROR))}
    shown: list[str] = []
    for number in sorted(numbers):
        if number and number - 1 not in numbers:
            shown.append(
                "(further lines are left out)" if shown else "(its earlier lines are left out)"
            )
        shown.append(lines[number])
    return shown
