import pytest
from packaging.version import Version

from gpuwheel.backend import versions
from gpuwheel.backend.options import Options


def options(folder, settings):
    (folder / "MODULE.bazel").touch()
    return Options.parse(folder, settings)


def test_repeated_archs_add_up_and_of_other_settings_the_last_wins(tmp_path):
    given = {"arch": ["8.0", "9.0"], "jobs": ["1", "2"], "mirrors.pypi": "file:///index"}
    environment = options(tmp_path, given).environment
    assert environment["PYTOOLS_ARCH"] == "8.0,9.0"
    assert environment["PYTOOLS_JOBS"] == "2"
    assert environment["PYTOOLS_MIRRORS_PYPI"] == "file:///index"


def test_an_empty_setting_overrides_the_projects(tmp_path):
    assert options(tmp_path, {"local-version": "", "jobs": "1"}).flags == ["--local-version="]


@pytest.mark.parametrize("template", ["{config}.{git}", "g{git}.{config}", "{config}-{git}"])
def test_a_label_for_an_sdists_wheel_follows_its_commit(tmp_path, template):
    asked = options(tmp_path, {"local-version": template})
    assert "--local-version={config}" in versions.flags_without_git(asked)
    version = versions.for_wheel(Version("2.0+corp.1a2b3c4"), Version("1.0+corp.cu124"), asked)
    assert str(version) == "2.0+corp.1a2b3c4.cu124"
