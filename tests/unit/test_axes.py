"""Configs, Pythons, torch releases and architectures, as people type them."""

import re

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import FetchError, UsageError
from gpuwheel.project.archs import archs_for
from gpuwheel.project.axes import Axes
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.settings.values import split_words
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)


def parse(environment=None, arch_is_default=False, **lists):
    words = {name: split_words(text) for name, text in ({"python": "3.11"} | lists).items()}
    return Axes.parse(
        Settings(**words, arch_is_default=arch_is_default), CATALOG, environment or {}
    )


def archs(config, *arguments, **options):
    words = parse(*arguments, config=config, **options).arch_words
    return " ".join(archs_for(CATALOG.configs[config], words, list(CATALOG.configs.values())))


def test_plain_spellings_are_accepted_and_repeats_dropped():
    axes = parse(
        config="CU124 cuda12.4 cu12.4 ROCm6.1 rocm-6.1 XPU",
        python="cp311 py311 311 python3.11 3.10 cp314t cp37m",
        torch="2.5 v2.5.0 2.14",
    )
    assert axes.configs == ("cu124", "rocm6.1", "xpu")
    assert [python.name for python in axes.pythons] == ["3.11", "3.10", "3.14t", "3.7"]
    assert axes.torches == ("2.5.0", "2.14.1")


@pytest.mark.parametrize(
    ("config", "typed", "expected"),
    [
        ("cu124", "8.0;9.0+PTX", "sm_80 sm_90 compute_90"),
        ("cu124", "9.0 8.0;", "sm_80 sm_90"),
        ("cu124", "sm_80,SM_90,80,", "sm_80 sm_90"),
        ("cu124", "Ampere", "sm_80 sm_86 compute_86"),
        ("cu124", "9.0a gfx90a pvc", "sm_90a"),
        ("cu124", "gfx90a", "sm_75 sm_80 sm_86 sm_90 compute_90"),
        ("cu128", "12.0 100 7.5", "sm_75 sm_100 sm_120"),
        ("rocm6.1", "gfx1100;gfx90a:xnack+;gfx90a:xnack-", "gfx90a:xnack- gfx90a:xnack+ gfx1100"),
        ("xpu", "PVC", "pvc spir64"),
        ("cpu", "9.0", ""),
    ],
)
def test_an_architecture_list_becomes_canonical_names(config, typed, expected):
    assert archs(config, arch=typed) == expected


def test_pytorchs_variables_come_between_the_project_and_the_flag():
    variables = {
        "TORCH_CUDA_ARCH_LIST": "8.6",
        "PYTORCH_ROCM_ARCH": "gfx942",
        "TORCH_XPU_ARCH_LIST": "pvc",
    }
    assert archs("cu124", variables, arch="9.0", arch_is_default=True) == "sm_86"
    assert archs("cu124", variables, arch="9.0") == "sm_90"
    assert archs("rocm6.1", variables, arch="9.0") == "gfx942"
    assert archs("xpu", variables) == "pvc spir64"


def test_a_mistake_in_the_variable_of_another_vendor_is_no_error():
    assert archs("rocm6.1", {"TORCH_CUDA_ARCH_LIST": "nonsense"}, arch="gfx942") == "gfx942"


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"config": "cu142"}, "Did you mean 'cu124'?\n  Available: cpu, cu118"),
        ({"python": "3.1"}, "quote it"),
        ({"python": "3.6"}, "unknown Python '3.6'"),
        ({"python": "3.41"}, "Did you mean '3.14'?"),
        ({"python": "3.11t"}, "unknown Python '3.11t'"),
        ({"torch": "latest"}, "unknown torch release"),
        ({"torch": "2.5.0+cu124"}, "give torch as 2.5.0"),
        ({"arch": "native"}, "must not depend on the GPU"),
        ({"config": "rocm6.1", "arch": "gfx09a"}, "Did you mean 'gfx90a'?"),
        ({"config": "cu130", "arch": "7.0"}, "Use one of cu118, cu121, cu124"),
        ({"config": "rocm6.1", "arch": "gfx90a gfx90a:xnack-"}, "cannot be in one wheel"),
        ({"config": "rocm6.1", "arch": "gfx1100:xnack-"}, "unknown architecture"),
    ],
)
def test_mistakes_are_refused(lists, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse(**lists)


@pytest.mark.parametrize(
    ("axis", "version"), [("python", "3.10.12"), ("python", "3.13t"), ("torch", "2.5.1")]
)
def test_what_is_not_locked_says_how_to_lock_it(axis, version):
    with pytest.raises(FetchError, match=f"pytools lock --{axis}={version}"):
        parse(**{axis: version})
