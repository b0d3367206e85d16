"""Find the failure itself in a build's output, among the errors that the build got over."""

import re

_TRACEBACK = "Traceback (most recent call last):"
_FROM = "The above exception was the direct cause of the following exception:"
_WHILE = "During handling of the above exception, another exception occurred:"
#: An exception or a last line that says only that a program failed.
_PROGRAM_FAILED = re.compile(
    r"Command '.*' returned non-zero|command .* failed with exit (code|status)"
    r"|Error compiling objects for extension"
)
#: Lines that follow a program's own error, and say nothing of the cause.
_AFTERMATH = re.compile(
    r"\s|$|compilation terminated|\d+ errors? (generated|detected)|collect2: |\*\*\* "
    r"|.*: error: linker command failed|.*have you installed the static version"
    r"|g?make(\[\d+\])?: (Leaving|Entering)|failed to execute:|A full log can be found"
    r"|meson-python: error: "
)
_MAKE_FAILED = re.compile(r"g?make(\[\d+\])?: \*\*\* ")
_NINJA_STEP = re.compile(r"\[\d+/\d+\] |ninja: ")
_CMAKE_ERROR = re.compile(r"^CMake Error.*\n(?:(?: .*|Call Stack.*)?\n)*", re.MULTILINE)


def failure_in(output: str) -> str:
    """Return the error that ended the build, by following it back from the end of the output."""
    lines = re.sub(r"\x1b\[[\d;]*[mK]", "", output).splitlines()
    while lines:
        last = lines[-1]
        if last.startswith("ninja: build stopped"):
            lines = _failed_ninja_step(lines[:-1])
        elif _MAKE_FAILED.match(last):
            lines = _before_make_failed(lines)
        elif last.startswith("-- Configuring incomplete"):
            return _cmake_errors(lines[:-1])
        elif (start := _start_of_exception(lines)) is not None:
            exception, lines = _root_exception(lines[start:]), lines[:start]
            if not _PROGRAM_FAILED.search(exception):
                return exception
        elif _AFTERMATH.match(last) or _PROGRAM_FAILED.search(last):
            lines.pop()
        else:
            return _last_message(lines)
    return ""


def _failed_ninja_step(lines: list[str]) -> list[str]:
    """Return the output of the step that failed. Other steps may have printed theirs after it."""
    starts = [number for number, line in enumerate(lines) if line.startswith("FAILED: ")]
    if not starts:
        return lines
    # The line after FAILED is the command.
    step = lines[starts[-1] + 2 :]
    return step[: next((n for n, line in enumerate(step) if _NINJA_STEP.match(line)), None)]


def _before_make_failed(lines: list[str]) -> list[str]:
    """Return the lines before the innermost make's error, which waiting jobs may follow."""
    waits = [n for n, line in enumerate(lines) if "*** Waiting for unfinished jobs" in line]
    return lines[: waits[0] if waits else -1]


def _cmake_errors(lines: list[str]) -> str:
    """Return the errors of CMake's last run. It goes on after some, so there may be several."""
    run = "\n".join([*lines, ""]).rpartition("\n-- Build files have been written")[2]
    return "".join(_CMAKE_ERROR.findall(run))


def _start_of_exception(lines: list[str]) -> int | None:
    """Return where the chain of tracebacks starts, if the lines end with an exception's line."""
    if len(lines) < 3 or lines[-1].startswith(" ") or not lines[-2].startswith("  "):
        return None
    start = len(lines) - 2
    while start and lines[start].startswith(" "):
        start -= 1
    if lines[start] != _TRACEBACK:
        return None
    while start > 2 and lines[start - 2] in (_FROM, _WHILE) and _TRACEBACK in lines[:start]:
        start = max(n for n in range(start) if lines[n] == _TRACEBACK)
    return start


def _root_exception(chain: list[str]) -> str:
    """Return the last exception and those that it was raised from, less those that were handled."""
    lines = "\n".join(chain).rpartition(_WHILE)[2].splitlines()
    # That one frame tells a missing program from a missing file.
    kept = [line for line in lines if not line.startswith(" ") or line.endswith("_execute_child")]
    return "\n".join(kept)


def _last_message(lines: list[str]) -> str:
    """Return the last line, or the whole CMake error that runs on to it."""
    text = "\n".join([*lines, ""])
    errors = list(_CMAKE_ERROR.finditer(text))
    return errors[-1][0] if errors and errors[-1].end() == len(text) else lines[-1]
