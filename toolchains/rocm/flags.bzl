"""Says how hipcc is run, by our rules and in a project's own build."""

load("//toolchains:device.bzl", "GCC_MANGLING", "compiler_flags")

visibility("private")

PERL = "bin/perl"

def perl_environment(sdk):
    # This Perl has been moved from where it was built, so it cannot find its own modules.
    return {"PERL5LIB": "{0}/lib/perl5/5.44/core_perl:{0}/lib/perl5/core_perl".format(sdk)}

def has_perl_hipcc(config):
    """Returns whether the SDK is one of ours with Perl's hipcc. Any other is in AMD's layout."""
    return config.toolchain.get("perl-hipcc", False) and not config.vendor_layout

def clang_of(config):
    return "bin/clang-17" if has_perl_hipcc(config) else "llvm/bin/clang"

def clang_paths(rocm):
    """Returns the flags by which clang finds ROCm. It would warn of them in a compile of plain C++."""
    flags = ["--rocm-path=" + rocm, "--hip-path=" + rocm, "--hip-device-lib-path={}/amdgcn/bitcode".format(rocm)]
    return ["--no-default-config", "--start-no-unused-arguments"] + flags + ["--end-no-unused-arguments"]

def hipcc_flags(config):
    """Chooses how to run the compiler.

    Args:
      config: from the catalog.

    Returns:
      The `flags` of its AcceleratorInfo.
    """
    major = int(config.version.partition(".")[0])

    def in_perl(paths, archs, _debug):
        sdk = paths["sdk"]
        return _flags(paths, archs, PERL, [sdk + "/bin/hipcc.pl", "--no-default-config", "--rocm-path=" + sdk], perl_environment(sdk) | {
            "DEVICE_LIB_PATH": sdk + "/amdgcn/bitcode",
            "HIP_CLANG_PATH": sdk + "/bin",
            "HIP_PATH": sdk,
            "HIP_PLATFORM": "amd",
            "PATH": sdk + "/bin",
            "ROCM_PATH": sdk,
        })

    # AMD's hipcc is a Perl script in some releases, and in others a program for a newer glibc.
    def as_clang(paths, archs, _debug):
        sdk = paths["sdk"]
        as_in_hipcc = ["-mllvm", "-amdgpu-early-inline-all=true", "-mllvm", "-amdgpu-function-calls=false"]
        arguments = ["--driver-mode=g++"] + clang_paths(sdk) + (as_in_hipcc if config.vendor_layout and major < 7 else [])

        # A newer clang would compress bundles in a format that is newer than ROCm 6.
        env = {"COMPRESSED_BUNDLE_FORMAT_VERSION": "2"} if major < 7 else {}
        always = [GCC_MANGLING] if major >= 6 else []
        return _flags(paths, archs, clang_of(config), arguments, env | {"PATH": sdk + "/llvm/bin"}, always)

    return in_perl if has_perl_hipcc(config) else as_clang

def _flags(paths, archs, program, arguments, env, always = []):
    return compiler_flags(
        program = program,
        arguments = arguments,
        env = env,
        always = always,
        arch = ["--offload-arch=" + arch for arch in archs],
        # clang would derive this id from the absolute path.
        object = ["-cuid={id}"],
        source = ["-include", paths["half_shuffles.h"], "-include", paths["stamp.h"]],
    )
