"""llama-cpp-python's unchanged sdist, configured as its README says for AMD's and Intel's GPUs.

Its whole build is long, so Ninja is asked only for some kernels, and nothing is installed.
"""

import pytest

from support.recordings import NOT_REPLAYED
from support.sdks import archive

pytestmark = pytest.mark.slow

#: A config -> the arguments of CMake, and the object of a kernel.
BACKENDS = {
    "rocm7.2": ("-DGGML_HIP=on", "ggml-hip/CMakeFiles/ggml-hip.dir/__/ggml-cuda/{}.cu.o"),
    # It would otherwise require oneDNN.
    "xpu": (
        "-DGGML_SYCL=on -DCMAKE_C_COMPILER=icx -DCMAKE_CXX_COMPILER=icpx -DGGML_SYCL_DNN=off",
        "ggml-sycl/CMakeFiles/ggml-sycl.dir/{}.cpp.o",
    ),
}
KERNELS = ["norm", "rope", "softmax"]


@pytest.fixture(scope="module")
def llama(projects):
    return projects.existing(archive("llama-cpp-python", "llama-cpp-python"))


@pytest.mark.parametrize("config", BACKENDS)
def test_it_configures_and_compiles_kernels(llama, config):
    arguments, path = BACKENDS[config]
    targets = ";".join(f"vendor/llama.cpp/ggml/src/{path.format(name)}" for name in KERNELS)
    built = llama.build(
        llama.path,
        f"--config={config}",
        "--arch=gfx950",
        f"--env=CMAKE_ARGS={arguments}",
        f"--env=SKBUILD_BUILD_TARGETS={targets}",
        "--env=SKBUILD_INSTALL_COMPONENTS=none",
    )
    assert NOT_REPLAYED not in built.stderr
    assert built.json["compiles"] == len(KERNELS)
