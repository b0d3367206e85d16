"""Make the backend's wheel ready for the finishing step, as rules/source_build.bzl asks."""

import fnmatch
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwheel.actions.pep517.conda import use_the_hosts_etc
from gpuwheel.actions.pep517.round import Round
from gpuwheel.actions.replay.unit import PLACEHOLDER_MARK
from gpuwheel.actions.wheel import bundle, core_metadata
from gpuwheel.actions.wheel.archive import PAYLOAD, executable_bits, with_stem, write_wheel
from gpuwheel.actions.wheel.repack import add_licence, installed_name, payload_members
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.extract import extract_wheel
from gpuwheel.common.records import read_record
from gpuwheel.common.safe_archives import open_zip


@dataclass(frozen=True)
class Assembly:
    label: str
    wheel: str
    output: str
    #: With `extensions`: the `Round` whose wheel has placeholders for them.
    round: str | None
    #: Module -> the library that our rules linked.
    extensions: dict[str, str]
    distribution: str | None
    platform: str
    #: SDKs: the build rootfs, the one that has the platform's OpenMP, and the conda packages.
    rootfs: str
    system: str
    conda: str | None
    #: What users get from elsewhere, each with `sonames`, `runpaths`, `requires` and `needs_rpath`.
    runtimes: list[dict[str, Any]]
    #: Globs for further libraries that they have.
    provided_libraries: list[str]


def assemble(request_file: str) -> None:
    assembly = read_record(Assembly, request_file)
    if assembly.round:
        _check_round(read_record(Round, assembly.round))
    if not Path(assembly.wheel).stat().st_size:
        raise BuildError(f"{assembly.label} has changed while it was being built. Build again.")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        dist_info, executable = _unpack(Path(assembly.wheel), root)
        if assembly.round:
            _replace_placeholders(root, assembly.extensions, assembly.label)

        metadata = core_metadata.parse_metadata((dist_info / "METADATA").read_bytes())
        if assembly.distribution:
            core_metadata.rename(metadata, assembly.distribution)
        folder = root / f"{core_metadata.wheel_name(metadata['Name'])}.libs"
        for name, licence in _bundle(root, folder, assembly).items():
            add_licence(licence, name, dist_info, metadata)
        for requirement in _link_to_runtimes(root, assembly):
            metadata["Requires-Dist"] = requirement
        wheel_file = (dist_info / "WHEEL").read_bytes()
        members = payload_members(root, dist_info.stem, metadata, wheel_file)
        write_wheel(Path(assembly.output), members, compress=False, executable=executable)


def _check_round(found: Round) -> None:
    found.check_ready()
    if found.log.linked_a_program:
        raise UsageError(
            f"{found.label} cannot take `extensions`, since its build links a program, which it "
            "may need to run. Leave them out."
        )


def _replace_placeholders(root: Path, extensions: dict[str, str], label: str) -> None:
    """Replace each placeholder module by the library that `extensions` has for it."""
    files = [p for p in root.rglob("*") if p.is_file() and PLACEHOLDER_MARK in p.read_bytes()]
    modules = [str(p.relative_to(root).with_name(p.name.partition(".")[0])) for p in files]
    modules = [name.replace("/", ".") for name in modules]
    if sorted(modules) != sorted(extensions):
        raise UsageError(
            f"the project declares the extensions {sorted(modules)}, and the `extensions` of "
            f"{label} are {sorted(extensions)}. Make them the same."
        )
    for module, path in zip(modules, files, strict=True):
        shutil.copyfile(extensions[module], path)


def _unpack(wheel: Path, root: Path) -> tuple[Path, dict[str, bool]]:
    """Return the `.dist-info` folder, and whether each member of the payload is executable."""
    extract_wheel(wheel, root)
    with open_zip(wheel) as archive:
        modes = executable_bits(archive)
    (dist_info,) = root.glob("*.dist-info")
    # pip takes any such folder for the wheel's data, and setuptools puts the build tag in its name.
    data = f"{dist_info.stem}.data"
    executable = {}
    for name, is_executable in modes.items():
        moved = installed_name(re.sub(r"^[^/]+\.data/", f"{data}/", name))
        executable[with_stem(moved, dist_info.stem, PAYLOAD)] = is_executable
    for folder in sorted(root.glob("*.data")):
        if folder.is_dir() and folder.name != data:
            _merge(folder, root / data)
    for folder in [*root.glob("*.data/platlib"), *root.glob("*.data/purelib")]:
        _merge(folder, root)
    return dist_info, executable


def _merge(folder: Path, destination: Path) -> None:
    shutil.copytree(folder, destination, dirs_exist_ok=True)
    shutil.rmtree(folder)


def _tree(root: Path, assembly: Assembly) -> bundle.WheelTree:
    patchelf = Path(assembly.rootfs, "bin/patchelf").absolute()
    return bundle.WheelTree(root, assembly.platform, patchelf)


def _bundle(root: Path, folder: Path, assembly: Assembly) -> dict[str, Path]:
    """Bundle the libraries of gcc and conda that the wheel needs, and return their licences."""
    system = Path(assembly.system)
    offers = {system: [system / "lib/libgomp.so.1"]}
    if assembly.conda:
        offers[Path(assembly.conda)] = sorted(Path(assembly.conda).glob("lib/*.so*"))
    globs = [glob for runtime in assembly.runtimes for glob in runtime["sonames"]]
    globs += assembly.provided_libraries
    offered = [
        library
        for libraries in offers.values()
        for library in libraries
        if not any(fnmatch.fnmatch(library.name, glob) for glob in globs)
    ]
    tree, by_name = _tree(root, assembly), {each.name: each for each in offered}
    taken = {copy: by_name[copy.name] for copy in bundle.bundle(tree, folder, offered)}
    for copy in taken:
        use_the_hosts_etc(copy)
    bundle.give_unique_names(tree, taken)
    bundle.link_to_own_libraries(tree, globs)
    return {
        f"bundled/{path.relative_to(sdk / licences)}": path
        for sdk, libraries in offers.items()
        if set(libraries) & set(taken.values())
        # The packages of gcc's runtimes have theirs only in the second.
        for licences in ("licences", "share/licenses")
        for path in sorted((sdk / licences).rglob("*"))
        if path.is_file()
    }


def _link_to_runtimes(root: Path, assembly: Assembly) -> list[str]:
    """Give each binary a RUNPATH to the runtimes that it needs, and return their requirements."""
    tree = _tree(root, assembly)
    used = [
        runtime
        for runtime in assembly.runtimes
        if bundle.add_runpaths(
            tree, runtime["sonames"], runtime["runpaths"], runtime["needs_rpath"]
        )
    ]
    return list(dict.fromkeys(text for runtime in used for text in runtime["requires"]))
