"""The flags and libraries of a project's own build."""

import pytest

from gpuwheel.actions.replay.flags import split_archs, without_native


@pytest.mark.parametrize(
    ("flags", "archs"),
    [
        (["-gencode", "arch=compute_80,code=sm_80"], ["sm_80"]),
        (["-gencode arch=compute_80,code=sm_86"], ["sm_86"]),
        (["--generate-code=arch=compute_90a,code=[sm_90a,compute_90a]"], ["sm_90a", "compute_90a"]),
        (["-arch=sm_75"], ["sm_75", "compute_75"]),
        (["-arch", "compute_75", "-code=sm_80,sm_86"], ["sm_80", "sm_86"]),
        (["--gpu-architecture=compute_80"], ["compute_80"]),
        (["--offload-arch=gfx90a:xnack-,gfx942"], ["gfx90a:xnack-", "gfx942"]),
        (["-arch=native"], []),
        (["-arch=all-major", "--offload-arch=native"], []),
    ],
)
def test_architectures_are_taken_out_of_the_flags(flags, archs):
    assert split_archs(["-O3", *flags, "-DARCH=1"]) == (archs, ["-O3", "-DARCH=1"])


def test_intels_devices_are_taken_out_with_their_target():
    flags = ["-fsycl-targets=spir64_gen", "-Xs", "-device pvc,bmg", "-Xs", "-device pvc -q"]
    assert split_archs(flags) == (["spir64_gen"], ["-Xs", " -q"])


def test_flags_for_this_host_are_replaced_even_inside_a_list():
    flags, warnings = without_native(["-Xcompiler=-fopenmp,-march=native", "-march=x86-64-v3"])
    assert flags == ["-Xcompiler=-fopenmp,-mtune=generic", "-march=x86-64-v3"]
    assert len(warnings) == 1
