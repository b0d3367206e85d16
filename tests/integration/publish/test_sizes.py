"""Where a wheel's size goes, and what would bring it under PyPI's limit."""

import random
import re

import pytest

from gpuwheel.publish.sizes import Sizes, ways_under
from support.made_wheels import make_wheel
from support.project import Project
from support.small_wheels import KERNEL_LIBRARY, add_wheel

MB = 10**6


def test_verify_tells_which_architecture_and_file_take_the_room(project):
    numbers = ",".join(map(str, random.Random(0).randbytes(100_000)))
    kernel = f"""
        #if __CUDA_ARCH__ != 800
        __device__ unsigned char table[] = {{{numbers}}};
        __global__ void kernel(int* x) {{ *x = table[*x]; }}
        #else
        __device__ unsigned char table[100000];
        __global__ void kernel(int* x) {{}}
        #endif
    """
    target = add_wheel(project, KERNEL_LIBRARY, files={"kernel.cu": kernel})
    wheel = project.build(target, "--config=cu124", "--arch=8.0,9.0").wheel()
    sizes = project.run("verify", "--json", wheel.path).json["wheels"][0]["sizes"]
    assert sizes["total"] == len(wheel.bytes)
    assert next(iter(sizes["files"])) == wheel.payload[0]
    assert 100_000 < sizes["archs"]["sm_90"] < 105_000
    assert 0 < sizes["archs"]["sm_80"] < 2000
    assert sizes["debug_information"] == 0
    assert re.search(r"B +[89]\d%  device code for sm_90", project.run("verify", wheel.path).stdout)


@pytest.mark.parametrize(
    ("debug_information", "limit", "expected"),
    [
        (0, 100, ["Without sm_90 in --arch, it would have about 80.0 MB."]),
        (0, 60, ["Without sm_90, sm_80 in --arch, it would have about 40.0 MB."]),
        (
            35,
            100,
            ["Build it with --debug-symbols, which takes about 35.0 MB out.", "Without sm_90"],
        ),
        (0, 30, ["No choice of architectures is enough. Its largest files are a.so (129.0 MB)."]),
    ],
)
def test_the_advice_names_the_least_that_is_enough(debug_information, limit, expected):
    archs = {"sm_90": 50 * MB, "sm_80": 40 * MB, "sm_75": 30 * MB}
    sizes = Sizes(130 * MB, {"a.so": 129 * MB}, archs, debug_information * MB)
    ways = ways_under(sizes, limit * MB)
    assert [way[: len(start)] for way, start in zip(ways, expected, strict=True)] == expected


def test_publish_gives_it_before_any_upload(tmp_path):
    wheel = make_wheel(tmp_path, "a", "1", files={"weights.bin": bytes(110 * MB)})
    refused = Project(tmp_path).run("publish", wheel, expect=2).stderr
    assert "is over PyPI's limit of 100 MB. Nothing was uploaded" in refused
    assert "Its largest files are weights.bin (110.0 MB)" in refused
