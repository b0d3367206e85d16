"""Several packages in one command: by name, from a requirements file, from git and from paths."""

import json
import shutil

import pytest

from gpuwheel.bazel.servers import running_bazels
from gpuwheel.common.files import sha256_of
from support.git import commit_all, git
from support.project import Project
from support.sdists import c_project, write_sdist

BASE, USER = "gpuwheel-test-base", "gpuwheel-test-user"
NO_SDIST, NO_SOURCE, NO_HEADER = (f"gpuwheel-test-no-{x}" for x in ("sdist", "source", "header"))
#: It compiles what the other's module answers into its own.
USES_BASE = """
    import gpuwheel_test_base
    open("base.h", "w").write(f"#define BASE {gpuwheel_test_base.answer()}")
"""


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    write_sdist(folder, BASE, c_project(BASE, "40"))
    user = c_project(USER, "BASE + 2", USES_BASE, '#include "base.h"', requires=[BASE])
    write_sdist(folder, USER, user)
    write_sdist(folder, NO_SOURCE, c_project(NO_SOURCE, sources=["m.c", "src/kernels.c"]))
    lacking = c_project(NO_HEADER, sources=["m.c", "z.c"]) | {"z.c": '#include "own/z.h"\n'}
    write_sdist(folder, NO_HEADER, lacking)
    (folder / "gpuwheel_test_no_sdist-1.0-py3-none-any.whl").touch()
    return folder


@pytest.fixture(scope="module")
def shared(projects, links):
    project = projects.wheelhouse()
    project.environment["PIP_FIND_LINKS"] = str(links)
    return project


@pytest.fixture
def house(shared):
    for path in shared.folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return shared


def names(built):
    return sorted(wheel.name.partition("-cp311")[0] for wheel in built.wheels)


def test_an_sdist_that_lacks_a_header_is_named_before_any_package_compiles(house):
    built = house.build(f"{BASE}==1.0", f"{NO_HEADER}==1.0", expect=1)
    assert "building 1 source file" not in built.stderr
    (failed,) = built.json["failed"]
    assert failed["reason"] == "Its sdist lacks the header own/z.h."
    assert not (house.folder / "dist").exists()


def test_a_list_is_built_tested_and_indexed_and_its_failures_are_explained(house, environment):
    listed = [f"{name}==1.0" for name in (BASE, NO_SDIST, NO_SOURCE, USER)]
    labels = f'[tool.pytools.packages.{USER}]\nlocal-version = "own"'
    house.write({"requirements.txt": "\n".join(listed), "pyproject.toml": labels})
    built = house.test("-r", "requirements.txt", "--keep-going", expect=3)
    assert names(built) == ["gpuwheel_test_base-1.0+cpu", "gpuwheel_test_user-1.0+own"]
    assert [status for status, _ in built.verdicts] == ["passed", "passed"]
    assert {each["target"]: each["reason"] for each in built.json["failed"]} == {
        f"//{NO_SDIST}/cpu:wheel": f"{NO_SDIST}==1.0 has no sdist: the package index has only "
        "wheels of it.",
        f"//{NO_SOURCE}/cpu:wheel": "Its sdist lacks src/kernels.c.",
    }
    assert f"not built: //{NO_SOURCE}/cpu:wheel (cpu, Python 3.11): Its sdist" in built.stderr
    user = built.wheel(target=f"//{USER}/cpu:wheel")
    environment.install_wheel(user)
    assert environment.evaluate("import gpuwheel_test_user as m; print(m.answer())") == "42"
    assert USER in str(user.sbom("source"))
    servers = [each for each in running_bazels() if each.workspace == house.workspace.folder]
    assert len(servers) == 1
    assert len(house.run("index", "dist", "--out=index").stdout.splitlines()) == 2


def test_a_bare_word_is_never_downloaded(house):
    for arguments in ([BASE], [f"{USER}==1.0", BASE]):
        error = house.build(*arguments, expect=2).stderr
        assert f"./{BASE} does not exist" in error
        assert f"{BASE}==VERSION" in error
        assert "resolving" not in error


def test_a_hash_of_the_requirements_file_must_hold(house, links):
    right = sha256_of(links / "gpuwheel_test_base-1.0.tar.gz")
    house.write({"r.txt": f"{BASE}==1.0 --hash=sha256:{'0' * 64}"})
    assert f"has the sha256 {right}" in house.build("-r", "r.txt", "--dry-run", expect=3).stderr
    house.write({"r.txt": f"{BASE}==1.0 --hash=sha256:{'0' * 64} --hash=sha256:{right}"})
    assert len(house.build("-r", "r.txt", "--dry-run").json["wheels"]) == 1


def test_a_table_that_seems_mistyped_and_wheels_that_would_collide_are_named(house):
    house.write({"pyproject.toml": "[tool.pytools.packages.gpuwheel-test-bsae]"})
    warning = f"{BASE} has no table. Did [tool.pytools.packages.gpuwheel-test-bsae] mean it?"
    assert warning in house.build(f"{BASE}==1.0", "--dry-run").stderr
    options = ["--config=cu128,cu130", "--local-version=", "--dry-run"]
    assert "with one file name" in house.build(f"{BASE}==1.0", *options, expect=2).stderr


def test_each_package_has_its_own_axes_and_an_option_wins(house):
    house.write(
        {
            "pyproject.toml": f"""
                [tool.pytools]
                config = "cu124"
                arch = "8.0"
                [tool.pytools.packages.{BASE}]
                config = ["cu128", "rocm7.2"]
                cu128.arch = "12.0"
                rocm7.2.arch = "gfx950"
            """
        }
    )

    def cells(*options):
        built = house.build(f"{BASE}==1.0", f"{USER}==1.0", "--dry-run", *options)
        return [(each["config"], *each["archs"]) for each in built.json["wheels"]]

    assert cells() == [("cu128", "sm_120"), ("rocm7.2", "gfx950"), ("cu124", "sm_80")]
    assert cells("--config=cu128") == [("cu128", "sm_120"), ("cu128", "sm_80")]
    assert cells("--config=cu128", "--arch=9.0") == [("cu128", "sm_90")] * 2


@pytest.mark.slow
def test_a_repository_a_folder_and_a_patched_sdist_are_built_together(house, links, tmp_path):
    repository = Project(tmp_path / "tagged")
    files = c_project("tagged", requires=["setuptools-scm"])
    files["setup.py"] = files["setup.py"].replace("version='1.0'", "use_scm_version=True")
    repository.write(files)
    commit_all(repository.folder)
    git(repository.folder, "tag", "v2.5")
    commit = commit_all(repository.folder)
    switch = "import os; assert os.environ['SWITCH'] == 'on'"
    house.write(c_project("local", head=switch), "folder")
    house.write(
        {
            "pyproject.toml": f"""
                [tool.pytools.packages]
                local.cpu.env = {{ SWITCH = "on" }}
                {BASE}.patches = ["version.patch"]
            """,
            "version.patch": """
                --- /dev/null
                +++ b/setup.cfg
                @@ -0,0 +1,2 @@
                +[egg_info]
                +tag_build = .post7
            """,
        }
    )
    sdist = links / "gpuwheel_test_base-1.0.tar.gz"
    built = house.build(f"git+{repository.folder.as_uri()}@{commit}", "folder", sdist)
    base, local, tagged = names(built)
    assert (base, local) == ("gpuwheel_test_base-1.0.post7+cpu", "local-1.0+cpu")
    assert tagged.startswith(f"tagged-2.6.dev1+g{commit[:7]}")
    # Alone, a package with a table gets its settings too.
    assert names(house.build("folder")) == [local]


@pytest.mark.slow
def test_the_lock_gives_another_folder_the_same_bytes(house, projects, tmp_path):
    name, links = "gpuwheel-test-moving", tmp_path / "links"
    write_sdist(links, name, c_project(name))
    variables = {"PIP_FIND_LINKS": str(links)}
    house.write({"requirements.txt": name})
    house.run("lock", "-r", "requirements.txt", "--python=3.11", env=variables)
    lock = (house.folder / "pytools.lock").read_text()
    entries = {f"sdist {name}", f"build-requires //{name}/cpu:wheel 3.11"}
    assert set(json.loads(lock)["sdks"]) == entries
    house.run("fetch", "-r", "requirements.txt", "--python=3.11", env=variables)
    first = house.build("-r", "requirements.txt", "--offline").wheel()
    write_sdist(links, name, c_project(name, "43"), version="2.0")
    other = projects.wheelhouse()
    other.write({"requirements.txt": name, "pytools.lock": lock})
    second = other.build("-r", "requirements.txt", "--no-cache", env=variables)
    assert (second.json["compiles"], second.wheel().bytes) == (1, first.bytes)
    other.run(
        "lock", "-r", "requirements.txt", "--python=3.11", f"--refresh=sdist {name}", env=variables
    )
    assert '"version": "2.0"' in (other.folder / "pytools.lock").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parse", "name"),
    [("tuple(map(int, text.split('.')))", "parsing-1.0"), ("text", "parsing-1.0+cpu")],
)
def test_a_package_that_cannot_parse_a_label_gets_none(house, parse, name):
    files = c_project("parsing")
    files["setup.py"] = files["setup.py"].replace("version=", "py_modules=['about'], version=")
    files["about.py"] = (
        f"from importlib import metadata\ntext = metadata.version('parsing')\nVERSION = {parse}\n"
    )
    house.write(files, "parsing")
    house.write({"r.txt": "./parsing"})
    built = house.test("-r", "r.txt", "--test-command=python -c 'import about'")
    assert (names(built), built.verdicts) == ([name], [("passed", "")])
