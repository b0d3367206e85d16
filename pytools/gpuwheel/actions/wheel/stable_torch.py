"""Check that binaries take from torch only what its stable ABI has had since some release.

That ABI is a set of C functions. All of torch's C++ may change from one release to the next.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.actions.wheel.binaries import Binary
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.words import listed

_STABLE_FUNCTION = re.compile(r"\b(?:aoti_)?torch_\w+")
_STABLE_HEADERS = ("torch/csrc/inductor/aoti_torch", "torch/csrc/stable")
# A mangled name that has one of torch's namespaces anywhere, and the names of its Python library.
_UNSTABLE = re.compile(r"_Z.*(?<!\d)(2at|3c10|4c10d|6caffe2|5torch)\d|(_Z\w*?\d)?THP[A-Z]")


def check_stable_torch(binaries: Sequence[Binary], oldest: str, headers: str) -> None:
    """Refuse any other import. `headers` is the include folder of the release `oldest`."""
    paths = [path for folder in _STABLE_HEADERS for path in Path(headers, folder).rglob("*.h")]
    stable = {name for path in paths for name in _STABLE_FUNCTION.findall(path.read_text("utf-8"))}
    own = {name for binary in binaries for name in binary.symbols.defined}
    for binary in binaries:
        imported = sorted(binary.symbols.imported - own)
        if unstable := list(filter(_UNSTABLE.match, imported)):
            raise VerificationError(
                f"{binary.name} does not keep to torch's stable ABI: it uses {listed(unstable)}.\n"
                "  Include only torch/csrc/stable and torch/headeronly, or remove `stable_torch`."
            )
        if newer := [
            name for name in filter(_STABLE_FUNCTION.match, imported) if name not in stable
        ]:
            raise VerificationError(
                f"{binary.name} uses {listed(newer)}, which torch {oldest} lacks.\n"
                "  Do without that, or raise the wheel's `stable_torch`."
            )
