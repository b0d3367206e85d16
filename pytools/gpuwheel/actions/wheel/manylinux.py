"""The manylinux tag that a wheel's binaries earn, by auditwheel's policies."""

import logging
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import Policy, WheelPolicies
from auditwheel.wheel_abi import analyze_wheel_abi
from elftools.elf.elffile import ELFFile

from gpuwheel.actions.wheel.linking import versioned_definitions
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.platforms import HOST

#: The parts of glibc that every build of CPython links. Some do not link librt.
_PYTHONS_LIBRARIES = ["libdl.so.2", "libm.so.6", "libpthread.so.0", "libutil.so.1"]

# It warns of each library that it cannot find. `ManylinuxAudit.missing` has those that matter.
logging.getLogger("auditwheel").setLevel(logging.ERROR)


@cache
def _policies(platform: str) -> WheelPolicies:
    return WheelPolicies(libc=Libc.GLIBC, arch=Architecture(platform))


def policy_for(glibc: str, platform: str = HOST) -> Policy:
    """Return the policy for a glibc version such as 2.17."""
    return _policies(platform).get_policy_by_name(f"manylinux_{glibc.replace('.', '_')}_{platform}")


def promised_by(tag: str, platform: str) -> Policy | None:
    """Return the policy of a platform tag, or an older glibc's if its own has none."""
    known = [policy for policy in _policies(platform) if policy.priority]
    if match := re.fullmatch(rf"manylinux_2_(\d+)_{platform}", tag):
        fitting = [policy for policy in known if int(policy.name.split("_")[2]) <= int(match[1])]
        return min(fitting, default=max(known))
    return next((policy for policy in known if tag in policy.aliases), None)


def system_libraries() -> frozenset[str]:
    """Return the libraries that any manylinux tag allows."""
    return frozenset(name for policy in _policies(HOST) for name in policy.whitelist)


@cache
def loaded_by_python(sysroot: str, platform: str) -> frozenset[str]:
    """Return the symbols that a module finds without linking their library, such as libm's.

    Such an import has no version to raise the tag, so only those of the oldest glibc count.
    """
    oldest = {f"GLIBC_{each}" for each in policy_for("2.17", platform).symbol_versions["GLIBC"]}
    names: set[str] = set()
    for library in _PYTHONS_LIBRARIES:
        with Path(sysroot, "lib64", library).open("rb") as file:
            defined = versioned_definitions(ELFFile(file))
            names.update(name for name, version in defined if version in oldest)
    return frozenset(names)


class ManylinuxAudit:
    def __init__(self, wheel: Path, platform: str, provided: Iterable[str]) -> None:
        """Audit a wheel. `provided` has globs for the libraries that come from elsewhere."""
        try:
            self._result = analyze_wheel_abi(
                Libc.GLIBC,
                Architecture(platform),
                wheel.resolve(),
                frozenset(provided),
                disable_isa_ext_check=False,
                allow_graft=False,
                # The host's libraries must not count.
                args_ldpaths="",
            )
        except Exception as error:  # pyelftools lets many kinds through
            raise VerificationError(
                f"auditwheel cannot read the wheel's binaries ({error!r}). One may be damaged."
            ) from error

    @property
    def policy(self) -> Policy | None:
        """The policy of the oldest glibc that the wheel fits. Older ones compare as greater."""
        return self._result.overall_policy if self._result.overall_policy.priority else None

    @property
    def missing(self) -> set[str]:
        """The needed libraries that no policy allows."""
        references = self._result.external_refs.values()
        return set.intersection(*(set(each.libs) for each in references if each.policy.priority))

    def beyond(self, limit: Policy) -> set[str]:
        """Return the symbol versions that the wheel needs and `limit` does not allow."""
        needed = {each for versions in self._result.versioned_symbols.values() for each in versions}
        known = {f"{k}_{v}" for k, versions in limit.symbol_versions.items() for v in versions}
        return {v for v in needed - known if v.partition("_")[0] in limit.symbol_versions}
