"""Suggest a fix for a project's failed build."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.pep517.downloads import lines_to_add, without_wheels
from gpuwheel.actions.pep517.failure import failure_in
from gpuwheel.actions.pep517.tree import is_sdist
from gpuwheel.common.words import listed

_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|resolve host|URLError"
    r"|<urlopen error|ConnectionError|ProxyError|HTTP Error 404|No matching distribution"
    r"|find git for clone|remote helper 'https?'|Failed to clone repository|Each download failed"
    r"|on failed download|RemoteDisconnected|could not get \S+ is the internet available"
)
_ADDRESS = re.compile(r"\b(?:https?|ftp|git|ssh)://[^\s'\"<>)]+")
_SUPPLY_IT = (
    "Put what it downloads into the project, or add a package that has it to `build-requires` or "
    "`conda`. Then point the build at that, or turn the download off, through `env`."
)
_NO_HEADER = r":\d+: fatal error: '?(\S+?)(?:: No such file|' file not found)"

_FROM_CONDA = "If a package of conda-forge has it, add that to `conda`."
_PROGRAM = f"It cannot find the program {{}}. {_FROM_CONDA}"
_PACKAGE = f"It cannot find the package {{}}. {_FROM_CONDA}"
#: A pattern in the failure -> the fix, in which {} stands for the pattern's group.
_HINTS = {
    r"Found no NVIDIA driver|No HIP GPUs are available|only a real GPU has": "It wants a GPU, "
    "which builds do not have. If the project has a switch for that step, set it through `env`.",
    r"(?:CUDA|ROCM)_HOME environment variable is not set": "It needs a GPU SDK that this config "
    "lacks. Choose another with --config.",
    r"No module named '?(?!torch\.)([\w.]+)": "Add the package that has the module {} to "
    "`build-requires`.",
    r"'omp\.h' file not found": "This clang has no OpenMP. Add llvm-openmp to `conda`.",
    _NO_HEADER: (
        "It cannot find the header {}. If that is the project's own, check that it is among the "
        f"sources, submodules included. {_FROM_CONDA}"
    ),
    r"(?:cannot find|unable to find library) -l([^\s:]+)": "It cannot find the library {}. "
    + _FROM_CONDA,
    r"([\w.+-]+): (?:command )?not found$": _PROGRAM,
    r"^g?make(?:\[\d+\])?: ([\w.+-]+): No such file": _PROGRAM,
    r"^env: .([\w.+-]+).: No such file": _PROGRAM,
    r"command '([\w.+-]+)' failed: No such file": _PROGRAM,
    r"_execute_child\n.*No such file or directory: '([\w.+-]+)'": _PROGRAM,
    r"ERROR: Program '([\w.+-]+)[^']*' not found": _PROGRAM,
    r'(?:Could NOT find|provided by)\s+"?Torch\b': "Its CMake needs torch. Add torch to "
    "`build-requires`.",
    r"Could NOT find ([\w.+-]+)": _PACKAGE,
    r'package configuration file provided by\s+"([\w.+-]+)"': _PACKAGE,
    r'ERROR: Dependency "([\w.+-]+)" not found': _PACKAGE,
}

#: What CMake says once it has included a script that a failed download left empty.
_EMPTY_SCRIPT = re.compile(r"Unknown CMake command|include could not find requested file")
#: How build tools say that a source is missing. The group is its name.
_NO_SOURCE = re.compile(
    r"ninja: error: '([^']+)', needed by .*missing and no known rule"
    r"|(?:cc1\w*|gcc|g\+\+|c\+\+|-gnu-[\w+]+): (?:fatal )?error: (\S+): No such file"
    r"|clang\S*: error: no such file or directory: '([^']+)'"
    r"|Cannot find source file:\s+(\S+)"
    r'|add_subdirectory given source\s+"([^"]+)"\s+which\s+is\s+not\s+an\s+existing'
    r"|The source directory\s+\"?([^\s\"]+)\"?\s+does\s+not\s+contain\s+a\s+CMakeLists"
    r"|ERROR: File (\S+) does not exist|'([^']+)' doesn't match any files"
    r"|No such file or directory: '([^']+\.\w+)'"
)
_FROM_GIT = "Build it from its repository, as git+URL@REF."


@dataclass(frozen=True)
class Diagnosis:
    #: Empty if the cause is not known.
    hint: str
    #: Whether it lacks a source or a download, which no compile can give it.
    lacks_an_input: bool = False


def diagnose(output: str, project: Path, package: str, missed: Mapping[str, str]) -> Diagnosis:
    """Explain the failure that ended a build. It has asked in vain for the `missed` addresses."""
    failure = failure_in(output)
    is_named = any(address in failure for address in missed)
    wheels, missed = missed, without_wheels(missed)
    if _NETWORK.search(failure) or is_named or (missed and _EMPTY_SCRIPT.search(failure)):
        hint = _network_hint(failure, project, package, missed or wheels)
        return Diagnosis(hint, lacks_an_input=True)
    found = _without_the_network(failure, output, project)
    if missed and not found.hint:
        return Diagnosis(f"Before that, it asked in vain for {_supply(project, package, missed)}")
    return found


def _without_the_network(failure: str, output: str, project: Path) -> Diagnosis:
    header = re.search(_NO_HEADER, failure)
    if header and is_sdist(project) and header[1] != "omp.h":
        return Diagnosis(_header_hint(header[1], output, project), lacks_an_input=True)
    for pattern, hint in _HINTS.items():
        if match := re.search(pattern, failure, re.MULTILINE):
            return Diagnosis(hint.format(*match.groups()))
    if source := _NO_SOURCE.search(failure):
        name = "".join(source.groups("")).rpartition("/project/")[2]
        # A library that is linked from placeholders may fail to write what the build then opens.
        is_certain = not source[0].startswith("No such file")
        if is_sdist(project) and not name.startswith(("/", "build/")):
            return Diagnosis(f"Its sdist lacks {name}. {_FROM_GIT}", lacks_an_input=is_certain)
    return Diagnosis("")


def _header_hint(header: str, output: str, sdist: Path) -> str:
    searched = dict.fromkeys(re.findall(r" -I\S*?/project/(\S+)", output))
    if folders := [folder for folder in searched if not (sdist / folder).exists()]:
        return f"Its sdist lacks {header}, and the folder {listed(folders)}. {_FROM_GIT}"
    # The compiler shows the line, in which a project's own header has quotes.
    if f'"{header}"' in output:
        hint = f"Its sdist lacks the header {header}. {_FROM_GIT}"
        return f"{hint} If that header is a library's, add the library's package to `conda`."
    return _HINTS[_NO_HEADER].format(header)


def _network_hint(failure: str, project: Path, package: str, missed: Mapping[str, str]) -> str:
    start = "It wants the network, which builds do not have"
    if missed:
        return f"{start}, for {_supply(project, package, missed)}"
    addresses = ", ".join(dict.fromkeys(_ADDRESS.findall(failure)))
    return f"{start}{f', for {addresses}' if addresses else ''}. {_SUPPLY_IT}"


def _supply(project: Path, package: str, missed: Mapping[str, str]) -> str:
    """Name the missed addresses, and say how to supply them."""
    if not package:
        return f"{', '.join(missed)}. {_SUPPLY_IT}"
    lines = lines_to_add(package, missed, project)
    return f"{', '.join(missed)}. To supply that, add to your pyproject.toml:{lines}"
