"""Files that people edit, as editors and Windows save them."""

from types import SimpleNamespace

import pytest

from gpuwheel.actions.wheel.metadata import read_metadata
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.bazel.project_files import flag_values, pinned_version
from gpuwheel.bazel.rc_files import readable_rc
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import read_lock
from gpuwheel.catalog.sources import read_sources
from gpuwheel.common.errors import FetchError, UsageError
from gpuwheel.common.project_folders import ignored_paths
from gpuwheel.fetch.condarc import Condarc
from gpuwheel.project.settings.load import load_settings
from gpuwheel.project.workspace import own_folders

AS_UTF8 = {
    "clean": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blanks": lambda text: f"\n{text}\n".replace("\n", " \t\n").encode(),
}
AS_ANY = AS_UTF8 | {
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
}
any_way = pytest.mark.parametrize("save", AS_ANY.values(), ids=AS_ANY)

PYPROJECT = '''\
[project]
name = "a"
description = "Café"
dynamic = ["version"]
[tool.pytools]
arch = """
8.0
9.0+PTX
"""
[tool.pytools.configs.mine]
like = "cu124"
'''


@pytest.mark.parametrize("save", AS_UTF8.values(), ids=AS_UTF8)
def test_pyproject_is_read_however_its_utf8_was_saved(tmp_path, save):
    (tmp_path / "pyproject.toml").write_bytes(save(PYPROJECT))
    assert load_settings(tmp_path, {}, {}).arch == ("8.0", "9.0+PTX")
    assert read_project(tmp_path / "pyproject.toml", "1", None, None).description == "Café"
    assert Catalog.load(tmp_path).configs["mine"].version == "12.4"


@pytest.mark.parametrize("way", sorted(AS_ANY.keys() - AS_UTF8.keys()))
def test_pyproject_must_be_utf8_as_pip_demands(tmp_path, way):
    (tmp_path / "pyproject.toml").write_bytes(AS_ANY[way](PYPROJECT))
    with pytest.raises(UsageError, match=r"pyproject\.toml is not UTF-8 text\. Save it as UTF-8"):
        load_settings(tmp_path, {}, {})


@pytest.mark.parametrize("way", ["clean", "bom and crlf"])
def test_a_readme_is_read_however_its_utf8_was_saved(tmp_path, way):
    pyproject, readme = tmp_path / "pyproject.toml", tmp_path / "README.md"
    pyproject.write_text('[project]\nname = "a"\nversion = "1"\nreadme = "README.md"')
    readme.write_bytes(AS_UTF8[way]("# Café\n"))
    unset = dict.fromkeys(["version", "version_file", "python", "torch", "stable_torch"])
    unset |= dict.fromkeys(["own_torch", "torch_version"])
    files = {"pyproject": pyproject, "metadata_files": {readme.name: readme}}
    request = SimpleNamespace(**unset, **files, whole_version=lambda own: own, requires=[])
    assert read_metadata(request).files["METADATA"].decode().endswith("\n\n# Café\n")


@any_way
def test_a_lock_is_read_however_it_was_saved(tmp_path, save):
    (tmp_path / "lock").write_bytes(save('{"format": 1, "sdks": {\n"a": {"packages": []}}}\n'))
    assert read_lock(tmp_path / "lock")["a"].packages == ()


@pytest.mark.parametrize("number", ['"1"', "null"])
def test_a_lock_whose_format_is_no_number_is_damaged_and_not_newer(tmp_path, number):
    (tmp_path / "lock").write_text(f'{{"format": {number}, "sdks": {{}}}}')
    with pytest.raises(FetchError, match=f"is damaged .*`format` cannot be {number}"):
        read_lock(tmp_path / "lock")


@any_way
def test_a_module_and_its_pin_file_are_read_however_they_were_saved(tmp_path, save):
    module = '# café\nsdks = use_extension("@gpuwheel//:extensions.bzl", "sdks")\n'
    module += 'sdks.source(name = "it", wheel = "a", pin = "pin.txt")\n'
    (tmp_path / "MODULE.bazel").write_bytes(save(module))
    (tmp_path / "pin.txt").write_bytes(save("# café\nv1.2\n"))
    assert read_sources(tmp_path)[0]["it"].release == "a==1.2"


@any_way
@pytest.mark.parametrize("text", ["v1.2\n", '# café\n__version__ = "1.2"\n'])
def test_a_version_file_is_read_however_it_was_saved(tmp_path, save, text):
    (tmp_path / "pyproject.toml").write_bytes(PYPROJECT.encode())
    (tmp_path / "version").write_bytes(save(text))
    project = read_project(tmp_path / "pyproject.toml", None, tmp_path / "version", None)
    assert str(project.version) == "1.2"


@any_way
def test_bazelignore_is_read_however_it_was_saved(tmp_path, save):
    for name in ("first", "kept", "last"):
        (tmp_path / name).mkdir()
    (tmp_path / ".bazelignore").write_bytes(save("first\n# café\nlast\n"))
    assert [path for path, _ in own_folders(tmp_path, tmp_path)] == [tmp_path, tmp_path / "kept"]
    assert ignored_paths(tmp_path) >= {tmp_path / "first", tmp_path / "last"}


def test_a_condarc_with_a_pasted_no_break_space_is_refused_by_name(tmp_path, monkeypatch):
    (tmp_path / "rc").write_text("custom_channels:\n  conda-forge:\xa0file:///a\n", "utf-8")
    monkeypatch.setenv("CONDARC", str(tmp_path / "rc"))
    with pytest.raises(FetchError, match=r"`custom_channels` in .*rc must be a mapping"):
        Condarc.load()


@any_way
def test_bazelversion_and_bazelrc_are_read_however_they_were_saved(tmp_path, save):
    (tmp_path / ".bazelversion").write_bytes(save("8.7.0\n"))
    assert pinned_version(tmp_path) == "8.7.0"
    (tmp_path / ".bazelrc").write_bytes(save("build --jobs=1\n"))
    assert readable_rc(tmp_path / ".bazelrc").read_bytes().split() == [b"build", b"--jobs=1"]
    assert flag_values(tmp_path, "jobs") == ["1"]
