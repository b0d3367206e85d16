"""The rows of [[tool.pytools.matrix]], and how options select from them."""

import re
from dataclasses import replace

import pytest

from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.project.matrix import ANY_CELL, laid_over_rows
from gpuwheel.project.project import Project
from gpuwheel.project.row_plans import as_a_union, plan_rows
from gpuwheel.project.settings.load import with_project
from gpuwheel.project.settings.model import Settings
from support.sdks import ROOT

TARGET = WheelTarget("//:wheel", uses_torch=True, has_extensions=True)
ROW = "[[tool.pytools.matrix]]\n"
RELEASE = f"""
[tool.pytools]
python = ["3.11", "3.12"]
local-version = "{{config}}.torch{{torch}}"
{ROW}config = "cu124"
torch = ["2.5", "2.6"]
arch = "8.0"
{ROW}config = "cu128"
torch = "2.7"
python = "3.12"
platform = ["x86_64", "aarch64"]
arch = "9.0"
"""


@pytest.fixture
def plan(tmp_path):
    def plans_of(text, target=TARGET, **flags):
        (tmp_path / "MODULE.bazel").write_text((ROOT / "examples/softmax/MODULE.bazel").read_text())
        (tmp_path / "pyproject.toml").write_text(text)
        rows = Project.open(tmp_path, flags, print).rows()
        return as_a_union(plan_rows(rows, lambda row: row.plan_targets([target])))

    return plans_of


def cells(plans):
    return [
        f"{c.config} {c.torch} {c.python.name} {c.platform} {'+'.join(plan.archs[c.config])}"
        for _, plan in plans
        for c in plan.cells
    ]


def test_the_cells_are_the_union_of_the_rows(plan):
    assert cells(plan(RELEASE)) == [
        "cu124 2.5.0 3.11 x86_64 sm_80",
        "cu124 2.6.0 3.11 x86_64 sm_80",
        "cu124 2.5.0 3.12 x86_64 sm_80",
        "cu124 2.6.0 3.12 x86_64 sm_80",
        "cu128 2.7.0 3.12 x86_64 sm_90",
        "cu128 2.7.0 3.12 aarch64 sm_90",
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"platform": "arm64"}, ["cu128 2.7.0 3.12 aarch64 sm_90"]),
        ({"torch": "2.6.0", "python": "cp311"}, ["cu124 2.6.0 3.11 x86_64 sm_80"]),
        (
            {"config": "CUDA12.8", "platform": "x86_64", "arch": "10.0"},
            ["cu128 2.7.0 3.12 x86_64 sm_100"],
        ),
    ],
)
def test_options_select_in_any_spelling_and_arch_replaces(plan, flags, expected):
    assert cells(plan(RELEASE, **flags)) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"config": "cu124,cu130"}, "has no config cu130"),
        ({"config": "cu124", "torch": "2.7"}, "has a cell for --config=cu124 --torch=2.7"),
    ],
)
def test_an_option_that_selects_nothing_is_refused_with_the_rows(plan, flags, message):
    with pytest.raises(UsageError, match=f"(?s){message}.*row 2: config cu128; platform x86_64"):
        plan(RELEASE, **flags)


def test_an_axis_that_no_row_names_is_set_by_its_option(plan):
    plans = plan(f'{ROW}config = "cu124"\ntorch = "2.5"', python="3.10", arch="8.6")
    assert cells(plans) == ["cu124 2.5.0 3.10 x86_64 sm_86"]


def test_pip_gets_its_own_cell_with_the_values_of_the_configs_row(plan, monkeypatch):
    monkeypatch.setenv(ANY_CELL, "1")
    plans = plan(RELEASE, config="cu124", python="3.10", torch="2.4.0", platform="x86_64")
    assert cells(plans) == ["cu124 2.4.0 3.10 x86_64 sm_80"]


def test_pips_first_config_stays_first_whichever_row_has_its_python(plan, monkeypatch):
    monkeypatch.setenv(ANY_CELL, "1")
    rows = f'{ROW}config = "cpu"\npython = "3.11"\n{ROW}config = "cu124"\npython = "3.12"'
    assert [cell.split()[0] for cell in cells(plan(rows, python="3.12"))] == ["cpu", "cu124"]


def test_an_option_replaces_a_rows_variable(plan):
    ((row, _),) = plan(f'{ROW}env = {{ A = "1", B = "1" }}', env=("A=2",))
    assert row.settings.row_env == {"A": "2", "B": "1"}


def test_a_row_that_the_target_does_not_support_is_passed_over(plan):
    assert len(cells(plan(RELEASE, replace(TARGET, configs=("cu128",))))) == 2


@pytest.mark.parametrize(
    ("changes", "one", "other", "message"),
    [
        (
            {"abi3": frozenset({"3.10"})},
            'python = "3.11"',
            'python = "3.12"\narch = "9.0"',
            "another `arch`",
        ),
        ({"stable_torch": "2.10"}, 'torch = "2.10"', 'torch = "2.11"', "serves every torch"),
    ],
)
def test_two_rows_cannot_differ_on_a_wheel_that_serves_both(plan, changes, one, other, message):
    with pytest.raises(UsageError, match=message):
        plan(f"{ROW}{one}\n{ROW}{other}", replace(TARGET, **changes), config="cu130")


@pytest.mark.parametrize(
    ("axis", "words", "expected"),
    [
        ("torch", ("2.6",), [("cu124", "2.6"), ("cu128", "2.6")]),
        ("config", ("cu128",), [("cu128", "2.7")]),
        ("config", ("cpu",), [("cpu", "2.5", "2.6"), ("cpu", "2.7")]),
    ],
)
def test_a_packages_table_replaces_the_values_of_the_rows(tmp_path, axis, words, expected):
    (tmp_path / "pyproject.toml").write_text(RELEASE)
    settings = replace(with_project(Settings(), tmp_path), **{axis: words})
    rows = laid_over_rows(settings, axis, Catalog.load(ROOT)).matrix
    assert [row["config"] + row["torch"] for row in rows] == expected


def test_a_cell_of_two_like_rows_is_built_once(plan):
    again = f'{ROW}config = "cu124"\ntorch = ["2.4", "2.5"]\narch = "sm_80"'
    assert len(cells(plan(RELEASE + again))) == 6 + 2


def test_a_row_that_cannot_exist_is_skipped(plan):
    plans = plan(RELEASE + f'{ROW}config = "cu121"\ntorch = "2.5"\nplatform = "aarch64"')
    assert len(cells(plans)) == 6
    assert {why[:27] for why in plans[-1][1].skipped.values()} == {"cu121 has no cross compiler"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RELEASE + f'{ROW}config = "cu124"\ntorch = "2.5"', "rows 1 and 3 of the matrix both"),
        (
            f'{ROW}config = "cu124"\ntorch = "2.5"\n{ROW}config = "cu124"\ntorch = "2.6"',
            "different wheels with one file name",
        ),
        ('[tool.pytools.matrix]\nconfig = "cpu"', "in double brackets"),
        (f'{ROW}configs = "cpu"', "(in row 1 of [[tool.pytools.matrix]]"),
        (f'{ROW}config = "cpu"\n{ROW}python = "3.11"', "row 2 of [[tool.pytools.matrix]]"),
        (f"{ROW}python = [3.10]", "`python` in row 1"),
        (f'{ROW}platform = "cu124"', "takes x86_64 and aarch64"),
    ],
)
def test_a_mistake_is_named_with_its_row(plan, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        plan(text)


def test_the_release_matrix_of_the_manual_has_no_cell_that_cannot_exist(plan):
    page = (ROOT / "docs/how-to/matrix.md").read_text()
    plans = plan(re.search(r"^```toml\n(.*?)^```", page, re.M | re.S)[1])
    assert not [cell for _, each in plans for cell in each.skipped]
    assert f"gives {len(cells(plans))} wheels" in page
