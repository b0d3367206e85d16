"""The docs are the reference, so they must name all that there is, and nothing else."""

import re

import pytest

from gpuwheel.cli.main import pytools
from gpuwheel.project.cache import FOLDERS
from support.docs import MANUAL, PAGES, cmake_example, long_options
from support.sdks import ROOT

COMMANDS_PAGE = (ROOT / "docs/reference/commands.md").read_text()
EVERY_PAGE = "\n".join(page.read_text() for page in PAGES)


def test_each_command_and_each_option_of_build_has_its_row():
    assert set(re.findall(r"^\| `pytools (\w+)", COMMANDS_PAGE, re.M)) == set(pytools.commands)
    rows = " ".join(re.findall(r"^\| (`--\w.*?) \|", COMMANDS_PAGE, re.M))
    assert set(re.findall(r"--[\w-]+", rows)) == long_options(pytools.commands["build"])


def test_every_other_option_and_folder_of_the_cache_is_described():
    options = {name for command in pytools.commands.values() for name in long_options(command)}
    assert options - set(re.findall(r"--[\w-]+", EVERY_PAGE)) == set()
    assert [name for name in FOLDERS if f"`{name}/`" not in EVERY_PAGE] == []


def test_each_command_line_that_is_shown_has_real_options():
    shown = re.findall(r"pytools (\w+)([^`#\n]*)", EVERY_PAGE.replace("\\\n", ""))
    assert len(shown) > 50
    for name, rest in shown:
        if name != "bazel" and name in pytools.commands:
            used = set(re.findall(r"(?<!\S)--\w[\w-]*", rest.partition(" -- ")[0]))
            assert used <= long_options(pytools.commands[name]), f"pytools {name}{rest}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


def test_the_readme_lists_each_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text(), re.M)
    assert sorted(listed) == sorted(str(page.relative_to(ROOT)) for page in MANUAL)


def test_the_slow_test_finds_every_file_and_command_of_the_cmake_example():
    files, commands = cmake_example()
    sources = {"CMakeLists.txt", "bindings.cpp", "scale.cu", "gpu_scale/__init__.py"}
    assert set(files) == {"pyproject.toml", *sources}
    assert re.findall(r"^pytools (\w+)", commands, re.M) == ["build", "test", "lock"]
