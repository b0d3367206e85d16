"""Turn a project's compile command into a unit, which Bazel can run apart from the project."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from glob import escape, glob

from gpuwheel.actions.compile.depfile import listing_only, take_depfile
from gpuwheel.actions.compile.python_api import macros_of, named_api
from gpuwheel.actions.replay import unit as units
from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.contained import is_self_contained
from gpuwheel.actions.replay.file_lists import to_lists
from gpuwheel.actions.replay.flags import NESTED
from gpuwheel.actions.replay.places import TORCH, Places, Rename, wrapper
from gpuwheel.actions.replay.scan import Closure, Include, Scanner
from gpuwheel.actions.replay.unit import ROOT, SITE_PACKAGES, Unit

#: Those that gcc, nvcc and clang read.
_VARIABLES = re.compile(
    r"SOURCE_DATE_EPOCH|TZ|INCLUDES|GCC_\w+|(NVCC|CUDAFE|CICC|PTXAS|OCG|NVVM|CUDA_NVCC)_\w+"
    r"|(HIP|HIPCC|HCC|CLANG|CCC|SYCL|IGC|OCLOC)_\w+|ROCM_PATH|DEVICE_LIB_PATH|IC(P?X)CFG"
    r"|COMPILER_PATH|DEPENDENCIES_OUTPUT|SUNPRO_DEPENDENCIES|LD_PRELOAD"
)
_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


@dataclass(frozen=True)
class DescribedCompile:
    unit: Unit
    #: The attempt to compile it once for every Python, if it can reach Python's headers.
    attempt: Unit | None
    closure: Closure
    #: Their files and the lists of those, by sha256.
    blobs: dict[str, bytes]


class Describer:
    def __init__(self, places: Places, unit_flags: list[str]) -> None:
        self._places, self._scanner, self._unit_flags = places, Scanner(places), unit_flags
        #: The lookups that are known to lead to their files under any renaming.
        self._plain_lookups: set[tuple[str, str]] = set()
        self._can_copy = cache(lambda p: p == os.path.normpath(p) and places.is_inside(p))

    def describe(self, command: Command, environment: dict[str, str]) -> DescribedCompile | None:
        """Return None for a command that might read or write more than a unit would have."""
        variables = {name: text for name, text in environment.items() if _VARIABLES.fullmatch(name)}
        # Compilers are native, so their actions have no emulator.
        if variables.get("LD_PRELOAD", "").startswith(f"{self._places.root}/emulator/"):
            del variables["LD_PRELOAD"]
        if not is_self_contained(command, variables, environment.get("PATH", ""), self._places):
            return None
        lists = {n: environment[n].split(":") for n in _SEARCH_VARIABLES if environment.get(n)}
        search = [*command.search, *(folder for folders in lists.values() for folder in folders)]
        closure = self._scan(command, search, environment)
        if not closure:
            return None
        for rename in (self._places.renamer(), self._places.same_name):
            if unit := self._unit(command, search, closure, rename):
                paths = {name: ":".join(map(rename, each)) for name, each in lists.items()}
                moved = {name: self._places.same_name(text) for name, text in variables.items()}
                return self._with_files(replace(unit, variables=moved | paths), closure, rename)
        return None

    def is_complete(self, described: DescribedCompile, read: list[str]) -> bool:
        """Return whether no file of the project's would have come before a locked one it read."""
        closure, places = described.closure, self._places
        known, names = len(closure.copied), []
        for recorded in read:
            path = recorded.replace(SITE_PACKAGES, places.same_name(places.site_packages))
            path = places.root + path.removeprefix(ROOT)
            if path not in closure.files:
                above = [folder for folder in closure.search if path.startswith(folder + "/")]
                names += [path, *(path[len(folder) + 1 :] for folder in above)]
        self._scanner.extend(closure, "/", map(Include, names))
        return len(closure.copied) == known

    def _scan(
        self, command: Command, search: list[str], environment: dict[str, str]
    ) -> Closure | None:
        folders = [command.absolute(folder) for folder in search]
        closure = Closure(command.folder, list(dict.fromkeys([*folders, *self._system_folders])))
        implied = ["stdc-predef.h", *(["cuda_runtime.h"] if command.compiler == "nvcc" else [])]
        roots = [Include(command.sources[0], takes_first=True), *map(Include, command.forced)]
        roots += [Include(name, is_quoted=False) for name in implied]
        self._scanner.extend(closure, command.folder, roots)
        given = {os.fsencode(re.split(r"\W", macro)[0]) for macro in command.macros}
        if not self._scanner.extend_by_macros(closure, given):
            names = self.preprocess(command, environment)[0]
            new = [name for name in names if command.absolute(name) not in closure.files]
            self._scanner.extend(closure, command.folder, (Include(n, True, True) for n in new))
        return closure if command.absolute(command.sources[0]) in closure.files else None

    def preprocess(self, command: Command, environment: dict[str, str]) -> tuple[list[str], str]:
        """Return the headers that the preprocessor reads for a compile, and its messages."""
        arguments = command.arguments(lambda path: os.devnull if path == command.output else path)
        with tempfile.TemporaryDirectory() as folder:
            depfile = f"{folder}/listing.d"
            done = subprocess.run(
                [wrapper(self._places.root, command.compiler), *listing_only(arguments, depfile)],
                cwd=command.folder,
                env=environment | {NESTED: "1"},
                capture_output=True,
                check=False,
            )
            return take_depfile(depfile), os.fsdecode(done.stderr)

    def _unit(
        self, command: Command, search: list[str], closure: Closure, rename: Rename
    ) -> Unit | None:
        """Return the unit but for its files, or None if these names would lose a path its file."""
        folder = rename(command.folder)
        arguments = self._unit_flags + command.arguments(rename)
        lookups = [(command.folder, w.path, rename(w.path)) for w in command.words if w.path]
        own = {*command.sources, *command.forced}
        doubtful = sorted(closure.lookups - self._plain_lookups)
        lookups += [(f, n, n) for f, n in doubtful if n not in own]
        places = [command.folder, os.path.dirname(command.absolute(command.output))]
        places += map(command.absolute, search)
        for start, name, new_name in lookups:
            path = os.path.join(start, name)
            if rename(os.path.normpath(path)) != _joined(rename(start), new_name):
                return None
            # A path that passes through a folder needs it, though no file is read there.
            places += [os.path.normpath(path[: up.start()]) for up in re.finditer(r"/\.\.", path)]
            if not os.path.isabs(name) and "/.." not in path and self._places.keeps_its_name(path):
                self._plain_lookups.add((start, name))
        if not all(self._can_copy(file.path) for file in closure.copied):
            return None
        if not self._places.is_inside(command.absolute(command.output)):
            return None
        return Unit(
            compiler=command.compiler,
            folder=folder,
            arguments=arguments,
            variables={},
            source=rename(command.absolute(command.sources[0])),
            output=rename(command.absolute(command.output)),
            file_lists=[],
            folders=sorted({rename(p) for p in places if self._is_a_folder_to_make(p)}),
            uses_torch=any(file.locked_input in TORCH for file in closure.files.values()),
            has_conda=os.path.exists(f"{self._places.root}/conda"),
        )

    def _is_a_folder_to_make(self, path: str) -> bool:
        places = self._places
        is_locked = places.is_ours(path) or places.locked_input(path)
        return places.is_inside(path) and os.path.isdir(path) and not is_locked

    def _with_files(self, unit: Unit, closure: Closure, rename: Rename) -> DescribedCompile:
        """Give a unit its files, and an attempt if Python's headers are among them."""
        copied = closure.copied
        files = {rename(file.path): file.digest for file in copied}
        lists = to_lists(files)
        unit = replace(unit, file_lists=list(lists))
        blobs = {file.digest: file.contents for file in copied} | lists
        others = {p: sha for p, sha in files.items() if not p.startswith(units.PYTHON_FILES)}
        if len(others) == len(files):
            return DescribedCompile(unit, None, closure, blobs)
        # Only those in reach count: token.h, for one, defines NAME and STRING.
        headers = frozenset(file.path for file in copied if rename(file.path) not in others)
        is_free = _api_free_under(headers)
        is_shared = all(map(is_free, unit.own_texts(blobs.__getitem__)))
        lists = to_lists(others)
        python = units.SHARED_PYTHON if is_shared else units.NO_PYTHON
        attempt = replace(unit, file_lists=list(lists), python=python)
        own = replace(unit, python=self._places.python, attempt=attempt.key)
        return DescribedCompile(own, attempt, closure, blobs | lists)

    @cached_property
    def _system_folders(self) -> list[str]:
        root = self._places.root
        question = [f"{root}/bin/c++", "-E", "-v", "-xc++", os.devnull]
        done = subprocess.run(question, env={NESTED: "1"}, capture_output=True, check=True)
        listed = re.findall(r"^ (/.*)", os.fsdecode(done.stderr).partition("<...>")[2], re.M)
        # nvcc's own folder is the first, and a compile action must find its copies there.
        (own, *_) = [*glob(f"{escape(root)}/toolkit/targets/*/include"), f"{root}/toolkit/include"]
        vendors = [own, f"{own}/cccl"]
        return [*filter(os.path.isdir, map(os.path.normpath, listed)), *vendors]


@cache
def _api_free_under(python_headers: frozenset[str]) -> Callable[[bytes], bool]:
    """Return a test of whether a text names none of Python's API."""
    macros = macros_of(python_headers)
    return cache(lambda text: not named_api(text, macros))


def _joined(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))
