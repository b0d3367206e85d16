"""Wheels for glibc 2.17."""

import re

import pytest

from support.small_wheels import PRINT_ANSWER, WHEEL, add_wheel, package_of

TAG = "manylinux2014_x86_64.manylinux_2_17_x86_64.whl"

# expf is newer in glibc 2.27, and the rest is newer than the C++ library of manylinux2014.
NEWER = """
    #include <cmath>
    #include <filesystem>
    #include <sstream>
    volatile float zero = 0;
    extern "C" const char* answer() {
      std::ostringstream text;
      try { throw std::runtime_error(std::filesystem::path("a/b.c").stem()); }
      catch (const std::exception& error) { text << error.what() << ' ' << expf(zero) + 0.5; }
      return (new std::string(text.str()))->c_str();
    }
"""


PREBUILT = "#include <math.h>\nfloat answer(float x) { return expf(x); }"


@pytest.mark.slow
def test_the_tag_is_earned_on_request(project, environment):
    library = 'gpu_library(name = "lib", srcs = ["answer.cc"])\n'
    target = add_wheel(project, library, files={"answer.cc": NEWER})
    assert not project.build(target).wheel().name.endswith(TAG)
    wheel = project.build(target, "--manylinux=2014").wheel()
    assert wheel.name.endswith(TAG)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", wheel.readelf("--version-info")))) <= 17
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "b 1.5"


@pytest.mark.slow
def test_a_prebuilt_library_that_needs_more_fails_the_audit(project):
    wheel = project.build(add_wheel(project, files={"answer.c": PREBUILT})).wheel()
    target = add_wheel(project, wheel=WHEEL.replace('"]', '", "other.so"]'))
    with wheel.extension() as path:
        (project.folder / package_of(target) / "other.so").write_bytes(path.read_bytes())
    assert "it needs GLIBC_2.27" in project.build(target, "--manylinux=2014", expect=4).stderr


def test_a_config_whose_runtime_needs_more_is_skipped(project):
    flags = ["--manylinux=2014", "--config=cpu,xpu", "--dry-run"]
    (skipped,) = project.build(add_wheel(project), *flags).json["skipped"]
    assert (skipped["config"], "needs glibc 2.28" in skipped["reason"]) == ("xpu", True)


def test_it_is_skipped_beside_a_pure_wheel_that_keeps_the_config_in_the_request(project):
    wheel = WHEEL.replace('":native"', '"pure.py"')
    pure = add_wheel(project, "", "", wheel, {"pure.py": ""})
    built = project.build(pure, add_wheel(project), "--manylinux=2014", "--config=cpu,xpu")
    assert sorted(each.name for each in built.wheels) == [
        f"small-1.0+cpu-cp311-cp311-{TAG}",
        "small-1.0-py3-none-any.whl",
    ]
    assert [each["config"] for each in built.json["skipped"]] == ["xpu"]


@pytest.mark.slow
def test_one_command_builds_twelve_cells(projects, torch_environment):
    pythons, torches, configs = ["3.10", "3.11", "3.12"], ["2.4", "2.5"], ["cu121", "cu124"]
    axes = {"python": pythons, "torch": torches, "config": configs}
    flags = [f"--{name}={','.join(values)}" for name, values in axes.items()]
    built = projects.example("torch_op").build(*flags, "--manylinux=2014")
    assert sorted(wheel.name for wheel in built.wheels) == [
        f"torch_op-0.1.0+{config}.torch{torch}-{tag}-{tag}-{TAG}"
        for config in configs
        for torch in torches
        for tag in ("cp310", "cp311", "cp312")
    ]
    assert built.json["compiles"] == 2 * len(torches) * len(configs)
    for config in configs:
        wheel = built.wheel(config=config, python="3.11", torch="2.5.0")
        assert torch_environment.install_wheel(wheel).check("torch_op", "cpu") == "2.5.0+cu124"
