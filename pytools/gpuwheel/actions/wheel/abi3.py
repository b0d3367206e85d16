"""Check with abi3audit that an extension keeps to the stable ABI."""

import tempfile
from pathlib import Path

# abi3audit has only a command, which passes over files that are not named *.abi3.so. The lock
# pins the release that these modules belong to.
from abi3audit._audit import audit
from abi3audit._extract import SharedObjectExtractor, SharedObjectSpec
from abi3info.models import PyVersion
from elftools.elf.elffile import ELFFile

from gpuwheel.actions.wheel.linking import needed_libraries
from gpuwheel.common.errors import VerificationError


def check_abi3(name: str, elf: ELFFile, oldest: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "extension.so")
        elf.stream.seek(0)
        path.write_bytes(elf.stream.read())
        (library,) = SharedObjectExtractor(SharedObjectSpec(path))
        result = audit(library, PyVersion.parse_dotted(oldest))
    faults = [symbol.name for symbol in result.non_abi3_symbols]
    faults += [f"{item.symbol.name} (added in {item.added})" for item in result.future_abi3_objects]
    # It is built for one Python.
    faults += [needed for needed in needed_libraries(elf) if needed == "libtorch_python.so"]
    if faults:
        raise VerificationError(
            f"{name} does not keep to the stable ABI of Python {oldest}: it uses "
            f"{', '.join(sorted(faults))}.\n  Do without that, or raise or remove its `abi3`."
        )
