"""Which cells the shipped catalog allows."""

import json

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
        ("cu118", "3.12", "2.7.0"),
        ("cu121", "3.12", "2.5.0"),
        ("cu124", "3.12", "2.6.0"),
        ("cu126", "3.12", "2.14.1"),
        ("cu128", "3.12", "2.11.0"),
        ("cu129", "3.12", "2.13.0"),
        ("cu130", "3.12", "2.14.1"),
        ("rocm5.7", "3.11", "2.3.0"),
        ("rocm6.1", "3.12", "2.5.0"),
        ("rocm6.4", "3.12", "2.9.0"),
        ("rocm7.2", "3.12", "2.14.1"),
        ("xpu", "3.12", "2.12.0"),
        # No shipped pair has these Pythons.
        ("cu128", "3.8", "2.4.0"),
        ("rocm6.1", "3.14", None),
        ("cu130", "3.8", None),
        ("xpu", "3.9", None),
    ],
)
def test_the_default_torch_is_the_newest_that_was_shipped(config, python, build):
    choice = choose(config, python)
    assert (choice.build, bool(choice.conflict)) == (build, build is None)


@pytest.mark.parametrize(
    ("config", "python", "release", "conflict"),
    [
        ("rocm6.1", "3.12", "2.11.0", None),
        ("cpu", "3.8", "2.5.0", "torch 2.5.0 has no wheel for Python 3.8"),
        ("xpu", "3.11", "2.5.0", "gpuwheel knows of no torch 2.5.0 for xpu"),
        ("cu128", "3.12", "2.11.0", None),
        ("cu124", "3.12", "2.7.0", None),
        (
            *("xpu", "3.12", "2.14.1"),
            "torch 2.14.1 for xpu requires intel-sycl-rt 2026, and icpx 2025.3 makes code for "
            "intel-sycl-rt<2026,>=2025.3.2",
        ),
        ("rocm5.6", "3.11", "2.1.0", "torch 2.1.0+rocm5.6 is not locked"),
        (
            *("cu130", "3.11", "2.5.0"),
            "torch 2.5.0 is built for CUDA 12.4, a major version unlike cu130's",
        ),
    ],
)
def test_a_requested_torch_fits_or_has_a_reason(config, python, release, conflict):
    assert choose(config, python, release).conflict == conflict


def test_every_shipped_pair_fits_but_for_another_abi_or_sycl_runtime():
    refused = {
        (build, config.name): conflict
        for build in CATALOG.torches
        for config in CATALOG.configs.values()
        if not config.torch_index and cells.is_shipped(CATALOG, config, build)
        if (conflict := cells.torch_conflict(CATALOG, config, build))
    }
    assert {pair for pair in refused if pair[1] != "xpu"} == {
        ("2.6.0", "cu126"),
        ("2.6.0", "rocm6.1"),
    }
    assert 'torch-index = "https://download.pytorch.org/whl/cu126"' in refused["2.6.0", "cu126"]
    on_xpu = [b for b in CATALOG.torches if not choose("xpu", "3.11", b).conflict]
    assert on_xpu == ["2.11.0", "2.12.0"]


def test_the_shipped_table_agrees_with_pypis_builds():
    for build, facts in CATALOG.torches.items():
        shipped = CATALOG.shipped.find(build, "cu" + facts.cuda.replace(".", ""))
        assert shipped.cxx11_abi == facts.cxx11_abi


def test_defines_are_those_of_the_release_and_an_older_lock_gets_its_minors(tmp_path):
    def on_rocm(catalog, build):
        config, facts = catalog.configs["rocm6.1"], catalog.torches[build]
        return facts.defines_in(config.torch_defines), facts.defines_in(config.torch_device_defines)

    assert on_rocm(CATALOG, "2.1.0")[0] == ["__HIP_PLATFORM_HCC__=1", "USE_ROCM=1"]
    assert "HIP_ENABLE_WARP_SYNC_BUILTINS=1" in on_rocm(CATALOG, "2.11.0")[1]
    entry = json.loads(CATALOG.project_lock.read_bytes())["sdks"]["torch-2.5.0"]
    del entry["torch"]["defines"]
    lock = {"format": 1, "sdks": {"torch-2.5.0": entry, "torch-2.5.1": entry}}
    (tmp_path / "pytools.lock").write_text(json.dumps(lock))
    for build in ("2.5.0", "2.5.1"):
        assert on_rocm(Catalog.load(tmp_path), build) == on_rocm(CATALOG, "2.5.0")


def test_only_a_runtime_that_needs_a_newer_glibc_rules_out_manylinux2014():
    configs = CATALOG.configs.items()
    assert [name for name, each in configs if "2014" in cells.manylinux_conflicts(each)] == ["xpu"]


def test_a_chip_names_a_feature_always_or_never():
    conflicts = cells.arch_conflicts(CATALOG.configs["rocm6.1"])
    assert conflicts["gfx900:xnack-"] == ["gfx900"]
    assert cells.arch_conflicts(CATALOG.configs["cu124"]) == {}
