"""Says how hipcc is run, by our rules and in a project's own build."""

load("//toolchains:device.bzl", "compiler_flags")

visibility("private")

PERL = "bin/perl"

def perl_environment(sdk):
    # This Perl has been moved from where it was built, so it cannot find its own modules.
    return {"PERL5LIB": "{0}/lib/perl5/5.44/core_perl:{0}/lib/perl5/core_perl".format(sdk)}

def hipcc_flags(paths, archs, _debug):
    sdk = paths["sdk"]
    return _flags(paths, archs, PERL, [sdk + "/bin/hipcc.pl"], perl_environment(sdk) | {
        "DEVICE_LIB_PATH": sdk + "/amdgcn/bitcode",
        "HIP_CLANG_PATH": sdk + "/bin",
        "HIP_PATH": sdk,
        "HIP_PLATFORM": "amd",
        "PATH": sdk + "/bin",
        "ROCM_PATH": sdk,
    })

# For AMD's own layout, whose hipcc is a Perl script in some releases and a program in others.
def amds_clang_flags(paths, archs, _debug):
    sdk = paths["sdk"]
    arguments = ["--driver-mode=g++", "--hip-path=" + sdk, "--hip-device-lib-path={}/amdgcn/bitcode".format(sdk)]
    as_in_hipcc = ["-mllvm", "-amdgpu-early-inline-all=true", "-mllvm", "-amdgpu-function-calls=false"]
    return _flags(paths, archs, "llvm/bin/clang", arguments + as_in_hipcc, {"PATH": sdk + "/llvm/bin"})

def _flags(paths, archs, program, arguments, env):
    return compiler_flags(
        program = program,
        arguments = arguments + ["--no-default-config", "--rocm-path=" + paths["sdk"]],
        env = env,
        arch = ["--offload-arch=" + arch for arch in archs],
        # clang would derive this id from the absolute path.
        object = ["-cuid={id}"],
        source = ["-include", paths["half_shuffles.h"], "-include", paths["stamp.h"]],
    )
