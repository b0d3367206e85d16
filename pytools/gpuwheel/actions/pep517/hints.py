"""Suggest a fix for a project's failed build."""

import re
from pathlib import Path

from gpuwheel.actions.pep517.failure import failure_in

_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|resolve host|URLError"
    r"|<urlopen error|ConnectionError|ProxyError|HTTP Error 404|No matching distribution"
    r"|find git for clone|remote helper 'https?'|Failed to clone repository|Each download failed"
    r"|on failed download|could not get \S+ is the internet available"
)
_ADDRESS = re.compile(r"\b(?:https?|ftp|git|ssh)://[^\s'\"<>)]+")
_SUPPLY_IT = (
    "Put what it downloads into the project, or add a package that has it to `build-requires` or "
    "`conda`. Then point the build at that, or turn the download off, through `env`."
)
_FOR_FETCH_CONTENT = " For FetchContent, CMAKE_ARGS takes -DFETCHCONTENT_SOURCE_DIR_<NAME>=FOLDER."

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
    r":\d+: fatal error: '?(\S+?)(?:: No such file|' file not found)": (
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
_CMAKE_PLACE = re.compile(r"^(?:CMake Error at|\s) (\S+):\d+ \(", re.MULTILINE)
_DOWNLOAD = re.compile(r'^\s*file\s*\(\s*DOWNLOAD\s+"?([^\s"]+)"?\s+"?([^\s")]+)', re.I | re.M)
_INCLUDE = re.compile(r'^\s*include\s*\(\s*"?([^\s")]+)', re.I | re.M)


def hint_for(output: str, project: Path) -> str:
    """Return the fix for the failure that ended the build, or nothing if its cause is not known."""
    failure = failure_in(output)
    if _NETWORK.search(failure):
        hint = _network_hint(_ADDRESS.findall(failure))
        return hint + _FOR_FETCH_CONTENT if "FetchContent" in failure else hint
    for pattern, hint in _HINTS.items():
        if match := re.search(pattern, failure, re.MULTILINE):
            return hint.format(*match.groups())
    if _EMPTY_SCRIPT.search(failure) and (addresses := _downloaded_scripts(failure, project)):
        return _network_hint(addresses)
    return ""


def _network_hint(addresses: list[str]) -> str:
    wanted = f" It asks for {', '.join(dict.fromkeys(addresses))}." if addresses else ""
    return f"It wants the network, which builds do not have.{wanted} {_SUPPLY_IT}"


def _downloaded_scripts(failure: str, project: Path) -> list[str]:
    """Return the addresses of the scripts that the failed CMake files download and then include.

    file(DOWNLOAD) fails in silence, so only those files, and the ones that they include, show it.
    """
    failed = [project / name for name in _CMAKE_PLACE.findall(failure)]
    texts = [path.read_text("utf-8", "replace") for path in failed if path.is_file()]
    named = {Path(name).stem for text in texts for name in _INCLUDE.findall(text)}
    included = [path for path in sorted(project.rglob("*.cmake")) if path.stem in named]
    texts += [path.read_text("utf-8", "replace") for path in included if path.is_file()]
    return [
        address
        for text in texts
        for address, destination in _DOWNLOAD.findall(text)
        if destination in _INCLUDE.findall(text) and not address.startswith("file:")
    ]
