from pathlib import Path

import pytest

from gpuwheel.common.errors import UsageError
from gpuwheel.project.settings.load import load_settings


def load(folder, table, environment=None, **flags):
    text = table if isinstance(table, bytes) else f"[tool.pytools]\n{table}".encode()
    (folder / "pyproject.toml").write_bytes(text)
    return load_settings(folder, environment or {}, flags)


def test_variables_override_the_project_and_flags_override_both(tmp_path):
    table = 'config = "cpu"\npython = ["3.9"]\ntorch = ["2.4.0"]\ndebug = true'
    variables = {"PYTOOLS_PYTHON": "3.10, 3.11", "PYTOOLS_TORCH": "2.5.0", "PYTOOLS_DEBUG": ""}
    settings = load(
        tmp_path, table, variables, torch=("2.6.0,2.7.0", "2.1.0"), config=(), debug=None
    )
    assert (settings.config, settings.python) == (("cpu",), ("3.10", "3.11"))
    assert (settings.torch, settings.debug) == (("2.6.0", "2.7.0", "2.1.0"), True)
    assert not load(tmp_path, table, debug=False).debug


def test_mirrors_merge(tmp_path):
    settings = load(
        tmp_path, 'mirrors = {conda = "c", debian = "d"}', {"PYTOOLS_MIRRORS_DEBIAN": "e"}
    )
    assert settings.mirrors == {"conda": "c", "debian": "e"}


def test_the_projects_out_is_relative_to_the_project(tmp_path):
    assert load(tmp_path, 'out = "wheels"').out == tmp_path / "wheels"
    assert load(tmp_path, 'out = "wheels"', out="here").out == Path("here")


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    assert load(tmp_path, b'\xef\xbb\xbf[tool.pytools]\r\nconfig = "xpu"\r\n').config == ("xpu",)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("python = [3.10]", "holds the number 3.1; quote it"),
        ("local_version = 'x'", "Did you mean 'local-version'?"),
        ("mirrors.debain = 'x'", "Did you mean 'mirrors.debian'?"),
        ("mirrors = 'x'", "must be tables"),
        ("config = {a = 1}", "must be a string, or a list"),
        ("debug = 'maybe'", "must be true or false"),
        ("jobs = true", "must be a whole number"),
        ("local-version = '{cuda}'", "may hold only"),
        ("local-version = 'a..b'", "may hold only"),
        ("version-tag = 'v'", "such as v{version}"),
        ("version-tag = 'v*{version}'", "such as v{version}"),
        ("manylinux = 2010", "must be 2014 or 2_28"),
        ("remote-cache = 'ftp://cache'", "must be an address like"),
        ("config = ", "not valid TOML"),
        ("[tool.pytools]".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_mistakes_name_the_file_and_the_fix(tmp_path, table, message):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, table)
    assert message in str(raised.value)
    assert "pyproject.toml" in str(raised.value)


def test_env_adds_up_over_the_file_the_variable_and_the_flags(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.pytools.env]\nA = "1"\nB = 2\n')
    settings = load_settings(tmp_path, {"PYTOOLS_ENV": "B='x y' C="}, {"env": ("D=a=b,c",)})
    assert settings.env == {"A": "1", "B": "x y", "C": "", "D": "a=b,c"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"env": ("FORCE_CUDA",)}, "--env has 'FORCE_CUDA', and needs NAME=VALUE"),
        ({"way": "quick"}, "--way must be one of auto, fast, general"),
        ({"build_requires": ("numpy=2",)}, "--build-requires has 'numpy=2', which is not a"),
    ],
)
def test_bad_settings_for_existing_projects_are_refused(tmp_path, flags, message):
    with pytest.raises(UsageError, match=message):
        load_settings(tmp_path, {}, flags)
