"""gpu_wheel: layout, metadata and names."""

import filecmp
import shutil
import sys

import pytest

from support.environments import UV, Environment
from support.sdks import run
from support.small_wheels import KERNEL_LIBRARY, PYPROJECT, add_wheel, package_of

DYNAMIC = '[project]\nname = "small"\ndynamic = ["version"]\n'


def wheel_with(attributes):
    return f'gpu_wheel(name = "wheel", pyproject = "pyproject.toml", {attributes})\n'


def test_the_whole_project_table_becomes_metadata(project, environment):
    files = {
        "pyproject.toml": """
            [project]
            name = "Small.Wheel"
            dynamic = ["version"]
            description = "Très small"
            readme = "docs/about.rst"
            requires-python = ">=3.9"
            license = "MIT"
            license-files = ["LICEN[CS]E*", "LICENSES/*"]
            authors = [{ name = "A Team", email = "team@example.com" }]
            keywords = ["a", "b"]
            classifiers = ["Environment :: GPU"]
            dependencies = ["absent; python_version < '3'"]
            optional-dependencies.fast = ["numpy>=1"]
            urls.Source = "https://example.com/small"
            scripts.small-answer = "package:main"
            entry-points.plugins.small = "package"
        """,
        "docs/about.rst": "Ünïcode readme",
        "LICENSE": "the licence",
        "LICENSES/other.txt": "another",
        "src/package/__init__.py": """
            import small
            __version__: str = "v1.2"
            def main():
                print(small.answer)
        """,
        "src/package/helper.sh": "#!/bin/sh\n",
        "src/package/a; b é.txt": "data",
    }
    wheel = """
        filegroup(name = "data", srcs = glob(["src/**/*.txt", "src/**/*.sh"]))
        py_library(name = "py", srcs = glob(["src/**/*.py"]), data = [":data", ":native"])
    """
    wheel += wheel_with(
        'deps = [":py"], version_file = "src/package/__init__.py", '
        'metadata_files = ["docs/about.rst", "LICENSE", "LICENSES/other.txt"]'
    )
    built = project.build(add_wheel(project, wheel=wheel, files=files)).wheel()

    assert (
        built.name
        == "small_wheel-1.2+cpu-cp311-cp311-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
    )
    assert built.dist_info("WHEEL").count("\nTag: cp311-cp311-manylinux") == 2
    assert built.payload == [
        "package/__init__.py",
        "package/a; b é.txt",
        "package/helper.sh",
        "small.cpython-311-x86_64-linux-gnu.so",
    ]
    assert [built.modes[name] for name in built.payload] == [0o644, 0o644, 0o755, 0o755]
    assert set(built.metadata.items()) >= {
        ("Name", "Small.Wheel"),
        ("Version", "1.2+cpu"),
        ("Summary", "Très small"),
        ("Description-Content-Type", "text/x-rst"),
        ("Requires-Python", ">=3.9"),
        ("License-Expression", "MIT"),
        ("License-File", "LICENSES/other.txt"),
        ("Author-Email", "A Team <team@example.com>"),
        ("Keywords", "a,b"),
        ("Classifier", "Environment :: GPU"),
        ("Requires-Dist", 'absent; python_version < "3"'),
        ("Requires-Dist", 'numpy>=1; extra == "fast"'),
        ("Provides-Extra", "fast"),
        ("Project-URL", "Source, https://example.com/small"),
    }
    assert built.metadata.get_payload() == "Ünïcode readme"
    assert built.dist_info("licenses/LICENSES/other.txt") == "another"
    assert "[plugins]\nsmall = package" in built.dist_info("entry_points.txt")
    environment.install_wheel(built)
    assert (
        run(environment.folder / "bin/small-answer", env={"PYTHONDONTWRITEBYTECODE": "1"}) == "42\n"
    )


@pytest.mark.parametrize(
    ("version", "flags", "expected"),
    [
        ("1.0+ROCm-5_6", [], "1.0+rocm.5.6.cpu"),
        ("1.0-RC1", ["--local-version=Mine-{config}.torch{torch}"], "1.0rc1+mine.cpu"),
        ("2!1.0", ["--local-version="], "2!1.0"),
    ],
)
def test_versions_are_normalised_and_nothing_is_lost(project, version, flags, expected):
    wheel = wheel_with(f'deps = [":native"], version = "{version}"')
    built = project.build(
        add_wheel(project, wheel=wheel, files={"pyproject.toml": DYNAMIC}), *flags
    ).wheel()
    assert built.metadata["Version"] == built.name.split("-")[1] == expected
    assert f"small-{expected}.dist-info/RECORD" in built.members


@pytest.mark.parametrize(
    ("pyproject", "message"),
    [
        (PYPROJECT.replace("1.0", "one"), "one"),
        (DYNAMIC, "give the version once"),
        (PYPROJECT + 'dynamic = ["dependencies"]', "only the version can be"),
        (PYPROJECT + 'readme = "ABOUT.md"', "Add the file to gpu_wheel's `metadata_files`"),
        (PYPROJECT + "dependences = []", "dependences"),
        (PYPROJECT + 'requires-python = ">=3.12"', "a wheel for 3.11 could not be installed"),
        (PYPROJECT + "dynamic = 5", "only the version can be"),
        ("[tool.other]", "no [project] table"),
    ],
)
def test_bad_metadata_exits_2(project, pyproject, message):
    target = add_wheel(project, files={"pyproject.toml": pyproject})
    error = project.build(target, expect=2).stderr
    assert message in error
    assert "Traceback" not in error


def test_metadata_is_checked_before_the_build(project):
    bad = add_wheel(project, files={"pyproject.toml": PYPROJECT.replace("1.0", "one")})
    assert "one" in project.build(bad, "--dry-run", expect=2).stderr

    files = {"pyproject.toml": DYNAMIC, "v.py": "__version__ = version = '1.0'\n"}
    dynamic = add_wheel(
        project, wheel=wheel_with('deps = [":native"], version_file = "v.py"'), files=files
    )
    assert (
        "one file name" in project.build(dynamic, add_wheel(project), "--dry-run", expect=2).stderr
    )

    library = 'gpu_library(name = "lib", deps = ["@gpuwheel//:torch"])\n'
    old = add_wheel(
        project, library, files={"pyproject.toml": PYPROJECT + 'dependencies = ["torch<2.7"]'}
    )
    assert "Name another with --torch" in project.build(old, "--dry-run", expect=2).stderr


def test_files_that_are_not_text_or_host_code(project):
    target = add_wheel(
        project,
        wheel=wheel_with('deps = ["kernel.bin"]'),
        files={
            "pyproject.toml": PYPROJECT + 'readme = "README.md"',
            "README.md": "",
            "LICENSE": "l",
        },
    )
    folder = project.folder / target[2:].partition(":")[0]
    header = b"\x7fELF\x02\x01\x01".ljust(18, b"\0")
    (folder / "kernel.bin").write_bytes(header + (190).to_bytes(2, "little"))  # a cubin
    wheel = project.build(target).wheel()
    assert (wheel.name, wheel.metadata["License-File"]) == ("small-1.0-py3-none-any.whl", "LICENSE")

    (folder / "kernel.bin").write_bytes(header + (62).to_bytes(2, "little"))  # x86-64, cut short
    assert "kernel.bin is a damaged ELF file" in project.build(target, expect=4).stderr

    (folder / "README.md").write_bytes("été".encode("latin-1"))
    assert "is not UTF-8" in project.build(target, expect=2).stderr


@pytest.mark.slow
def test_a_member_past_four_gibibytes_installs_with_pip_and_uv(project, tmp_path):
    target = add_wheel(project, wheel=wheel_with('deps = [":native", "big.bin"]'))
    source = project.folder / package_of(target) / "big.bin"
    with source.open("wb") as stream:
        stream.seek(2**32)
        stream.write(b"the end")
    (entry,) = project.build(target, "--", "--disk_cache=").json["wheels"]
    wheel, folder = project.folder / entry["path"], tmp_path / "installed"
    project.run("verify", wheel)

    python = ("--python", Environment(tmp_path / "environment").python)
    pip = (sys.executable, "-m", "pip", *python, "install")
    uv = (*UV, "pip", "install", *python, "--no-cache")
    for install in (pip, uv):
        run(*install, "--no-index", "--no-compile", "--target", folder, wheel)
        assert filecmp.cmp(source, folder / "big.bin", shallow=False)
        shutil.rmtree(folder)


def test_a_pure_wheel_is_one_wheel_with_no_label(project):
    target = add_wheel(project, wheel=wheel_with('deps = ["pure.py"]'), files={"pure.py": ""})
    wheel = project.build(target, "--config=cpu,cu124", "--python=3.10,3.11").wheel()
    assert wheel.name == "small-1.0-py3-none-any.whl"
    assert (wheel.entry["config"], wheel.entry["python"]) == (None, None)


def test_a_wheel_without_torch_ignores_that_axis(project):
    target = add_wheel(project)
    alone = project.build(target).wheel()
    built = project.build(target, "--torch=2.1.0,2.14.1", "--offline")
    assert (built.wheel().bytes, built.wheel().entry["torch"]) == (alone.bytes, None)
    assert built.json["compiles"] == 0


def test_two_files_on_one_path_are_an_error(project):
    wheel = wheel_with('deps = ["a.py", "src/a.py"]')
    target = add_wheel(project, wheel=wheel, files={"a.py": "", "src/a.py": ""})
    assert "would both be 'a.py'" in project.build(target, expect=1).stderr


def test_two_wheels_with_one_name_are_an_error_before_any_compile(project):
    first, second = add_wheel(project), add_wheel(project)
    assert "one file name" in project.build(first, second, expect=2).stderr
    flags = ["--@gpuwheel//:config=cpu,cu124", "--@gpuwheel//:local_version=mine"]
    assert "the same file name" in project.run("bazel", "build", *flags, first, expect=1).stderr


@pytest.mark.slow
def test_plain_bazel_refuses_two_wheels_whose_one_name_shows_only_once_they_are_built(project):
    # With no torch, the label's only part is left out.
    flags = ["--@gpuwheel//:config=cpu,cu124", "--@gpuwheel//:local_version={config}{torch}"]
    refused = project.run("bazel", "build", *flags, add_wheel(project, KERNEL_LIBRARY), expect=1)
    assert "give different wheels named" in refused.stderr
