"""Which cells the shipped catalog allows."""

import pytest

from gpuwheel.catalog import cells
from gpuwheel.catalog.catalog import Catalog
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)


def choose(config, python, release=cells.DEFAULT_TORCH):
    return cells.choose_torch(CATALOG, CATALOG.configs[config], CATALOG.pythons[python], release)


@pytest.mark.parametrize(
    ("config", "python", "build"),
    [
        ("cpu", "3.12", "2.14.1"),
        ("cpu", "3.8", "2.4.0"),
        ("cu124", "3.12", "2.7.0"),
        ("cu130", "3.12", "2.14.1"),
        ("rocm6.1", "3.12", "2.5.0"),
        ("cu130", "3.8", None),
        ("xpu", "3.12", None),
    ],
)
def test_the_default_torch_is_the_newest_that_fits(config, python, build):
    choice = choose(config, python)
    assert (choice.build, bool(choice.conflict)) == (build, build is None)


@pytest.mark.parametrize(
    ("config", "python", "release", "conflict"),
    [
        ("rocm6.1", "3.12", "2.11.0", None),
        ("cpu", "3.8", "2.5.0", "torch 2.5.0 has no wheel for Python 3.8"),
        ("xpu", "3.11", "2.5.0", "the locked torch 2.5.0 is not a sycl build"),
        ("rocm5.6", "3.11", "2.1.0", "torch 2.1.0+rocm5.6 is not locked"),
        (
            *("cu130", "3.11", "2.5.0"),
            "torch 2.5.0 is built for CUDA 12.4, a major version unlike cu130's",
        ),
    ],
)
def test_a_requested_torch_fits_or_has_a_reason(config, python, release, conflict):
    assert choose(config, python, release).conflict == conflict


def test_only_a_runtime_that_needs_a_newer_glibc_rules_out_manylinux2014():
    configs = CATALOG.configs.items()
    assert [name for name, each in configs if "2014" in cells.manylinux_conflicts(each)] == ["xpu"]


def test_a_chip_names_a_feature_always_or_never():
    conflicts = cells.arch_conflicts(CATALOG.configs["rocm6.1"])
    assert conflicts["gfx900:xnack-"] == ["gfx900"]
    assert cells.arch_conflicts(CATALOG.configs["cu124"]) == {}
