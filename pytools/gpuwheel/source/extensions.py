"""From an extension as setuptools would build it, to one that our rules can."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpuwheel.source import libraries
from gpuwheel.source.guest import flags as known
from gpuwheel.source.includes import Includes
from gpuwheel.source.interpreter import site_packages
from gpuwheel.source.machine import Machine
from gpuwheel.source.reading import SITE_FOLDER, Extension
from gpuwheel.source.request import Request

_CXX = (".cc", ".cpp", ".cxx", ".c++", ".C")
_HOST = (".c", ".s", ".S", *_CXX)
_DEVICE = (".cu", ".hip")
_SYSTEM_LIBRARIES = ("m", "dl", "pthread", "rt", "util", "stdc++", "gomp", "atomic")
_SUPPLIED_LIBRARY = re.compile(r"c10(_\w+)?|torch(_\w+)?|cudart|cudadevrt|amdhip64")
# The toolchains give these, with the same values, and strip unless it is a debug build.
_SUPPLIED_FLAG = re.compile(r"-fPIC|-shared|-s|-g0|-DPYBIND11_(COMPILER_TYPE|STDLIB|BUILD_ABI)=.*")
_BINDING = re.compile(rb"^\s*(PYBIND11|NB)_MODULE\s*\(|\bPY_VERSION_HEX\b", re.MULTILINE)
_READ_BY_COMPILERS = (
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "NVCC_APPEND_FLAGS",
    "NVCC_PREPEND_FLAGS",
    "PYTORCH_NVCC",
)
_VALUE_FOLLOWS = ("-I", "-isystem", "-iquote", "-L", "-l", "-ccbin", "--compiler-bindir")
_FOR_ANOTHER_TOOL = ("-Xcompiler", "--compiler-options", "-Xclang", "-Xlinker", "-Xptxas", "-mllvm")


class Unsupported(Exception):
    """Why our rules cannot build it, as words that follow "since"."""


class Translator:
    def __init__(self, machine: Machine, request: Request) -> None:
        self._machine, self._request = machine, request
        self._string_abi = request.torch["cxx11_abi"] if request.torch else None
        self._project, self._site = machine.folder / "project", site_packages(machine.folder)
        #: The name of each file that the extensions need -> where it is.
        self.files: dict[str, Path] = {}
        self.warnings: list[str] = []

    def translate(self, record: dict[str, Any], file_name: str) -> Extension:
        module = record["module"]
        self._check(record)
        sources = sorted({self._on_host(path) for path in record["sources"]})
        host = [path for path in sources if path.suffix in _HOST]
        device = [path for path in sources if path.suffix in _DEVICE and record["by_torch"]]
        if others := set(sources) - {*host, *device}:
            raise Unsupported(f"{module} has the source {min(others).name}")

        folders, linked = list(record["include_dirs"]), list(record["libraries"])
        base = _base_flags(record, host)
        host_flags = self._flags(base + record["flags"].get("cxx", []), folders, linked)
        device_flags = self._flags(record["flags"].get("nvcc", []) * bool(device), folders, linked)
        link_flags = self._flags(record["linker"][1:] + record["link_flags"], folders, linked)
        link_flags += self._flags([f"-Wl,-rpath,{each}" for each in record["runpaths"]], [], [])
        archs, device_flags = known.split_archs(device_flags)
        archs = archs or self._listed_archs(record["variables"])
        if known.has_lineinfo(device_flags):
            self.warnings.append(known.LINEINFO_WARNING)
        has_standard = any(flag.startswith(("-std=", "--std=")) for flag in host_flags)
        if any(path.suffix in _CXX for path in host) and not (record["by_torch"] or has_standard):
            host_flags.insert(0, "-std=gnu++17")  # gcc's own default

        searched = [self._on_host(folder) for folder in folders]
        own = list(dict.fromkeys(f for f in searched if f.is_dir() and not self._is_supplied(f)))
        includes = Includes(sources, [*own, *self._machine.folder.glob("conda/include")])
        for path in {*sources, *includes.files}:
            if path.is_file() and path.stat().st_ctime_ns > record["time"]:
                raise Unsupported(f"it changes {path.name} after compiling")
        uses_torch = any(folder.is_relative_to(self._site / "torch") for folder in searched)
        deps = libraries.labels_for_headers(includes.foreign) | ({"torch"} if uses_torch else set())
        for name in linked:
            if label := libraries.label_for(name):
                deps.add(label)
            elif name in _SYSTEM_LIBRARIES:
                link_flags.append(f"-l{name}")
            elif not _SUPPLIED_LIBRARY.fullmatch(name):
                raise Unsupported(f"{module} links {name}")
        return Extension(
            module=module,
            abi_suffix=file_name.count(".") > 1,
            host_sources=list(map(self._take, host)),
            device_sources=list(map(self._take, device)),
            bindings=[self._take(path) for path in sources if _BINDING.search(path.read_bytes())],
            headers=sorted(map(self._take, includes.files)),
            includes=list(map(self._name, own)),
            macros=self._flags(record["macros"], [], []),
            host_flags=host_flags,
            device_flags=device_flags,
            link_flags=link_flags,
            archs=archs,
            deps=sorted(deps),
        )

    def _check(self, record: dict[str, Any]) -> None:
        module = record["module"]
        programs = [command[0] for command in [*record["compilers"], record["linker"]] if command]
        for program in programs:
            _check_compiler(program)
        if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", module, re.ASCII):
            raise Unsupported(f"{module} is not the name of a module")
        if record["objects"]:
            raise Unsupported(f"{module} has `extra_objects`")
        if not record["sources"]:
            raise Unsupported(f"{module} has no sources")
        for source in map(self._on_host, record["sources"]):
            if not source.is_file():
                raise Unsupported(f"the source {source.name} of {module} is missing")
        for name in _READ_BY_COMPILERS:
            if record["variables"].get(name):
                raise Unsupported(f"it sets {name}")
        dlink = record["flags"].get("nvcc_dlink", [])
        if any(flag.startswith("-l") for flag in dlink):
            raise Unsupported(f"{module} has `dlink_libraries`")

    def _listed_archs(self, variables: dict[str, str]) -> list[str]:
        """Those that the project has put into the variable from which torch takes them."""
        name = self._request.arch_variable
        listed = variables.get(name, "")
        is_own = listed != self._request.variables.get(name, "")
        return re.findall(r"[^\s,;]+", listed.lower()) if is_own else []

    def _flags(self, flags: list[str], folders: list[str], linked: list[str]) -> list[str]:
        """Those to pass on. Header folders and libraries are added to the lists instead."""
        flags, warnings = known.without_native(flags)
        self.warnings += warnings
        kept = []
        for option, value in _options(flags):
            if option in ("-I", "-isystem", "-iquote"):
                folders.append(os.path.join(self._machine.jail.root, "project", value))
            elif option == "-l":
                linked.append(value)
            elif option in ("-ccbin", "--compiler-bindir"):
                _check_compiler(value)
            elif option in _FOR_ANOTHER_TOOL:
                kept += [option, value] if self._is_needed(value) else []
            elif not option and self._is_needed(value):
                kept.append(value)
        return kept

    def _is_needed(self, flag: str) -> bool:
        root = self._machine.jail.root
        if flag.startswith("-D_GLIBCXX_USE_CXX11_ABI="):
            if self._string_abi not in (None, flag.endswith("1")):
                raise Unsupported("it sets a string ABI that is not torch's")
            return self._string_abi is None
        if _SUPPLIED_FLAG.fullmatch(flag) or re.match(
            rf"-Wl,-(rpath|R)[,=]?{re.escape(root)}", flag
        ):
            return False
        if flag.startswith("-flto"):
            self.warnings.append("left out -flto, which would keep objects from being shared.")
            return False
        if flag.startswith(("-include", "--pre-include", "-imacros")) or "-Bstatic" in flag:
            raise Unsupported(f"it has the flag {flag}")
        values = [] if flag.startswith("-D") else re.split("^-I|,-I|[=,@]", flag)
        if root in flag or any(v and os.path.exists(self._project / v) for v in values):
            raise Unsupported(f"its flag {flag} names a file")
        return True

    def _on_host(self, path: str) -> Path:
        return Path(
            os.path.normpath(self._machine.folder / os.path.relpath(path, self._machine.jail.root))
        )

    def _is_supplied(self, folder: Path) -> bool:
        """The toolchains bring Python's, torch's and the SDK's. The host's were never there."""
        machine = self._machine.folder
        supplied = [
            self._site / "torch",
            machine / "inputs",
            machine / "toolkit",
            machine / "conda",
        ]
        return any(map(folder.is_relative_to, supplied)) or not folder.is_relative_to(machine)

    def _name(self, path: Path) -> str:
        if path.is_relative_to(self._project):
            return str(path.relative_to(self._project))
        if path.is_relative_to(self._site):
            return str(SITE_FOLDER / path.relative_to(self._site))
        place = os.path.relpath(path, self._machine.folder)
        raise Unsupported(f"it uses {place}, which is outside the project")

    def _take(self, path: Path) -> str:
        name = self._name(path)
        if re.search(r"[:\\]", name) or not name.isprintable():
            raise Unsupported(f"Bazel cannot name the file {name!r}")
        self.files[name] = path
        return name


def _check_compiler(program: str) -> None:
    if (name := os.path.basename(program)) not in ("cc", "c++", "gcc", "g++"):
        raise Unsupported(f"it compiles with {name}")


def _base_flags(record: dict[str, Any], sources: list[Path]) -> list[str]:
    """Python's own flags, and those of CFLAGS or CXXFLAGS."""
    c, cxx = (command[1:] for command in record["compilers"])
    languages = {path.suffix in _CXX for path in sources}
    if cxx and c != cxx and (len(languages) > 1 or record["by_torch"]):
        raise Unsupported("its CFLAGS and CXXFLAGS differ")
    flags: list[str] = cxx if cxx and True in languages else c
    return [flag for flag in flags if flag not in ("-DNDEBUG", "-O2")]


def _options(flags: list[str]) -> Iterator[tuple[str, str]]:
    """Each of the options that take a path or a library with its value, and all else after ""."""
    words = iter(flags)
    for word in words:
        if word in _FOR_ANOTHER_TOOL:
            yield word, next(words, "")
            continue
        option = next((option for option in _VALUE_FOLLOWS if word.startswith(option)), "")
        if not option or word in ("-lineinfo", "-lib", "-link", "-lto"):
            yield "", word
        else:
            yield option, word.removeprefix(option).lstrip("= ") or next(words, "")
