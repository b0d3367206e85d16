"""How a list of packages and their tables are read."""

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.locations import Location
from gpuwheel.common.errors import UsageError
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.settings.load import with_project
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.settings.packages import package_settings, read_packages
from gpuwheel.project.wheelhouse.listed import Listed, parse_argument, read_requirements

MMCV = Listed(Location("sdist", "mmcv==2.2.0"), "mmcv")
REPOSITORY = "https://example.com/kernels.git"
HASH = "ab" * 32


@pytest.mark.parametrize(
    ("argument", "listed"),
    [
        ("mmcv==2.2.0", MMCV),
        ("MMCV[all] == 2.2.0", MMCV),
        (f"git+{REPOSITORY}@release/1", Listed(Location("git", REPOSITORY, "release/1"))),
        (
            "git+ssh://git@example.com/a.git@v1#egg=A_b&subdirectory=python",
            Listed(Location("git", "ssh://git@example.com/a.git", "v1"), "a-b", "python"),
        ),
        ("fmt @ debian:trixie/fmtlib", Listed(Location("debian", "trixie/fmtlib"), "fmt")),
        *((word, None) for word in ("mmcv", "//:wheel", "@repo//:a", "a:b", "no/such", "a@b")),
    ],
)
def test_only_an_argument_with_a_version_or_an_address_names_a_package(argument, listed):
    assert parse_argument(argument) == listed


def test_a_path_that_exists_wins_over_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mmcv==2.2.0").mkdir()
    assert parse_argument("mmcv==2.2.0") is None


def test_a_repository_needs_a_ref_and_its_password_is_in_no_message_or_lock():
    with pytest.raises(UsageError, match=r"git\+https://\*\*\*@example.com/a.git needs"):
        parse_argument("git+https://me:secret@example.com/a.git")
    private, public = (Location.parse(f"git+https://{who}a.test/b@v1") for who in ("me:x@", ""))
    assert private.entry == public.entry
    assert "a.test" not in public.entry


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_requirements_file_is_read_as_pip_writes_it(tmp_path, encoding):
    (tmp_path / "own kernels").mkdir()
    (tmp_path / "more.txt").write_text("-r list.txt\nmmcv==2.2.0")
    lines = [
        "# a comment",
        "--no-binary :all:",
        "Flash_Attn  # the newest",
        "vllm==0.8 ; python_version < '3.13' \\",
        f"    --hash=sha256:{HASH}",
        "-e ./own kernels",
        f"git+{REPOSITORY}@v1 ; python_version > '3'",
        "./own kernels[all]; os_name == 'posix'",
        "-rmore.txt",
    ]
    (tmp_path / "list.txt").write_bytes("\r\n".join(lines).encode(encoding))
    assert list(read_requirements(tmp_path / "list.txt")) == [
        Listed(Location("sdist", "flash-attn"), "flash-attn"),
        Listed(
            Location("sdist", "vllm==0.8", hashes=(HASH,)), "vllm", "", 'python_version < "3.13"'
        ),
        Listed(tmp_path / "own kernels"),
        Listed(Location("git", REPOSITORY, "v1"), marker="python_version > '3'"),
        Listed(tmp_path / "own kernels", marker="os_name == 'posix'"),
        MMCV,
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--index-url https://example.com", "has --index-url, which `pytools` does not take"),
        ("mmcv=2.2.0", "which is not a requirement"),
        ("mmcv==2.2.0 --hash=sha512:00", "cannot be checked"),
        ("https://[e/k.tar.gz", "is no address"),
        ("./nothing", "does not exist"),
        ("-r nothing.txt", "cannot read"),
    ],
)
def test_a_mistake_in_a_requirements_file_is_named(tmp_path, line, message):
    (tmp_path / "list.txt").write_text(line)
    with pytest.raises(UsageError, match=message):
        list(read_requirements(tmp_path / "list.txt"))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("PKG-INFO", "Metadata-Version: 2.1\nName: My_Kernels\n"),
        ("pyproject.toml", '[tool.a]\nname = "no"\n[project]\nversion = "1"\nname = "my.kernels"'),
        ("setup.cfg", "[metadata]\nname = my-kernels\n"),
        ("setup.py", "setup(ext_modules=[Extension(name='no')],\n  name='my_kernels')"),
    ],
)
def test_a_projects_name_is_read_from_its_files(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    assert ExistingProject(tmp_path, tmp_path).name == "my-kernels"


def settings_of(folder, text, config="cu124", **flags):
    (folder / "pyproject.toml").write_text(text)
    tables = read_packages(folder)["my-kernels"].own(Catalog.load(folder), config)
    return package_settings(
        with_project(Settings(), folder), tables, {}, flags, Catalog.load(folder)
    )


def test_lists_and_variables_add_up_and_any_other_setting_is_replaced(tmp_path):
    text = """
        [tool.pytools]
        conda = ["zlib"]
        env = { A = "project", B = "project" }
        torch = "2.5.0"
        [tool.pytools.packages.My_Kernels]
        conda = ["libpng"]
        patches = "a fix.patch"
        env = { B = "package", C = "package" }
        "cuda12.4" = { torch = "2.6.0", env = { C = "config", D = "config" } }
        cu128.torch = "2.7.0"
    """
    settings = settings_of(tmp_path, text, env=("D=option",))
    assert settings.env == {"A": "project", "B": "package", "C": "config", "D": "option"}
    assert (settings.conda, settings.torch) == (("zlib", "libpng"), ("2.6.0",))
    assert settings.patches == (str(tmp_path / "a fix.patch"),)
    assert settings_of(tmp_path, text, conda=("lz4",)).conda == ("lz4", "libpng")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("patchs = []", "unknown setting 'patchs'. Did you mean 'patches'"),
        ("cu142.arch = '8.0'", "Did you mean 'cu124'"),
        ("cu128.config = 'cpu'", "unknown setting 'config'"),
        ("cu128 = '8.0'", "must be a table"),
        ("torch = 2.6", r"`torch` in \[tool.pytools.packages.my-kernels\] .* quote it"),
        ("downloads = ['https://a.test/b']", "must be a table"),
        ("downloads.b = {}", "no http or https address"),
        ("downloads.'https://a.test/b' = 'v1'", "needs a table of strings"),
        ("downloads.'https://a.test/b'.sha = 'x'", "Did you mean 'sha256'"),
        ("downloads.'https://a.test/b'.sha256 = 'x'", "64 hexadecimal digits"),
        ("downloads.'https://a.test/b'.commit = 'THE TAG OR COMMIT'", "must be the commit"),
        ("downloads.'https://a.test/b' = { commit = 'a', package = 'b' }", "takes one of"),
    ],
)
def test_a_mistake_in_a_table_is_named(tmp_path, line, message):
    with pytest.raises(UsageError, match=message):
        settings_of(tmp_path, f"[tool.pytools.packages.my-kernels]\n{line}")
