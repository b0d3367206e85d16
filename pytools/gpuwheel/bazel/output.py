"""Reduce Bazel's output to progress, warnings and the causes of a failure.

A line that is not known here is shown as it is, so a new kind of message is never lost.
"""

import re
from collections.abc import Iterable, Iterator

from gpuwheel.common.console import Progress

_ACTIONS = re.compile(r"\[([\d,]+) / ([\d,]+)\] (?:\[\w+\] )?(.*?)(; \d+s\b.*| \.\.\. \(.*)?")
_PHASE = re.compile(
    r"Computing main repo mapping: $|Loading: ($|\d+ packages)|Analyzing: (\d+ )?targets? "
)
_DOWNLOAD = re.compile(r"\S.*: \d+( of \d+)? MB")
#: An action may print other lines that start with INFO.
_HEADER = re.compile(
    r"""(DEBUG|ERROR|SUBCOMMAND|WARNING):\  | INFO:\ (From\ .*:$ | Analyzed\  | Found\ \d
    | Elapsed\ time: | [\d,]+\ process | Build\ (completed|Event) | [Rr]epository\ )
    """,
    re.VERBOSE,
)
_CHATTER = re.compile(
    r"""FAILED:\ $ | Use\ --(sandbox_debug|verbose_failures)\b
    | Target\ .*\ failed\ to\ build$ | Starting\ local\ Bazel\ server | Extracting\ Bazel
    | \.\.\.\ still\ trying\ to\ connect | Repository\ rule\ .*\ defined\ at:
    | WARNING:\ (.*discarding\ analysis\ cache | Running\ Bazel\ server\ needs\ to\ be\ killed
        | errors\ encountered\ while\ analyzing | Target\ pattern\ parsing\ failed)
    """,
    re.VERBOSE,
)
#: Errors that only pass on an earlier one.
_CONSEQUENCE = re.compile(
    r"""ERROR:\ (Build\ did\ NOT\ complete | Evaluation\ of\ (sub)?query | command\ succeeded,\ but
    | (.*:\ )?Analysis\ of\ target\ .*\ failed(;\ build\ aborted(:\ Analysis\ failed)?)?:?\ ?$
    | .*contains\ an\ error\ and\ its\ package\ is\ in\ error | package\ contains\ errors
    | no\ such\ target
    | [^:]*:\d+:\d+\ )  # With no colon after its place, it is for a dependent of a failed action.
    """,
    re.VERBOSE,
)
#: How toolchains/repositories.bzl ends the error of a fetcher that has said what is wrong.
_EXPLAINED = "the cause is printed above"
_FETCH = re.compile(r"during the fetch of repository '(?:.*[+~])?(.*)'")
_FAILED_ACTION = re.compile(r"ERROR: (?:.*?:\d+:\d+:? )?(.*? failed: \([^)]*\))")
_FRAME = re.compile(r'\tFile "(.*)", line (\d+), column (\d+)')
_LOCATION = re.compile(r"ERROR: (.*?:\d+:\d+): ")


def is_new_message(line: str) -> bool:
    return bool(_HEADER.match(line) or _progress(line) is not None or _CHATTER.match(line))


class QuietOutput:
    """One command's filter. What several cells or several runs of Bazel say is shown once."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace + "/"
        self._shown: set[str] = set()

    def messages(self, lines: Iterable[str]) -> Iterator[str]:
        """Yield what to report of one run's lines, as they come."""
        consequences, has_a_cause = [], False
        for message in _grouped(lines):
            if message.startswith("ERROR: ") and _EXPLAINED in message:
                has_a_cause = True
            elif _CONSEQUENCE.match(message):
                consequences.append(message)
            elif message.startswith(("ERROR: ", "WARNING: ", "INFO: From ")):
                has_a_cause |= message.startswith("ERROR: ")
                text = self._shortened(message).strip("\n")
                if text and text not in self._shown:
                    self._shown.add(text)
                    yield text
            else:
                yield message
        if consequences and not has_a_cause:
            yield self._shortened(consequences[0])

    def _shortened(self, message: str) -> str:
        first, _, rest = message.partition("\n")
        if first.startswith("INFO: "):
            return rest
        if (action := _FAILED_ACTION.match(first)) and "error executing" in first:
            has_said_why = "error: " in rest and re.search(r"\(Exit \d\)$", action[1])
            return rest if has_said_why else f"{rest.rstrip()}\nerror: {action[1]}".lstrip("\n")
        if cause := re.search(r"^Error(?: in (\w+))?: ", message, re.MULTILINE):
            fetch = _FETCH.search(first)
            subject = f"cannot fetch {fetch[1]}: " if fetch else ""
            subject += "" if cause[1] in (None, "fail") else f"in {cause[1]}: "
            text = message[cause.end() :].replace("@@//", "//")
            return f"error: {self._place(message)}{subject}{text}"
        level, _, text = message.partition(": ")
        return f"{level.lower()}: {text.removeprefix(self._workspace)}"

    def _place(self, traceback: str) -> str:
        """Return the innermost place in the project's own files, which is the one to fix."""
        frames = [":".join(frame) for frame in _FRAME.findall(traceback)]
        places = [*_LOCATION.findall(traceback)[:1], *frames]
        own = [place for place in places if place.startswith(self._workspace)]
        return f"{own[-1].removeprefix(self._workspace)}: " if own else ""


def _grouped(lines: Iterable[str]) -> Iterator[str]:
    """Join each error, or an action's output, into one text. Drop what is only chatter."""
    message: list[str] = []
    follows_chatter = False
    for line in lines:
        # Bazel puts its advice between a failed command and that command's output.
        if line.startswith("Use --sandbox_debug"):
            continue
        if message and not (is_new_message(line) or message[-1].endswith(_EXPLAINED)):
            message.append(line)
            continue
        if message:
            yield "\n".join(message)
        message, progress = [], _progress(line)
        if line.startswith(("ERROR: ", "INFO: From ")):
            message = [line]
        elif progress is not None or line.startswith("INFO: ") or _CHATTER.match(line):
            follows_chatter = True
            if progress:
                yield Progress(progress)
        elif line and not (follows_chatter and line[0].isspace()):
            follows_chatter = False
            yield line
    if message:
        yield "\n".join(message)


def _progress(line: str) -> str | None:
    """Return a progress line in our words, which may be none, or None for any other line."""
    if _PHASE.match(line):
        return "loading the build's rules and toolchains"
    if _DOWNLOAD.fullmatch(line):
        return line
    if actions := _ACTIONS.fullmatch(line):
        done, total, doing, _ = actions.groups()
        return "" if doing == "no actions running" else f"[{done}/{total}] {doing}"
    return None
