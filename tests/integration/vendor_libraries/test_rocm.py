"""The headers and stand-ins of ROCm's libraries, under every locked ROCm config."""

import re
import textwrap

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.table import load_table
from gpuwheel.fetch.downloads import download_path
from support.sdks import ROOT, binutil, run, sdk
from support.small_wheels import KERNEL, add_user, vendor_libraries

pytestmark = pytest.mark.slow

CONFIGS = {
    name: each
    for name, each in load_table().configs.items()
    if each.vendor == "rocm" and not each.vendor_layout
}
CALLS = {
    "cublas": "hipblasCreate(0)",
    "cublaslt": "hipblasLtCreate(0)",
    "cufft": "hipfftCreate(0)",
    "curand": "hiprandGetVersion(0)",
    "cusolver": "hipsolverDnCreate(0)",
    "cusparse": "hipsparseXcoo2csr(0, 0, 0, 0, 0, {})",
    "miopen": "miopenCreate(0)",
    "nccl": "ncclGetVersion(0)",
    "nvrtc": "hiprtcVersion(0, 0)",
    "rocblas": "rocblas_create_handle(0)",
}
#: Headers for other platforms, for a plugin of RCCL, and those that only another header includes.
NOT_FOR_USERS = r"nvcc|hip_cpu|nccl_net|hiprand_(kernel_)?(hcc|rocm)|_impl|export_internals"
SONAMES = {
    "rocm5.7": "hipblas.1 hiprand.1 hiprtc.5 hipsolver.0 hipsparse.0",
    "rocm6.1": "hipblas.2 hiprand.1 hiprtc.6 hipsolver.0 hipsparse.1",
    "rocm6.4": "MIOpen.1 hipblas.2 hipfft.0 hiprand.1 hiprtc.6 hipsolver.0 hipsparse.1 rccl.1 "
    "rocblas.4",
    "rocm7.2": "MIOpen.1 hipblas.3 hipblaslt.1 hipfft.0 hiprand.1 hiprtc.7 hipsolver.1 "
    "hipsparse.4 rccl.1 rocblas.5",
}
TEMPLATES = """
    #include <hipcub/hipcub.hpp>
    #include <rocprim/rocprim.hpp>
    #include <thrust/device_vector.h>
    #include <thrust/reduce.h>
    float total(thrust::device_vector<float>& x) { return thrust::reduce(x.begin(), x.end()); }
    int sum(float* x, size_t size) { return hipcub::DeviceReduce::Sum(x, size, x, x, 1); }
"""


def add_hip(project, source, names):
    return add_user(project, source + KERNEL, names, language="hip")


@pytest.mark.parametrize("config", CONFIGS)
def test_every_librarys_headers_compile_and_a_call_links(project, config):
    names = [name for name in CONFIGS[config].libraries if name != "cuda_driver"]
    folder = sdk(CONFIGS[config].library_headers) / "include"
    headers = [CONFIGS[config].libraries[name]["header"] for name in names]
    others = [str(path.relative_to(folder)) for path in sorted(folder.glob("*/*.h*"))]
    others.sort(key=lambda name: "hipfftMp" in name)  # It wants hipfftXt.h before it.
    headers += [each for each in others if not re.search(f"{NOT_FOR_USERS}|^thrust/", each)]
    source = "".join(f"#include <{header}>\n" for header in headers)
    calls = "".join(f"(void){CALLS[name]};" for name in names)
    source += f'extern "C" const char* answer() {{ {calls} return 0; }}'
    target = add_hip(project, textwrap.dedent(TEMPLATES) + source, names)
    wheel = project.build(target, f"--config={config}", "--arch=gfx90a").wheel()
    found = sorted(name[3:].replace(".so", "") for name in vendor_libraries(wheel))
    assert found == SONAMES[config].split()


@pytest.mark.parametrize("config", ["rocm6.4", "rocm7.2"])
def test_the_sonames_are_those_of_debians_libraries(config):
    listed = set()
    for package in Catalog.load(ROOT).sdk(f"{config}-library-headers").packages:
        sdk(f"{config}-library-headers")
        listing = run("dpkg-deb", "--contents", download_path(package))
        listed |= {".".join(pair) for pair in re.findall(r"-> lib(\w+)\.so\.(\d+)$", listing, re.M)}
    assert {name for name in SONAMES[config].split() if "hiprtc" not in name} <= listed


def test_a_call_that_rocm61_declares_otherwise_is_refused(project):
    source = """
        #include <hipblas/hipblas.h>
        int f() { return hipblasStrmm(0, {}, {}, {}, {}, 0, 0, 0, 0, 0, 0, 0); }
    """
    target = add_hip(project, source, ["cublas"])
    refused = project.build(target, "--config=rocm6.1", "--arch=gfx90a", expect=1).stderr
    assert "it takes other arguments in ROCm 6.1" in refused


def declarations(config, library):
    """Return the parameter types of each usable function, and the value of each enumerator."""
    includes = [f"-I{sdk(name)}/include" for name in (CONFIGS[config].library_headers, config)]
    source = f"#include <{library}/{library}.h>"
    flags = ["-E", "-P", "-xc++", "-D__HIP_PLATFORM_AMD__", *includes, "-"]
    text = run(binutil("g++"), *flags, input=source)
    # These change no call. hipSOLVER 6 takes hipBLAS's enumerations, which have the same values.
    text = re.sub(r"\bconst\b|Const", "", text)
    text = re.sub(r"hipsolver(?=(FillMode|Operation|SideMode)_t)", "hipblas", text)
    functions = {
        name: [re.sub(r"\s", "", re.sub(r"\w+\s*(\[\])?\s*$", r"\1", p)) for p in own.split(",")]
        for before, name, own in re.findall(
            rf"([^;]*?)\b({library}[A-Z]\w*)\s*\(([^();]*)\)\s*;", text
        )
        if "unavailable" not in before
    }
    return functions | dict(re.findall(rf"\b({library.upper()}_\w+)[^,=;]*= *(\d+)", text))


@pytest.mark.parametrize("library", ["hipblas", "hiprand", "hipsolver", "hipsparse"])
def test_rocm61s_older_headers_agree_with_a_later_rocm6s(library):
    """A major release keeps its declarations, so 6.4's also hold for 6.1."""
    old, new = declarations("rocm6.1", library), declarations("rocm6.4", library)
    assert len(old.keys() & new.keys()) > 30
    assert {name for name, value in old.items() if new.get(name, value) != value} == set()
    assert {name for name in old.keys() - new.keys() if name.startswith(library)} == set()
