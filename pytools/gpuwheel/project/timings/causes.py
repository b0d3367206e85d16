"""Say why a source was compiled again, by comparing its action with an earlier one."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from gpuwheel.bazel.execution_log import Action
from gpuwheel.common.words import listed

#: The name of a file of a recorded compile, by the compile's label and the file's sha256.
RecordedName = Callable[[str, str], str | None]

_NEW = "no earlier compile of it is on record"
# What our rules write for an action. These change whenever its command does.
_OURS = re.compile(r"bazel-out/.*(/requests/\w+|/turns/\w+|\.(headers|index|json|o|verdict))$")


def causes(
    compiles: Sequence[Action], earlier: Iterable[list[Action]], name_of: RecordedName
) -> dict[Action, str]:
    """`earlier` has the runs before this build, the latest first."""
    found = dict.fromkeys(compiles, _NEW)
    for run in earlier:
        by_source: dict[str, list[Action]] = {}
        for action in run:
            by_source.setdefault(action.source, []).append(action)
        for action in compiles:
            if found[action] == _NEW and action.source in by_source:
                found[action] = _cause(action, by_source[action.source], name_of)
        if _NEW not in found.values():
            break
    return found


def _cause(action: Action, candidates: list[Action], name_of: RecordedName) -> str:
    """Compare with the most alike, since a source is compiled for several cells or targets."""
    inputs = action.inputs()
    changed, before = min(
        ((_changed(inputs, other.inputs()), other) for other in candidates),
        key=lambda pair: (len(pair[0]), len(set(action.arguments) ^ set(pair[1].arguments))),
    )
    flags = [f"with {word}" for word in _flags(action) if word not in before.arguments]
    flags += [f"without {word}" for word in _flags(before) if word not in action.arguments]
    if flags:
        return f"its command changed: {listed(flags)}"
    if names := {name for path in changed if (name := _name(path, action, name_of))}:
        return f"{listed(sorted(names))} changed"
    if changed or action.arguments != before.arguments:
        return "its command changed"
    return "nothing changed, but no cache had its object"


def _changed(inputs: Mapping[str, str], before: Mapping[str, str]) -> list[str]:
    known = set(before.items())
    return [path for path, digest in inputs.items() if (path, digest) not in known]


def _name(path: str, action: Action, name_of: RecordedName) -> str | None:
    if action.mnemonic.startswith("Recorded") and os.path.dirname(path).endswith("/files"):
        return name_of(action.label, os.path.basename(path))
    if _OURS.match(path):
        return None
    if "/pytools/" in path and path.startswith("external/gpuwheel"):
        return "gpuwheel"
    return re.sub(r"^bazel-out/[^/]+/bin/|^external/([^/]*[+~])?", "", path)


def _flags(action: Action) -> list[str]:
    """Leave out the paths of outputs, which differ whenever any of Bazel's settings does."""
    return [word for word in action.arguments if "bazel-out/" not in word]
