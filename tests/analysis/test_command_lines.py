"""The compilers' command lines, as Bazel's analysis gives them. Nothing is compiled."""

import pytest

from support.small_wheels import KERNEL_LIBRARY, add_wheel

#: Config -> an architecture, the action, its flag for that, and a flag that makes it reproducible.
VENDORS = {
    "cu124": ("9.0", "CudaCompile", "-gencode=arch=compute_90,code=sm_90", "--objdir-as-tempdir"),
    "rocm6.1": ("gfx90a", "HipCompile", "--offload-arch=gfx90a", "-cuid="),
    "xpu": ("spir64", "SyclCompile", "-fsycl-targets=spir64", "-fsycl-unique-prefix=uid"),
}


@pytest.fixture(scope="module")
def commands(project):
    """Gives a function from Bazel's flags to each kind of compile's arguments."""
    target = add_wheel(
        project, KERNEL_LIBRARY.replace("srcs = [", 'cuda_copts = ["-O3"], srcs = [', 1)
    )

    def ask(*flags):
        archs = ",".join(arch for arch, *_ in VENDORS.values())
        matrix = [f"--@gpuwheel//:config={','.join(VENDORS)}", f"--@gpuwheel//:arch={archs}"]
        query = [f'mnemonic(".*Compile.*", deps({target}))', "--output=jsonproto"]
        actions = project.run("bazel", "aquery", *query, *matrix, *flags).json["actions"]
        return {each["mnemonic"].removesuffix("OrReuse"): each["arguments"] for each in actions}

    return ask


def test_each_vendor_gets_its_own_architecture_and_reproducible_names(commands):
    found = commands()
    arch_flags = {flag for _, _, flag, _ in VENDORS.values()}
    for _, action, arch_flag, reproducible in VENDORS.values():
        assert arch_flags & set(found[action]) == {arch_flag}
        assert any(word.startswith(reproducible) for word in found[action])
        assert not [word for word in found[action] if "{id}" in word]
        assert "-DNDEBUG" in found[action]
    assert "-fp-model=precise" in found["SyclCompile"]
    assert "-O3" in found["CudaCompile"]


def test_a_debug_build_is_not_optimised_even_by_copts(commands):
    found = commands("--compilation_mode=dbg")
    for _, action, _, _ in VENDORS.values():
        assert {"-O0", "-g"} <= set(found[action])
        assert not {"-O2", "-O3", "-DNDEBUG"} & set(found[action])
    assert "--device-debug" in found["CudaCompile"]
