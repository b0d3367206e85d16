"""A matrix that is no product, and one that is converted from cibuildwheel's table."""

import json

import pytest

from gpuwheel.common.files import read_toml
from support.emulated import EMULATED, asserting, machine_of
from support.sdists import c_project, write_sdist
from support.setup_projects import ATTENTION
from support.small_wheels import KERNEL_LIBRARY, add_wheel

ROWS = """
[tool.pytools]
python = "3.11"

[[tool.pytools.matrix]]
config = "cpu"
platform = ["x86_64", "aarch64"]

[[tool.pytools.matrix]]
config = "cu124"
python = ["3.11", "3.12"]
arch = "8.0"

[[tool.pytools.matrix]]
config = "cu124"
platform = "aarch64"
arch = "9.0"
"""
#: Its answer is a variable of its build.
SWITCHED = c_project(
    "made",
    "SWITCH",
    "import os; open('switch.h', 'w').write('#define SWITCH ' + os.environ['SWITCH'])",
    '#include "switch.h"',
)
SWITCHING_ROWS = """
[tool.pytools.env]
SWITCH = "1"

[[tool.pytools.matrix]]
python = "3.11"
env = { SWITCH = "11", UNUSED = "a 'b' \\"c\\" é" }

[[tool.pytools.matrix]]
python = "3.12"
env = { SWITCH = "12" }

[[tool.pytools.matrix]]
python = "3.13"
"""
SWITCHED_ANSWER = asserting(
    "made, sys", "made.answer() == {11: 11, 12: 12, 13: 1}[sys.version_info[1]]"
)
# `Project.build` would choose a Python.
ALL_ROWS = {"PYTOOLS_PYTHON": ""}


def with_rows(projects):
    project = projects.empty()
    project.write({"pyproject.toml": ROWS})
    package = add_wheel(project, KERNEL_LIBRARY)[2:].partition(":")[0]
    (project.folder / package).rename(project.folder / "small")
    return project


def cells(result):
    return [(w["config"], w["platform"], w["python"]) for w in result.json["wheels"]]


@pytest.fixture(scope="module")
def rows(projects):
    return with_rows(projects)


@pytest.fixture(scope="module")
def tested(rows):
    return rows.test(asserting("small", "small.answer == '42'"), env=ALL_ROWS)


def test_one_test_of_three_rows_gives_both_platforms_with_each_rows_architectures(tested):
    assert len({wheel.name for wheel in tested.wheels}) == 5
    assert sorted((machine_of(wheel), wheel.entry["archs"]) for wheel in tested.wheels) == [
        ("aarch64", []),
        ("aarch64", ["sm_90"]),
        ("x86_64", []),
        ("x86_64", ["sm_80"]),
        ("x86_64", ["sm_80"]),
    ]
    assert tested.wheel(config="cu124", platform="aarch64").vendor_archs() == {"sm_90"}
    native = ("passed", "")
    assert tested.verdicts == [native, EMULATED, native, native, EMULATED]


@pytest.mark.slow
def test_another_folder_gives_the_same_bytes(projects, tested):
    again = with_rows(projects).build("--", "--disk_cache=", env=ALL_ROWS)
    assert again.json["compiles"] == tested.json["compiles"]
    assert {w.name: w.bytes for w in again.wheels} == {w.name: w.bytes for w in tested.wheels}


def test_an_option_selects_from_the_rows_and_changes_no_wheel(rows, tested):
    selected = rows.build("--config=cu124", "--platform=aarch64", env=ALL_ROWS)
    assert selected.wheel().bytes == tested.wheel(config="cu124", platform="aarch64").bytes
    assert "has no config cu128" in rows.build("--config=cu128", expect=2).stderr


def test_the_index_and_its_front_page_have_both_platforms(rows, tested, tmp_path):
    rows.run("index", *(wheel.path for wheel in tested.wheels), f"--out={tmp_path}")
    files = json.loads((tmp_path / "cu124/small/index.json").read_text())["files"]
    assert sum(each["filename"].endswith("_aarch64.whl") for each in files) == 1
    assert "Python 3.11 on aarch64" in (tmp_path / "index.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("has_build_file", [False, True])
def test_each_row_gives_an_own_build_its_variables(projects, has_build_file):
    project = projects.existing()
    project.write(SWITCHED | {"pyproject.toml": SWITCHED["pyproject.toml"] + SWITCHING_ROWS})
    if has_build_file:
        project.run("init")
        projects.adopt(project)
    project.run("lock")
    project.run("fetch")
    tested = project.test(SWITCHED_ANSWER, env=ALL_ROWS)
    assert tested.verdicts == [("passed", "")] * 3
    again = project.build("--offline", env=ALL_ROWS)
    assert again.json["compiles"] == 0
    assert [wheel.bytes for wheel in again.wheels] == [wheel.bytes for wheel in tested.wheels]
    overridden = project.test("--env=SWITCH=7", asserting("made", "made.answer() == 7"))
    assert overridden.verdicts == [("passed", "")]


@pytest.mark.slow
def test_keep_going_delivers_the_other_rows_of_an_own_build(projects):
    project = projects.existing()
    rows = SWITCHING_ROWS.replace('[tool.pytools.env]\nSWITCH = "1"', "")
    project.write(SWITCHED | {"pyproject.toml": SWITCHED["pyproject.toml"] + rows})
    assert "KeyError: 'SWITCH'" in project.build(env=ALL_ROWS, expect=1).stderr
    assert not (project.folder / "dist").exists()
    went_on = project.build("--keep-going", env=ALL_ROWS, expect=1)
    assert [wheel.entry["python"] for wheel in went_on.wheels] == ["3.11", "3.12"]
    assert [cell["python"] for cell in went_on.json["failed"]] == ["3.13"]


def test_a_dry_run_refuses_rows_of_an_own_build_that_would_share_a_name(projects):
    project = projects.existing()
    rows = '[tool.pytools]\nlocal-version = ""\nmatrix = [{ config = "cpu" }, { config = "cu124" }]'
    project.write(SWITCHED | {"pyproject.toml": SWITCHED["pyproject.toml"] + rows})
    assert "with one file name" in project.build("--dry-run", expect=2).stderr


@pytest.mark.slow
def test_a_wheelhouse_builds_each_package_for_each_row(projects, tmp_path):
    house = projects.wheelhouse()
    house.write({"pyproject.toml": SWITCHING_ROWS})
    sdists = [write_sdist(tmp_path, "made", SWITCHED), write_sdist(tmp_path, "b", c_project("b"))]
    check = SWITCHED_ANSWER.removeprefix("--test-command=")
    with (house.folder / "pyproject.toml").open("a") as settings:
        settings.write(f"[tool.pytools.packages.made]\ntest-command = {json.dumps(check)}\n")
    verdicts = house.test(*sdists, env=ALL_ROWS).verdicts
    assert (
        verdicts == [("passed", "")] * 3 + [("passed", "it imports; no `test-command` is set")] * 3
    )


@pytest.mark.slow
def test_a_converted_project_builds_the_pythons_that_it_named(projects):
    table = """
[tool.cibuildwheel]
build = "cp3{10,11,12}-*"
skip = ["cp311-*", "*-musllinux*"]
environment = { SWITCH = "5" }
before-all = "yum install -y cuda-toolkit"
test-requires = "pytest"
test-command = "pytest {project}/tests"
"""
    project = projects.existing()
    tests = {"tests/test_it.py": "import made\ndef test_it(): assert made.answer() == 5"}
    project.write(SWITCHED | tests | {"pyproject.toml": SWITCHED["pyproject.toml"] + table})
    told = project.build("--env=SWITCH=1", "--python=3.10,3.12").stderr
    assert told.count("does not read [tool.cibuildwheel]") == 1

    assert "not converted: `before-all`" in project.run("init").stdout
    tested = projects.adopt(project).test(env=ALL_ROWS)
    assert cells(tested) == [("cpu", "x86_64", "3.10"), ("cpu", "x86_64", "3.12")]
    assert tested.verdicts == [("passed", "")] * 2
    assert tested.stderr.count("1 passed") == 2
    assert "cibuildwheel" not in tested.stderr


@pytest.mark.slow
def test_init_offers_the_rows_that_pytorch_ships_and_they_plan(projects):
    project = projects.existing()
    project.write(ATTENTION)
    project.run("init", "--config=cu124", "--torch=2.5.0", "--python=3.11")
    pyproject = project.folder / "pyproject.toml"
    settings, _, offer = pyproject.read_text().partition("# PyTorch ships")
    pyproject.write_text(settings + "".join(line[2:] + "\n" for line in offer.splitlines()[2:]))
    offered = {r["config"]: r["torch"] for r in read_toml(pyproject)["tool"]["pytools"]["matrix"]}
    assert offered["cu124"] == ["2.4.0", "2.5.0", "2.6.0"]
    assert offered["cu132"] == ["2.12.0", "2.13.0", "2.14.1"]
    planned = projects.adopt(project).build("--dry-run", "--config=cu124").json["wheels"]
    assert [cell["torch"] for cell in planned] == offered["cu124"]
