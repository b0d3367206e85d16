"""Put a build's `downloads` into its sandbox, and say which others it has asked for."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwheel.actions.network import supply
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.system import add_modules, own_python, write_program
from gpuwheel.common.addresses import public_address
from gpuwheel.common.extract import extract_project

_CLONE = re.compile(r'^[^#\n]*GIT_REPOSITORY\s+"?(https?://[^\s"$)]+)["\s)]([^)]*)', re.MULTILINE)
_TAG = re.compile(r'^[^#\n]*GIT_TAG\s+"?([^\s")]+)', re.MULTILINE)
_UNKNOWN_COMMIT = "THE TAG OR COMMIT"
_MOST_OTHERS = 5


def add_downloads(sandbox: Sandbox, downloads: Sequence[Mapping[str, str]]) -> None:
    """Lay out the downloads, each with its `kind`, `address` and `file`, and git's way to them."""
    add_modules(sandbox.folder, "network")
    folder, table = sandbox.folder / supply.FOLDER, {}
    folder.mkdir()
    for number, each in enumerate(downloads):
        table[supply.key(each["kind"], each["address"])] = str(number)
        unpack = extract_project if each["kind"] == supply.REPOSITORY else shutil.copyfile
        unpack(Path(each["file"]), folder / str(number))
    write(folder / supply.TABLE, json.dumps(table))
    helper = [*own_python(sandbox, "network.git_remote"), f"{sandbox.root}/{supply.FOLDER}"]
    for scheme in ("http", "https"):
        write_program(sandbox.folder / f"bin/git-remote-{scheme}", helper)


def through_proxy(sandbox: Sandbox) -> list[str]:
    """Return the start of a command whose downloads are supplied."""
    return [*own_python(sandbox, "network.proxy"), sandbox.root]


def missed_downloads(sandbox: Sandbox) -> dict[str, str]:
    """Return each address that the build has asked for in vain, with its kind."""
    path = sandbox.folder / supply.FOLDER / supply.MISSED
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    pairs = (line.partition(" ") for line in sorted(lines))
    return {public_address(address): kind for kind, _, address in pairs}


def without_wheels(missed: Mapping[str, str]) -> dict[str, str]:
    """Leave out the published wheels, which most builds look for only to save themselves work."""
    return {address: kind for address, kind in missed.items() if not supply.is_wheel(address)}


def lines_to_add(package: str, missed: Mapping[str, str], project: Path) -> str:
    """Return the settings that supply the missed addresses, and the clones that may follow."""
    clones = _cmake_clones(project) if supply.REPOSITORY in missed.values() else {}

    def line(address: str, kind: str) -> str:
        commit = json.dumps(clones.get(address, _UNKNOWN_COMMIT))
        value = f"{{ commit = {commit} }}" if kind == supply.REPOSITORY else "{}"
        return f"{json.dumps(address)} = {value}"

    lines = [f"[tool.pytools.packages.{package}.downloads]", *map(line, missed, missed.values())]
    if others := [address for address in clones if address not in missed][:_MOST_OTHERS]:
        lines.append("# Its CMake files also name these, which it may ask for next.")
        lines += [f"# {line(address, supply.REPOSITORY)}" for address in others]
    return "".join(f"\n    {each}" for each in lines)


def _cmake_clones(project: Path) -> dict[str, str]:
    """Return the repositories that the project's CMake files name, each with its tag."""
    paths = [*project.rglob("CMakeLists.txt"), *project.rglob("*.cmake")]
    clones: dict[str, str] = {}
    for path in sorted(filter(Path.is_file, paths), key=lambda path: (len(path.parts), path)):
        text = path.read_text("utf-8", "replace")
        for address, rest in _CLONE.findall(text):
            tag = "".join(_TAG.findall(rest)[:1])
            if variable := re.fullmatch(r"\$\{(\w+)\}", tag):
                tag = "".join(re.findall(rf'set\(\s*{variable[1]}\s+"?([^\s")]+)', text)[:1])
            clones.setdefault(address, tag if tag and "$" not in tag else _UNKNOWN_COMMIT)
    return clones
