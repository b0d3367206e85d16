"""Find the faults of any wheel. Nothing of it is installed or run."""

import csv
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from elftools.common.exceptions import ELFError
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from gpuwheel.actions.wheel import binaries, manylinux
from gpuwheel.actions.wheel.archive import write_wheel
from gpuwheel.actions.wheel.binaries import Binary
from gpuwheel.actions.wheel.checks import Fault, binary_faults
from gpuwheel.actions.wheel.core_metadata import parse_metadata, required_python, requirement_faults
from gpuwheel.actions.wheel.vendors import drivers, vendors
from gpuwheel.catalog.config import Config
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.limits import RefusedArchive
from gpuwheel.common.safe_archives import DAMAGE, open_zip
from gpuwheel.common.words import listed, naturally
from gpuwheel.publish import consistency, providers
from gpuwheel.publish.sizes import Sizes, measure, platform_to_read
from gpuwheel.publish.variants import config_of


@dataclass
class Verification:
    path: Path
    archs: list[str] = field(default_factory=list)
    #: The tag that its binaries earn, if it has any and they do.
    earned_tag: str | None = None
    #: Not for another processor, system or C library.
    binaries_read: bool = False
    #: None for a damaged wheel.
    sizes: Sizes | None = None
    faults: list[Fault] = field(default_factory=list)


def verify(wheel: Path, configs: Mapping[str, Config], provided: Sequence[str]) -> Verification:
    """Find a wheel's faults. `provided` are globs for libraries that users are known to have."""
    verification = Verification(wheel)
    try:
        _check(verification, configs, provided)
        verification.sizes = measure(wheel)
    except InvalidWheelFilename as error:
        verification.faults.append(Fault("name", str(error)))
    except (VerificationError, RefusedArchive) as error:
        verification.faults.append(Fault("archive", str(error)))
    except (*DAMAGE, csv.Error, ELFError) as error:
        verification.faults.append(Fault("archive", f"it is damaged: {error}"))
    return verification


def _check(
    verification: Verification, configs: Mapping[str, Config], provided: Sequence[str]
) -> None:
    wheel, faults = verification.path, verification.faults
    _, version, _, tags = parse_wheel_filename(wheel.name)
    with open_zip(wheel, allow_escapes=True) as archive:  # They are listed among the faults.
        names = archive.namelist()
        data, by_kind = consistency.check(archive, wheel.name)
    metadata = parse_metadata(data)
    faults += [Fault("archive", message) for message in requirement_faults(metadata)]
    faults += [Fault(kind, message) for kind, messages in by_kind.items() for message in messages]
    platforms = sorted({tag.platform for tag in tags})
    if not (platform := platform_to_read(wheel)):
        return
    verification.binaries_read = True
    with tempfile.TemporaryDirectory() as scratch:
        # auditwheel goes by RECORD, which may be wrong.
        copy = Path(scratch, f"binaries-0-py3-none-linux_{platform}.whl")
        found: list[Binary] = []
        write_wheel(copy, _reading(wheel, platform, found), compress=False)
        if found:
            needed = {name for binary in found for name in binary.needed}
            earned = manylinux.ManylinuxAudit(copy, platform, needed - manylinux.system_libraries())
            verification.earned_tag = earned.policy.name if earned.policy else None
            faults += _tag_faults(platforms, platform, earned, found)
    modules = {name for name in names if re.search(binaries.ABI_SUFFIX + "$", name)}
    if foreign := sorted(modules - {binary.name for binary in found}):
        processor = platform.replace("_", "-")
        faults.append(Fault("tag", f"it holds {listed(foreign)}, which {processor} cannot load"))
    verification.archs = sorted({arch for binary in found for arch in binary.archs}, key=naturally)
    label = config_of(version.local or "", configs)
    is_rocm = (
        label.startswith("rocm")
        or any(arch.startswith("gfx") for arch in verification.archs)
        or any("rocm" in binary.vendors for binary in found)
    )
    faults += binary_faults(found, tags, required_python(metadata), is_rocm)
    required = providers.required_names(metadata)
    rocm = next(config for config in configs.values() if config.vendor == "rocm")
    globs = [*provided, *drivers(), *(rocm.system_libraries if is_rocm else [])]
    faults += _link_faults(found, required, globs + providers.from_requirements(required))
    faults += _label_faults(label, configs, found)


def _reading(wheel: Path, platform: str, found: list[Binary]) -> Iterator[tuple[str, bytes]]:
    """Yield each binary and add it to `found`, so that only one is in memory at a time."""
    for name, data in binaries.binary_members(wheel, platform):
        is_new = name not in [binary.name for binary in found]
        found.append(Binary.read(name, data))
        if is_new and not consistency.escapes(name):
            yield name, data


def _tag_faults(
    platforms: list[str], platform: str, earned: manylinux.ManylinuxAudit, found: list[Binary]
) -> Iterator[Fault]:
    # Pure wheels do ship programs as data, but no module.
    modules = [binary.name for binary in found if binary.is_module or binary.has_abi_suffix]
    if "any" in platforms and modules:
        yield Fault("tag", f"it is tagged for any platform, and holds {listed(modules)}")
    promises = [
        (policy, tag) for tag in platforms if (policy := manylinux.promised_by(tag, platform))
    ]
    if not promises:
        return
    promise, claimed = max(promises)
    if earned.policy and not earned.policy < promise:
        return
    newer = sorted(earned.beyond(promise), key=naturally, reverse=True)
    # Not every glibc has a policy, and a tag allows its own glibc in any case.
    if own := re.match(r"manylinux_2_(\d+)", claimed):
        allowed = {f"GLIBC_2.{minor}" for minor in range(int(own[1]) + 1)}
        if newer and allowed.issuperset(newer):
            return
    cause = f": it needs {listed(newer)}" if newer else ""
    deserved = earned.policy.name if earned.policy else "no manylinux tag"
    yield Fault("tag", f"it claims {claimed}, and earns {deserved}{cause}")


def _link_faults(found: list[Binary], required: list[str], globs: list[str]) -> Iterator[Fault]:
    # Another binary may have loaded a library first, as a package often does for a sibling.
    searched = {f for each in found for f in providers.searched_folders(each.name, each.runpath)}
    paths = [Path(binary.name) for binary in found]
    globs = [*globs, *manylinux.system_libraries(), "ld-linux*"]
    lacking: dict[str, list[str]] = {}
    for binary in found:
        in_reach = {*searched, str(Path(binary.name).parent)}
        own = {path.name for path in paths if str(path.parent) in in_reach}
        if not providers.reaches_a_requirement(binary.name, binary.runpath, required):
            for name in binary.needed:
                if name not in own and not binaries.matches(name, globs):
                    lacking.setdefault(name, []).append(binary.name)
    for name, users in sorted(lacking.items()):
        held = "".join(f"; no RUNPATH leads to {path}" for path in paths if path.name == name)
        yield Fault("library", f"nothing provides {name}, which is needed by {listed(users)}{held}")


def _label_faults(
    label: str, configs: Mapping[str, Config], found: list[Binary]
) -> Iterator[Fault]:
    # Another's label, such as cu126, is taken for the same vendor's as those that look like it.
    alike = [config for name, config in configs.items() if _family(name) == _family(label)]
    config = configs.get(label) or next(iter(alike), None)
    if not (config and config.archs):
        return
    families = vendors()[config.vendor].arch_families
    archs = {arch for binary in found for arch in binary.archs if _family(arch) in families}
    if not (archs or any(config.vendor in binary.vendors for binary in found)):
        yield Fault("label", f"it is labelled {label}, and has no device code or runtime for that")
    stamps = {sdk for binary in found for sdk in binary.sdks}
    if label in configs and (others := stamps - {f"{config.vendor} {config.version}"}):
        yield Fault("label", f"it is labelled {label}, and {listed(sorted(others))} compiled it")


def _family(name: str) -> str:
    return re.sub(r"[^a-z].*", "", name)
