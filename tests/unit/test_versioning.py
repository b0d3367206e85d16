import pytest
from packaging.version import Version

from gpuwheel.actions.wheel.versioning import Versioning

OWN = Version("1.0")


@pytest.mark.parametrize(
    ("template", "config", "torch", "expected"),
    [
        ("{config}", "rocm6.1", None, "1.0+rocm6.1"),
        ("{config}", None, None, "1.0"),
        ("{config}.torch{torch}", "cu124", "2.5.1", "1.0+cu124.torch2.5"),
        ("{config}.torch{torch}", "rocm5.6", "2.1.0+rocm5.6", "1.0+rocm5.6.torch2.1"),
        ("{config}.torch-{torch}", "cu124", None, "1.0+cu124"),
        ("{config}-torch{torch}", "cu124", None, "1.0+cu124"),
        ("mine.{git}", None, None, "1.0+mine.1a2b3c4"),
    ],
)
def test_a_part_of_the_label_is_left_out_if_its_value_is_missing(template, config, torch, expected):
    assert str(Versioning(template, commit="1a2b3c4").version(OWN, config, torch)) == expected


@pytest.mark.parametrize(
    ("tags", "dirty", "expected"),
    [
        (["vendored", "2.0"], False, "1.0+cpu.1a2b3c4"),
        (["v2.9", "v2.10", "v2.10rc1"], False, "2.10+cpu"),
        (["v2.0"], True, "2.0+cpu.1a2b3c4.dirty"),
    ],
)
def test_the_highest_tag_replaces_the_version_and_a_clean_commit(tags, dirty, expected):
    versioning = Versioning("{config}.{git}", "v{version}", "1a2b3c4", dirty, tags)
    assert str(versioning.version(OWN, "cpu")) == expected


def test_only_a_wheel_with_a_config_is_marked_as_a_debug_build():
    assert str(Versioning("").version(OWN, "cpu", debug=True)) == "1.0+debug"
    assert Versioning("").version(OWN, debug=True) == OWN
