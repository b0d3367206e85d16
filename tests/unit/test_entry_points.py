import pytest

from gpuwheel.actions.wheel.entry_points import entry_points_file
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.common.errors import UsageError
from support.small_wheels import PYPROJECT


def written(folder, lines):
    pyproject = folder / "pyproject.toml"
    pyproject.write_text(PYPROJECT + lines, encoding="utf-8")
    return entry_points_file(read_project(pyproject, None, None, None))


@pytest.mark.parametrize("target", ["a:b", "a.b:C.d", "a : b", "a:b [fast, gpu]", "été:main"])
def test_a_script_is_written_as_it_was_typed(tmp_path, target):
    assert (
        written(tmp_path, f'scripts."g++" = "{target}"') == f"[console_scripts]\ng++ = {target}\n"
    )


@pytest.mark.parametrize("table", ["scripts", "gui-scripts", "entry-points.console_scripts"])
@pytest.mark.parametrize("target", ["a.main", "", "a/b.py:main", "my-package:main", "a:b\\nc"])
def test_a_script_that_names_no_function_is_refused(tmp_path, table, target):
    with pytest.raises(UsageError, match=r"the script 'run' is .* \"package\.module:function\""):
        written(tmp_path, f'{table}.run = "{target}"')


@pytest.mark.parametrize("name", ["", "../run", "a=b", "[run]"])
def test_a_name_that_no_command_can_have_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="cannot be a command's name"):
        written(tmp_path, f'scripts."{name}" = "a:b"')


def test_scripts_from_both_tables_are_kept(tmp_path):
    lines = 'scripts.one = "a:b"\nentry-points.console_scripts.two = "a:c"'
    assert written(tmp_path, lines) == "[console_scripts]\none = a:b\ntwo = a:c\n"
