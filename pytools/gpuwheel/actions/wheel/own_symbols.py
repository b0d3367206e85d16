"""Find the symbols that a ROCm torch wheel leaves undefined, and that can only be its own.

Such a wheel may have been linked against stand-ins, and never loaded. With no torch at hand, the
symbols of torch and ROCm are known by their names.
"""

import ctypes
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from gpuwheel.actions.wheel.binaries import TORCH_LIBRARIES, Binary, matches
from gpuwheel.common.words import listed

#: The libraries whose symbols carry a version, or are matched below.
_KNOWN_LIBRARIES = [
    *TORCH_LIBRARIES,
    *("libamd*", "libhip*", "libhsa*", "libMIOpen*", "librccl*", "libroc*"),
    *(f"lib{name}.so*" for name in ("c", "dl", "m", "pthread", "rt", "util")),
    *("libgcc_s.so*", "libgomp*", "libomp*", "libstdc++.so*", "ld-linux*"),
]
_FOREIGN_NAME = re.compile(
    r"""
    # torch, and the libraries in it.
    (at|c10d?|caffe2|torch|pybind11|fbgemm|fmt|gloo|google|libkineto|onnx_torch|sdp|tensorpipe)$
    | aoti_ | at_cuda_detail$ | torch_ | _?pytorch_ | TH[A-Z] | FLAGS_ | Packed\w+Weight
    | (python_error|ParameterClass|getPyInterpreter|ideep|ska)$
    | cpuinfo_ | pthreadpool_ | dnnl | Sleef_ | xnn_
    # Its MKL.
    | (?i:mkl) | cblas_ | Dfti | vm?[sd][A-Z] | v[ms]l | i?[sdcz][a-z\d]{2,5}_$
    # ROCm.
    | hip(?!_) | hip_impl$ | roc(?!m_) | amd | hsa_ | miopen | [nr]ccl | rsmi_
    # OpenMP, and the compilers' runtimes. A device stub launches a kernel of the project's.
    | GOMP_ | omp_ | kmp_ | _(?!_device_stub_)[_A-Z]
    """,
    re.VERBOSE,
)
# Past the marks of a vtable, a type's information and a const method, to the first name's length.
_MANGLED_START = re.compile(r"_Z(?:T[HISTVW])?(?:N[KORV]*)?(\d+)")


def undefined_symbol_faults(binaries: Sequence[Binary]) -> Iterator[str]:
    """Yield a fault for each binary that leaves the project's own symbols undefined.

    Nothing is reported where an unknown library is needed, since that might define any name.
    """
    users = [b for b in binaries if any(matches(name, TORCH_LIBRARIES) for name in b.needed)]
    held = {name for b in binaries for name in (b.soname, PurePosixPath(b.name).name)}
    needed = {name for binary in binaries for name in binary.needed}
    if not users or not all(matches(name, _KNOWN_LIBRARIES) for name in needed - held):
        return
    for binary in binaries:
        if binary in users or binary.is_module:
            own = filter(_is_own, undefined_in_wheel(binary, binaries))
            if missing := list(own):
                yield nothing_defines(binary, missing)


def undefined_in_wheel(binary: Binary, binaries: Sequence[Binary]) -> list[str]:
    """Return the binary's unversioned symbols that neither Python nor the wheel defines."""
    return [
        symbol
        for symbol in binary.symbols.unversioned
        if not any(symbol in other.symbols.defined for other in binaries)
    ]


def nothing_defines(binary: Binary, missing: list[str]) -> str:
    return f"{binary.name} could not be imported: nothing defines {listed(missing, most=5)}"


def _is_own(symbol: str) -> bool:
    """Return whether a symbol can only be the project's own.

    A C++ symbol is judged by its outermost namespace, or else by its plain name.
    """
    # Python has loaded libm and its kin, so a module need not link them.
    if hasattr(ctypes.CDLL(None), symbol):
        return False
    if start := _MANGLED_START.match(symbol):
        symbol = symbol[start.end() :][: int(start[1])]
    return not _FOREIGN_NAME.match(symbol)
