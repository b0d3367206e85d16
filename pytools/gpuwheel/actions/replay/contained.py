"""Decide whether a compile can run apart from its project, given just its source and headers."""

import os
import re
import shutil

from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.places import Places
from gpuwheel.actions.replay.unit import ROOT

#: These flags read or write files in ways that are not followed. So does an option about headers
#: that is left among the other flags, as when nvcc hands it to gcc.
_HIDES_FILES = re.compile(
    r"@|-[IB]|-i(nclude|macros|quote|system|dirafter|prefix|sysroot|withprefix)"
    r"|--?(options-file|optf|keep|save-temps|coverage|sysroot|include|imacros|specs)"
    r"|-gsplit-dwarf|-f(module|plugin|profile-|auto-profile|branch-probabilities|test-coverage)"
)


def is_self_contained(
    command: Command, variables: dict[str, str], search_path: str, places: Places
) -> bool:
    if command.links or len(command.sources) != 1:
        return False
    flags = command.others + [word for text in variables.values() for word in text.split()]
    if any(_leads_to_a_file(flag, command, places) for flag in flags):
        return False
    if any(_is_behind_a_link(command.folder, word.path) for word in command.words):
        return False
    # A weak sandbox has another root for each action, which would end up in the object.
    if places.root != ROOT and any(places.root in macro for macro in command.macros):
        return False
    hosts = [shutil.which(name, path=search_path) for name in ("gcc", "g++")]
    has_our_gcc = all(path and places.is_ours(os.path.normpath(path)) for path in hosts)
    return has_our_gcc or command.compiler != "nvcc"


def _leads_to_a_file(flag: str, command: Command, places: Places) -> bool:
    for piece in [] if flag.startswith("-Wl,") else re.findall(r"[^=,\s]+", flag):
        path = command.absolute(piece)
        # A word such as `arch` or `fast` is no path, though the project may have such a folder.
        exists = os.path.exists(path) if re.search(r"[/.]", piece) else os.path.isfile(path)
        if _HIDES_FILES.match(piece) or (exists and not places.is_ours(path)):
            return True
    return False


def _is_behind_a_link(folder: str, name: str) -> bool:
    """Return whether `..` follows a link in this path, which a copy of the files would lack."""
    path = os.path.join(folder, name)
    return ".." in path and os.path.realpath(path) != os.path.realpath(os.path.normpath(path))
