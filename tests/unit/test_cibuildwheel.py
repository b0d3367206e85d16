"""The conversion of a [tool.cibuildwheel] table."""

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_toml
from gpuwheel.project.init.cibuildwheel import convert
from gpuwheel.project.init.files import toml_lines
from gpuwheel.project.settings.model import Settings
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)
ONE_BUILD = 'build = "cp312-manylinux*"\n'


@pytest.fixture
def converted(tmp_path):
    def convert_table(text, before="", **given):
        (tmp_path / "pyproject.toml").write_text(f"{before}\n[tool.cibuildwheel]\n{text}")
        conversion = convert(tmp_path, Settings(**given), CATALOG)
        written = tmp_path / "written.toml"
        written.write_text("\n".join(["[tool.pytools]", *toml_lines(conversion.settings)]))
        assert read_toml(written)["tool"]["pytools"] == conversion.settings
        return conversion

    return convert_table


@pytest.mark.parametrize(
    ("text", "pythons"),
    [
        ("", "3.10 3.11 3.12 3.13 3.14 3.14t"),
        ('build = "cp310-* cp312-*"', "3.10 3.12"),
        ('build = ["cp3{10..13}-*"]\nskip = "cp311* pp*"', "3.10 3.12 3.13"),
        ('skip = ["cp31?t-*", "cp31[01]-*"]', "3.12 3.13 3.14"),
        ('build = "cp312-*"\nlinux.build = "cp313-*"\nmacos.build = "cp311-*"', "3.13"),
    ],
)
def test_the_pythons_are_those_selected_that_the_project_allows(converted, text, pythons):
    settings = converted(text, '[project]\nrequires-python = ">=3.10"').settings
    assert settings["python"] == pythons.split()


def test_a_skip_or_an_override_for_some_builds_gives_rows(converted):
    settings = converted("""
        build = "cp3{11,12}-manylinux*"
        skip = "cp311-*_aarch64"
        archs = "x86_64 aarch64"
        environment = 'FAST=1 FLAGS="-a -b" TORCH_CUDA_ARCH_LIST="8.0;9.0"'
        [[tool.cibuildwheel.overrides]]
        select = "*_aarch64"
        inherit.environment = "append"
        environment = { TORCH_CUDA_ARCH_LIST = "9.0 10.0" }
    """).settings
    assert settings == {
        "env": {"FAST": "1", "FLAGS": "-a -b"},
        "matrix": [
            {"python": ["3.11", "3.12"], "platform": ["x86_64"], "arch": ["8.0", "9.0"]},
            {"python": ["3.12"], "platform": ["aarch64"], "arch": ["9.0", "10.0"]},
        ],
    }


def test_a_platform_that_only_build_names_is_kept(converted):
    settings = converted('build = "cp312-manylinux_x86_64 cp312-manylinux_aarch64"').settings
    assert settings["platform"] == ["x86_64", "aarch64"]


def test_the_options_of_init_win_over_the_table(converted):
    table = """
        archs = "x86_64 aarch64"
        skip = "cp311-*aarch64"
        environment = '''
            A=1 \\
            B=2 TORCH_CUDA_ARCH_LIST=8.0'''
    """
    given = {"python": ("3.13",), "platform": ("aarch64",), "arch": ("9.0",), "env": {"B": "3"}}
    settings = converted(table, **given).settings
    assert settings == {"python": ["3.13"], "platform": ["aarch64"], "env": {"A": "1"}}


def test_the_settings_of_the_tests_carry_over(converted):
    lists = """
        [project.optional-dependencies]
        test = ["numpy>=2"]
        [dependency-groups]
        base = ["scipy"]
        dev = ["hypothesis", { include-group = "base" }]
    """
    conversion = converted(
        f"""{ONE_BUILD}
        test-command = ["pytest {{package}}/tests", "echo done"]
        test-requires = "pytest"
        test-extras = ["test"]
        test-groups = ["dev"]
        test-sources = ["tests", "data"]
        manylinux-x86_64-image = "manylinux2014"
        """,
        lists,
    )
    assert conversion.left == []
    assert conversion.settings == {
        "python": ["3.12"],
        "platform": ["x86_64"],
        "manylinux": "2014",
        "test-command": "pytest {project}/tests && echo done",
        "test-requires": ["pytest", "numpy>=2", "hypothesis", "scipy"],
        "test-sources": ["tests", "data"],
    }


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('build = "cp312-*"', "the musllinux wheels"),
        ('build = "cp312-manylinux* pp310-*"', "pp310-* of `build`"),
        (ONE_BUILD + 'archs = ["x86_64", "s390x"]', "s390x of `archs`"),
        (ONE_BUILD + 'before-all = "yum install cuda"', "`before-all`: libraries and programs"),
        (ONE_BUILD + 'test-skip = "*"', "`test-skip`"),
        (ONE_BUILD + 'test-requires = "{project}/helpers"', "{project}/helpers of `test-requires`"),
        (ONE_BUILD + 'environment.A = "1\\n2"', "A of `environment`: it must be one line"),
        (ONE_BUILD + 'environment.TORCH_CUDA_ARCH_LIST = "All"', "TORCH_CUDA_ARCH_LIST of"),
        (ONE_BUILD + 'environment = "A=$(nproc --all)"', "A of `environment`: a shell"),
        (ONE_BUILD + 'environment.CUDA_HOME = "/usr/local/cuda"', "CUDA_HOME of `environment`"),
        (ONE_BUILD + 'test-command = "unzip -l {wheel}"', "`test-command`"),
        (ONE_BUILD + 'manylinux-x86_64-image = "cuda:12"', "`manylinux-x86_64-image`"),
    ],
)
def test_what_has_no_counterpart_is_listed_and_left_out(converted, text, left):
    conversion = converted(text)
    assert [line[: len(left)] for line in conversion.left] == [left]
    assert conversion.settings == {"python": ["3.12"], "platform": ["x86_64"]}


@pytest.mark.parametrize("text", ["build = 3", 'environment = "A"', "overrides = [{}]"])
def test_a_table_that_cibuildwheel_would_refuse_is_refused(converted, text):
    with pytest.raises(UsageError, match="is not as cibuildwheel takes it"):
        converted(text)
