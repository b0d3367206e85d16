"""Reduce Bazel's output to progress, warnings and the causes of a failure.

A line that is not known here is shown as it is, so a new kind of message is never lost.
"""

import re
from collections.abc import Iterable, Iterator

from gpuwheel.common.console import PROGRESS

_ACTIONS = re.compile(r"\[([\d,]+) / ([\d,]+)\] (?:\[\w+\] )?(.*?)(; \d+s\b.*| \.\.\. \(.*)?")
_PHASE = re.compile(r"(Computing main repo mapping|Loading|Analyzing): ")
_HEADER = re.compile(r"(DEBUG|ERROR|FAILED|INFO|SUBCOMMAND|WARNING): ")
_CHATTER = re.compile(
    r"""INFO:\ (?!From\ ) | FAILED:\ $ | Use\ --(sandbox_debug|verbose_failures)\b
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
    | [\s\S]*the\ cause\ is\ printed\ above)
    """,
    re.VERBOSE,
)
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
        self._has_shown_a_cause = False

    def messages(self, lines: Iterable[str]) -> Iterator[str]:
        """Yield what to report of one run's lines, as they come."""
        consequences = []
        self._has_shown_a_cause = False
        for message in _grouped(lines):
            if _CONSEQUENCE.match(message):
                consequences.append(message)
            elif message.startswith(("ERROR: ", "WARNING: ", "INFO: From ")):
                self._has_shown_a_cause |= message.startswith("ERROR: ")
                text = self._shortened(message).replace(self._workspace, "").strip("\n")
                if text and text not in self._shown:
                    self._shown.add(text)
                    yield text
            else:
                yield message
        is_explained = any("the cause is printed above" in each for each in consequences)
        if consequences and not (self._has_shown_a_cause or is_explained):
            yield self._shortened(consequences[0])

    def _shortened(self, message: str) -> str:
        first, _, rest = message.partition("\n")
        if first.startswith("INFO: "):
            return rest
        if action := _FAILED_ACTION.match(first):
            if "error executing" in first and re.search(r"\berror\b", rest, re.IGNORECASE):
                return rest
            if "error executing" in first:
                return f"{rest.strip()}\nerror: {action[1]}"
        if cause := re.search(r"^Error(?: in (\w+))?: ", message, re.MULTILINE):
            function = "" if cause[1] in (None, "fail") else f"in {cause[1]}: "
            text = message[cause.end() :].replace("@@//", "//")
            return f"error: {self._place(message)}{function}{text}"
        level, _, text = message.partition(": ")
        return f"{level.lower()}: {text}"

    def _place(self, traceback: str) -> str:
        """Return the innermost place in the project's own files, which is the one to fix."""
        frames = [":".join(frame) for frame in _FRAME.findall(traceback)]
        places = [*_LOCATION.findall(traceback)[:1], *frames]
        own = [place for place in places if place.startswith(self._workspace)]
        return f"{own[-1]}: " if own else ""


def _grouped(lines: Iterable[str]) -> Iterator[str]:
    """Join each error, or an action's output, into one text. Drop what is only chatter."""
    message: list[str] = []
    follows_chatter = False
    for line in lines:
        # Bazel puts its advice between a failed command and that command's output.
        if line.startswith("Use --sandbox_debug"):
            continue
        if not is_new_message(line):
            if message:
                message.append(line)
            elif line and not (follows_chatter and line[0].isspace()):
                follows_chatter = False
                yield line
            continue
        if message:
            yield "\n".join(message)
        message, progress = [], _progress(line)
        follows_chatter = progress is not None or bool(_CHATTER.match(line))
        if progress:
            yield progress + PROGRESS
        elif line.startswith(("ERROR: ", "INFO: From ")):
            message = [line]
        elif not follows_chatter:
            yield line
    if message:
        yield "\n".join(message)


def _progress(line: str) -> str | None:
    """Return a progress line in our words, which may be none, or None for any other line."""
    if _PHASE.match(line):
        return "loading the build's rules and toolchains"
    if actions := _ACTIONS.fullmatch(line):
        done, total, doing, _ = actions.groups()
        return "" if doing == "no actions running" else f"[{done}/{total}] {doing}"
    return None
