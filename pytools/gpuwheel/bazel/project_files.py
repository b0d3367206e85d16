"""Read how Bazel must be started from a project's own Bazel files."""

import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from gpuwheel.common.files import read_user_text

_WORKSPACE_FILES = ("WORKSPACE.bazel", "WORKSPACE")
#: The lines of a .bazelrc that apply to a build with no `--config`.
_UNCONDITIONAL = ("always", "build", "common")


def label_path(workspace: Path, label: str) -> Path:
    """Return the file that a label of the main repository names."""
    return workspace / label.replace(":", "/").lstrip("/")


def module_texts(folder: Path) -> list[str]:
    """Return the text of the folder's MODULE.bazel, and of each file that it includes."""
    paths, texts = [folder / "MODULE.bazel"], []
    for path in paths:
        texts.append(_text(path))
        labels = re.findall(r"""include\(\s*["']//([^"']*)""", texts[-1])
        included = [label_path(folder, label) for label in labels]
        paths += [each for each in included if each not in paths]
    return texts


def module_uses_gpuwheel(folder: Path) -> bool:
    return any("gpuwheel" in text for text in module_texts(folder))


def workspace_uses_gpuwheel(folder: Path) -> bool:
    return any("gpuwheel" in _text(folder / name) for name in _WORKSPACE_FILES)


def goes_without_bzlmod(folder: Path) -> bool:
    """Return whether only its WORKSPACE uses gpuwheel, or the user has turned Bzlmod off."""
    if not workspace_uses_gpuwheel(folder):
        return False
    return is_switched(folder, "enable_bzlmod") is False or not module_uses_gpuwheel(folder)


def pinned_version(folder: Path) -> str:
    """Return the version in .bazelversion, or "". A line for a wrapper may come before it."""
    words = re.sub("#.*", "", _text(folder / ".bazelversion")).split()
    return words[-1] if words else ""


def is_switched(folder: Path, name: str) -> bool | None:
    """Return the last value that the user gives a boolean flag, or None if they give none."""
    value = None
    for word in _own_words(folder):
        flag, _, text = word.partition("=")
        if flag in (f"--{name}", f"--no{name}"):
            value = flag == f"--{name}" and text.lower() not in ("false", "f", "no", "n", "0")
    return value


def flag_values(folder: Path, name: str) -> list[str]:
    """Return each value that the user gives a flag, as `--name=VALUE` or `--name VALUE`."""
    values = []
    for word, following in pairwise([*_own_words(folder), ""]):
        flag, has_value, value = word.partition("=")
        if flag == f"--{name}":
            values.append(value if has_value else following)
    return values


def _own_words(folder: Path) -> list[str]:
    """Return the flags of .bazelrc and then of the command line, with `--config` expanded."""
    configs: dict[str, list[str]] = defaultdict(list)
    for config, flags in _rc_lines(folder / ".bazelrc", folder, set()):
        configs[config] += flags
    arguments = sys.argv[1:]
    if arguments[:1] == ["bazel"]:
        # What follows `--` is then for the program that Bazel runs.
        arguments = list(takewhile(lambda word: word != "--", arguments))
    return list(_expanded([*configs[""], *arguments], configs))


def _expanded(words: list[str], configs: dict[str, list[str]]) -> Iterator[str]:
    for previous, word in pairwise(["", *words]):
        yield word
        if word == "--enable_platform_specific_config":
            name = "linux"
        elif previous == "--config" or word.startswith("--config="):
            name = word.removeprefix("--config=")
        else:
            continue
        others = {key: flags for key, flags in configs.items() if key != name}
        yield from _expanded(configs.get(name, []), others)


def _rc_lines(path: Path, folder: Path, seen: set[Path]) -> Iterator[tuple[str, list[str]]]:
    """Yield each line that a build may use, as its config's name and its flags."""
    for line in _text(path).replace("\\\n", "").splitlines():
        # Bazel reports a malformed line, and passes over a `try-import` that it cannot read.
        with suppress(ValueError, OSError):
            first, *words = shlex.split(line, comments=True)
            command, _, config = first.partition(":")
            if command in _UNCONDITIONAL:
                yield config, words
            elif command in ("import", "try-import") and words:
                imported = folder / words[0].replace("%workspace%", str(folder))
                if imported not in seen:
                    yield from _rc_lines(imported, folder, seen | {imported})


def _text(path: Path) -> str:
    return read_user_text(path) if path.is_file() else ""
