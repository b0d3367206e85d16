"""Says how icpx is run, by our rules and in a project's own build."""

load("//toolchains:device.bzl", "GCC_MANGLING", "compiler_flags")

visibility("private")

def icpx_flags(paths, archs, _debug):
    return compiler_flags(
        program = "bin/icpx",
        # The SDK lacks Intel's own maths libraries. Host code then needs only libsycl, so gcc can link it.
        always = ["-no-intel-lib", GCC_MANGLING],
        arch = ["-fsycl-targets=" + ",".join([arch if arch == "spir64" else "intel_gpu_" + arch for arch in archs])],
        # icpx would make up a random one.
        object = ["-Xclang", "-fsycl-unique-prefix=uid{id}"],
        source = ["-include", paths["stamp.h"]],
    )
