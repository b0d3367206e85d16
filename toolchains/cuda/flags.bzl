"""Says how nvcc is run, by our rules and in a project's own build."""

load("//toolchains:device.bzl", "compiler_flags")

visibility("private")

TARGET = "targets/x86_64-linux"

def nvcc_flags(paths, archs, debug):
    return compiler_flags(
        program = "bin/nvcc",
        env = {
            # nvcc names temporary files after its process id, which is the same in each of Bazel's
            # sandboxes. In the /tmp that they share, it would remove another action's files.
            "GPUWHEEL_TMPDIR": "/proc/self/cwd",
            # cicc would take the host's libstdc++.
            "LD_LIBRARY_PATH": paths["sdk"] + "/lib",
        },
        always = ["-Wno-deprecated-gpu-targets"],
        arch = ["-gencode=arch={},code={}".format(arch.replace("sm_", "compute_"), arch) for arch in archs],
        debug = ["--device-debug"] if debug else [],
        # These keep the process id out of the object.
        object = ["--objdir-as-tempdir", "-DGPUWHEEL_OBJECT_ID=gpuwheel_object_{id}"],
        source = ["-include", paths["stamp.h"]],
    )
