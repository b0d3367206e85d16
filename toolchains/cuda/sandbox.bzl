"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

load(":flags.bzl", "TARGET")

visibility("private")

_HOME = "{root}/toolkit"

# NVIDIA's name for the SDK of Arm servers.
_SBSA = "sbsa-linux"

def _torch_spelling(archs):
    numbers = depset([arch.partition("_")[2] for arch in archs]).to_list()
    return ";".join([
        "{}.{}{}".format(number.rstrip("af")[:-1], number[len(number.rstrip("af")) - 1:], "+PTX" if "compute_" + number in archs else "")
        for number in numbers
    ])

def _variables(archs):
    return {name: _HOME for name in ["CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"]} | {
        "CUDAARCHS": ";".join([arch.partition("_")[2] + ("-real" if arch.startswith("sm_") else "-virtual") for arch in archs]),
        "CUDACXX": _HOME + "/bin/nvcc",
        "FORCE_CUDA": "1",
        "TORCH_CUDA_ARCH_LIST": _torch_spelling(archs),
    }

def _compilers(is_cross):
    # nvcc looks for headers and libraries from where it is started, and takes the host's flags from
    # the gcc on PATH.
    return {"nvcc": {"command": [_HOME + "/libexec/nvcc"] + (["--target-directory", _SBSA] if is_cross else []), "symbol_flags": []}}

def cuda_sandbox(is_cross):
    """Describes the SDK. For aarch64 it has that platform's libraries, and none of x86-64.

    Args:
      is_cross: whether it is for aarch64.

    Returns:
      The `sandbox` of an AcceleratorInfo.
    """
    target, targets = "toolkit/" + TARGET, [["toolkit/targets", "sdk/targets"]]
    if is_cross:
        target = "toolkit/targets/" + _SBSA
        targets = [[target + "/" + part, "sdk/{}/{}".format(TARGET, part)] for part in ["bin", "include", "nvvm"]]
        targets += [[target + "/lib", "runtime/lib"], [target + "/lib/cmake", "sdk/" + TARGET + "/lib/cmake"]]
    return struct(
        compilers = lambda *_: _compilers(is_cross),
        folders = {"include": target + "/include", "lib": target + "/lib"},
        layout = [["toolkit/" + part, "sdk/" + part] for part in ["bin", "nvvm"]] + targets + [
            # The first makes libexec a real folder. Were it a link, nvcc's `libexec/..` would be
            # the SDK, which lacks the fetched libraries.
            ["toolkit/libexec/nvcc", "sdk/bin/nvcc"],
            ["toolkit/libexec", "sdk/bin"],
        ],
        links = {
            "toolkit/include": target + "/include",
            "toolkit/lib": target + "/lib",
            "toolkit/lib64": target + "/lib",
        },
        more_inputs = {},
        programs = lambda _archs: {},
        variables = _variables,
    )
