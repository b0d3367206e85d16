import pytest

from gpuwheel.publish.entries import IndexEntry
from gpuwheel.publish.pages import listed_in
from gpuwheel.publish.variants import serves, variant_of


@pytest.mark.parametrize(
    ("label", "variant"),
    [
        ("", "any"),
        ("1a2b3c4.dirty", "any"),
        ("cu124", "cu124"),
        ("rocm6.1.1234567", "rocm6.1"),
        ("rocm6.2.torch2.5", "rocm6.2.torch2.5"),
        ("own.cu124.torch2.11.1a2b3c4.debug", "cu124.torch2.11.debug"),
        ("torch2.5.cu124", "cu124.torch2.5"),
        ("torch2.5cu124", "cu124.torch2.5"),
        ("cu12torch2.4cxx11abifalse", "cu12.torch2.4"),
        ("lab.a100.1a2b3c4", "lab.a100"),
        ("cpu.build20250101", "cpu"),
        ("cpu.torch2.6.torchbuild1a2b3c4d.debug", "cpu.torch2.6.torchbuild1a2b3c4d.debug"),
        ("torch2.5", "any.torch2.5"),
    ],
)
def test_a_label_names_its_sub_index(label, variant):
    assert variant_of(label, ["cu124", "lab", "lab.a100", "rocm6.1"]) == variant


def test_a_sub_index_lists_only_the_wheels_that_fit_it():
    variants = ["any", "cpu", "cu124", "cu124.debug", "cu124.torch2.5", "cu124.torch2.6"]
    assert [v for v in variants if serves(v, "cu124.torch2.5")] == [
        "any",
        "cu124",
        "cu124.torch2.5",
    ]
    assert [v for v in variants if serves(v, "cu124")] == ["any", "cu124"]


def test_the_sub_index_of_a_built_torch_offers_nothing_of_a_published_one():
    def entry(variant, release, pinned=""):
        name = f"{release}+{variant}-cp312-cp312-linux_x86_64.whl"
        return IndexEntry(variant, name, "", 0, "", "", pinned)

    variant = "cpu.torchbuild1a2b3c4d"
    built = [entry(variant, "torch-2.6.0"), entry(variant, "ops-1", "2.6")]
    published = [entry("cpu", "torch-2.7.0"), entry("cpu", "ops-2", "2.6")]
    plain = [entry("cpu", "plain-1")]
    assert listed_in(variant, built + published + plain) == built + plain
    assert listed_in("cpu", built + published + plain) == published + plain
