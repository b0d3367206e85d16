"""A vendor is one folder, and a library is one table entry."""

import pytest

from support.small_wheels import PRINT_ANSWER, add_wheel

# Its compiler is gcc, and its device code is a section that names the architectures.
TOY = {
    "sdks.toml": r"""
        [vendor]
        name = "toy"
        compiler = "toycc"

        [configs.toy1]
        version = "1.0"
        archs = ["toy10", "toy20"]
        default-archs = ["toy10"]

        [configs.toy1.sdk]
        pins = "gcc"
        only = ["libgomp"]
        keep = ["licences"]
        write."bin/toycc" = "#!/bin/sh\nexec \"$@\"\n"
    """,
    "stamp.h": r"""
        __asm__(".ident \"gpuwheel-sdk toy 1.0\"");
        __asm__(".pushsection .toy_code, \"aR\"; .ascii \"" TOY_ARCHS " \"; .popsection");
    """,
    "binaries.py": """
        from gpuwheel.actions.wheel.vendors import Vendor

        VENDOR = Vendor(
            readers={".toy_code": lambda data: [(each.decode(), each) for each in data.split()]},
            arch_families=("toy",),
            runtimes="toyrt",
            libraries="toyblas",
            functions="toy[A-Z]",
        )
    """,
    "BUILD": """
        load("//toolchains:device.bzl", "vendor_toolchains")
        load(":toolchain.bzl", "toy_toolchain")

        vendor_toolchains(name = "toy", rule = toy_toolchain)
    """,
    "toolchain.bzl": """
        load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
        load("//toolchains:compile_action.bzl", "declare_object")
        load("//toolchains:device.bzl", "TOOLCHAIN_ATTRS", "compiler_flags", "host_program")
        load("//toolchains:device.bzl", "run_device_compiler")
        load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")

        def _compile(accelerator, request):
            objects = [declare_object(request, src) for src in request.srcs]
            for src, output in zip(request.srcs, objects):
                args = request.actions.args().add_all(accelerator.host.flags)
                args.add_all(["-x", "c", "-c", src, "-o", output])
                action = {"memory": struct(plain = 256, torch = 256), "mnemonic": "ToyCompile"}
                run_device_compiler(accelerator, request, src, output, args, **action)
            return objects

        def _impl(ctx):
            host = ctx.attr._host[HostInfo]
            return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
                cc_info = CcInfo(),
                compile = _compile,
                editor = struct(language = "c", files = [], flags = []),
                flags = lambda paths, archs, _: compiler_flags(
                    program = "bin/toycc",
                    arguments = [host_program(host, "gcc"), "--sysroot=" + host.sysroot],
                    arch = ['-DTOY_ARCHS="{}"'.format(" ".join(archs))],
                    source = ["-include", paths["stamp.h"]],
                ),
                host = host,
                inputs = {"sdk": ctx.file.sdk, "stamp.h": ctx.file.stamp},
                languages = ["cuda"],
                sdks = [ctx.file.sdk],
            ))]

        toy_toolchain = rule(implementation = _impl, attrs = TOOLCHAIN_ATTRS)
    """,
}
LIBRARY = """
[vendor.libraries.rocrand]
links = ["rocrand"]
header = "rocrand/rocrand.h"
since."6.0".abi = 1
"""


@pytest.fixture(scope="module")
def checkout(projects):
    made = projects.checkout()
    made.write(TOY, "toolchains/toy")
    with (made.folder / "toolchains/rocm/sdks.toml").open("a") as table:
        table.write(LIBRARY)
    return made


def test_a_fourth_vendor_builds_and_is_audited(checkout, environment):
    library = 'gpu_library(name = "lib", cuda_srcs = ["answer.c"])\n'
    target = add_wheel(checkout, library)
    wheel = checkout.build(target, "--config=toy1", "--arch=toy20").wheel()
    assert (wheel.name.split("-")[1], wheel.entry["archs"]) == ("1.0+toy1", ["toy20"])
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"
    (verified,) = checkout.run("verify", "--json", wheel.path).json["wheels"]
    assert (verified["archs"], verified["faults"]) == (["toy20"], [])
    refused = checkout.build(add_wheel(checkout), "--config=toy1", expect=1).stderr
    assert "would be labelled toy1 with no device code" in refused


def test_a_library_in_the_table_has_a_label_and_links(checkout):
    library = 'gpu_library(name = "lib", srcs = ["answer.c"], deps = ["@gpuwheel//:rocrand"])\n'
    source = """
        int rocrand_get_version(int* version);
        const char* answer(void) { int number; return rocrand_get_version(&number) ? "no" : "yes"; }
    """
    target = add_wheel(checkout, library, files={"answer.c": source})
    wheel = checkout.build(target, "--config=rocm6.1").wheel()
    assert "[librocrand.so.1]" in wheel.readelf("--dynamic")
    unused = add_wheel(checkout, library.replace("srcs =", 'cuda_srcs = ["kernel.cu"], srcs ='))
    checkout.run("bazel", "build", "--nobuild", "--config=cu124", unused)
