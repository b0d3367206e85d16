import pytest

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
