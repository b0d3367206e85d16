"""pip and build drive `gpuwheel.backend`. No index is ever asked for a package named gpuwheel."""

import os
import shutil
import sys
import tarfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from gpuwheel.common.paths import cache_dir
from support.environments import Environment
from support.git import commit_all, git, git_variables
from support.project import Project, copy_checkout
from support.sdks import BAZEL, run, sdk
from support.small_torch import write_stack
from support.wheels import Wheel

WITHOUT_CHECKOUT = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}
RUNNING_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PURE_BUILD = """
    load("@gpuwheel//:defs.bzl", "gpu_wheel")

    gpu_wheel(
        name = "wheel",
        pyproject = "pyproject.toml",
        strip_prefixes = ["python/lib"],
        deps = glob(["python/**", "flat/**", "single.py"]),
    )
"""
PURE_PYPROJECT = """
[build-system]
requires = ["gpuwheel"]
build-backend = "gpuwheel.backend"

[project]
name = "pure"
version = "1.0"
"""


@pytest.fixture(scope="module")
def wheelhouse(tmp_path_factory):
    """gpuwheel and its requirements, made as docs/how-to/develop.md says."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    checkout = copy_checkout(folder / "checkout")
    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", checkout, "--wheel-dir", folder, env=os.environ | WITHOUT_CHECKOUT)
    shutil.rmtree(checkout)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def environment(tmp_path):
    """The wheelhouse suits only the Python that made it."""
    return Environment(tmp_path / "environment", RUNNING_PYTHON)


@pytest.fixture
def isolated(wheelhouse):
    return WITHOUT_CHECKOUT | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheelhouse)}


@pytest.fixture
def pure(projects):
    project = projects.empty()
    project.write({"BUILD": PURE_BUILD, "pyproject.toml": PURE_PYPROJECT})
    project.write({"single.py": "VALUE = 1", "flat/__init__.py": "", "flat/data.txt": "data"})
    project.write({"python/lib/deep/__init__.py": "", "python/lib/deep/space/a.py": "VALUE = 1"})
    return project


def frontend(project, *arguments, env=None, expect=0):
    """All that it prints. Unless `env` is `isolated`, the backend is this checkout's."""
    runner = Project(project.folder)
    runner.command = (sys.executable, "-m")
    env = {"PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"} | git_variables() | (env or {})
    done = runner.run(*arguments, env=env, expect=expect)
    assert "Traceback" not in done.stdout + done.stderr
    return done.stdout + done.stderr


def install(project, environment, *arguments, **options):
    pip = ("pip", "--python", environment.python, "install", "--verbose", "--no-deps")
    return frontend(project, *pip, *arguments, **options)


def build(project, out, *arguments, **options):
    unisolated = ("build", "--no-isolation", "--skip-dependency-check")
    return frontend(project, *unisolated, "--outdir", out, *arguments, **options)


def the_wheel(folder, config="cpu"):
    (path,) = folder.glob("*.whl")
    wheel = Wheel(path, {"config": config})
    wheel.check_record()
    return wheel


def sdist_names(folder):
    (path,) = folder.glob("*.tar.gz")
    with tarfile.open(path) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}


def contents(project):
    return {path: path.is_file() and path.read_bytes() for path in project.folder.rglob("*")}


def bazel_traces(folder):
    """The output bases and the servers of the projects below a folder."""
    bases = []
    for base in cache_dir().glob("bazel/*"):
        with suppress(FileNotFoundError):  # Another test may be removing its own.
            marks = base.glob("*/DO_NOT_BUILD_HERE")
            bases += [mark for mark in marks if mark.read_text().startswith(str(folder))]
    commands = [" ".join(p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"])]
    return bases + [text for text in commands if f"--workspace_directory={folder}" in text]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_pip_wheel_gives_one_cuda_wheel_and_leaves_nothing_behind(
    projects, isolated, environment, tmp_path
):
    project = projects.example("softmax")
    with (project.folder / "pyproject.toml").open("a") as pyproject:
        pyproject.write('config = ["cpu", "xpu"]\npython = ["3.8", "3.9"]\n')
    before = contents(project)
    pip = ("pip", "--python", environment.python, "wheel", ".", "--no-deps", "-w", tmp_path)
    frontend(project, *pip, "-C", "config=cu124", "-C", "arch=9.0", env=isolated)

    wheel = the_wheel(tmp_path, "cu124")
    assert wheel.name.startswith(f"gpu_softmax-0.1.0+cu124-cp{RUNNING_PYTHON.replace('.', '')}-")
    assert wheel.vendor_archs() == {"sm_90"}
    assert environment.install_wheel(wheel).check("softmax", "host") == "cuda"
    assert contents(project) == before
    assert not bazel_traces(project.folder)


@pytest.mark.slow
def test_an_editable_install_follows_edits_and_writes_nothing(projects, wheelhouse, environment):
    project = projects.example("softmax")
    before = contents(project)
    environment.install(*wheelhouse.glob("*.whl"), "numpy")
    install(project, environment, "--no-build-isolation", "-e", ".", env=WITHOUT_CHECKOUT)
    assert environment.check("softmax", "host") == "cpu"
    # Python may write bytecode here, but not into the locked interpreter's folder.
    environment.evaluate("import numpy, sys; sys.dont_write_bytecode = False; import gpu_softmax")
    assert contents(project) == before
    edit(project.folder / "src/gpu_softmax/__init__.py", "= _native.BACKEND", '= "edited"')
    assert environment.check("softmax", "host") == "edited"


@pytest.mark.slow
def test_pip_installs_an_sdist_by_name_with_the_disk_cache(
    projects, isolated, environment, tmp_path
):
    project = projects.example("softmax")
    (scratch := tmp_path / "scratch").mkdir()
    env = isolated | {"TMPDIR": str(scratch)}
    frontend(project, "build", "--outdir", tmp_path / "out", env=env)
    assert the_wheel(tmp_path / "out").metadata["Version"] == "0.1.0"
    the_wheel(tmp_path / "out").path.unlink()
    said = install(project, environment, "-f", tmp_path / "out", "gpu-softmax==0.1.0", env=env)
    assert ": 0 compiles" in said
    assert environment.install("numpy").check("softmax", "host") == "cpu"
    assert not bazel_traces(scratch)


@pytest.mark.slow
def test_the_fetcher_downloads_from_inside_pips_isolation(
    pure, wheelhouse, isolated, environment, tmp_path
):
    (sdks := tmp_path / "cache/sdks").mkdir(parents=True)
    for name in (BAZEL, "bazel-registry", "gcc"):  # big, and not from PyPI
        (sdks / sdk(name).name).symlink_to(sdk(name))
    (wheel,) = wheelhouse.glob("gpuwheel-*.whl")
    (constraints := tmp_path / "gpuwheel.txt").write_text(f"gpuwheel @ {wheel.as_uri()}\n")
    # A stranger's newer release, which the constraint must keep pip from taking.
    (tmp_path / "gpuwheel-9.0-py3-none-any.whl").touch()
    links = f"{wheelhouse} {tmp_path}"
    env = isolated | {"PYTOOLS_CACHE_DIR": str(sdks.parent), "PIP_FIND_LINKS": links}
    install(pure, environment, ".", "--build-constraint", constraints, env=env)
    assert list(sdks.glob("action-tools-*"))
    assert environment.evaluate("import single; print(single.VALUE)") == "1"


@pytest.mark.slow
def test_pip_gives_the_bytes_of_pytools_and_spares_its_output_base(projects, isolated, tmp_path):
    project = projects.example("softmax")
    own = project.build(f"--python={RUNNING_PYTHON}").wheel()
    said = frontend(project, "pip", "wheel", "-v", ".", "--no-deps", "-w", tmp_path, env=isolated)
    assert ": 0 compiles" in said
    assert (the_wheel(tmp_path).name, the_wheel(tmp_path).bytes) == (own.name, own.bytes)
    assert any(isinstance(trace, Path) for trace in bazel_traces(project.folder))
    # Its server last saw a gpuwheel that pip has deleted.
    assert project.build(f"--python={RUNNING_PYTHON}").wheel().bytes == own.bytes


@pytest.mark.slow
def test_installing_again_compiles_only_what_changed(projects, isolated, environment):
    project = projects.example("softmax")
    install(project, environment.install("numpy"), "-e", ".", env=isolated)
    edit(project.folder / "csrc/no_accelerator.cc", '"cpu"', '"rebuilt"')
    said = install(project, environment, "-e", ".", env=isolated)
    assert ": 1 compile," in said
    assert said.count("1 wheel in") == 1  # and not again after the metadata
    assert environment.evaluate("import gpu_softmax as g; print(g._native.BACKEND)") == "rebuilt"


@pytest.mark.slow
def test_editable_modules_of_any_layout_come_from_the_sources(pure, isolated, environment):
    pure.write({"click.py": "raise SystemExit('a project file was imported')"})
    try:
        install(pure, environment, "-e", ".", env=isolated)
    finally:
        (pure.folder / "click.py").unlink()
    pure.write({"single.py": "VALUE = 2", "python/lib/deep/space/a.py": "VALUE = 3"})
    pure.write({"flat/new.py": "class New: pass", "flat/__main__.py": "print('main')"})
    pure.write({"stray.py": ""})
    code = """
        import importlib.resources, importlib.util, inspect, pkgutil
        import deep.space.a, flat.new, single
        print(single.VALUE, deep.space.a.VALUE, inspect.getsource(flat.new.New).strip())
        print(importlib.resources.files("flat").joinpath("data.txt").read_text())
        print(*[module.name for module in pkgutil.iter_modules(flat.__path__)])
        print(importlib.util.find_spec("stray"))
    """
    expected = ["2 3 class New: pass", "data", "__main__ new", "None"]
    assert environment.evaluate(code).splitlines() == expected
    assert environment.run("-m", "flat") == "main"
    frontend(pure, "pip", "--python", environment.python, "uninstall", "--yes", "pure")
    assert environment.evaluate("import importlib.util as u; print(u.find_spec('flat'))") == "None"


@pytest.mark.slow
def test_torch_op_is_editable_and_built_for_the_installed_torch(projects, isolated, environment):
    project = projects.example("torch_op")
    environment.install("torch==2.5.1", "numpy")
    said = install(
        project, environment, "-e", ".", "-C", "config=cu124", "-Carch=9.0", env=isolated
    )
    assert "building for torch 2.5, since 2.5.1 is installed" in said
    assert "torch-op-0.1.0+cu124.torch2.5" in said.replace("_", "-")
    assert environment.check("torch_op", "cpu").startswith("2.5.1")
    edit(project.folder / "torch_op/__init__.py", '"0.1.0"', '"edited"')
    # In the project's folder, where the package has no _ops.so.
    code = "import torch_op; print(torch_op.__version__)"
    assert run(environment.python, "-Bc", code, cwd=project.folder).strip() == "edited"
    shutil.rmtree(environment.folder)


@pytest.mark.slow
def test_of_the_projects_matrix_it_takes_the_first_config_and_newest_torch(projects, tmp_path):
    project = projects.example("torch_op")
    with (project.folder / "pyproject.toml").open("a") as pyproject:
        pyproject.write('config = ["cpu", "cu124"]\ntorch = ["2.5.0", "2.4.0"]\n')
    said = build(project, tmp_path, "-Clocal-version={config}.torch{torch}")
    assert (tmp_path / "torch_op-0.1.0.tar.gz").exists()
    assert the_wheel(tmp_path).metadata["Version"] == "0.1.0+cpu.torch2.5"
    assert "building for cpu, the first config" in said
    assert "building for torch 2.5.0, the newest" in said


@pytest.mark.slow
def test_the_sdist_is_reproducible_and_holds_no_litter(pure, tmp_path):
    kept = ["docs/index.md", "vendor/MODULE.bazel", "flat/ignored.py", "flat/.hidden/数é"]
    pure.write(dict.fromkeys(kept, "") | {"pytools.lock": '{"format": 1, "sdks": {}}'})
    build(pure, tmp_path / "first", "--sdist")
    own = {"PKG-INFO", "MODULE.bazel", "BUILD", ".bazelrc", "pyproject.toml", "pytools.lock"}
    own |= {"single.py", "flat/__init__.py", "flat/data.txt", "python/lib/deep/__init__.py"}
    assert sdist_names(tmp_path / "first") == {*own, *kept, "python/lib/deep/space/a.py"}

    litter = ["dist/old.txt", "env/pyvenv.cfg", ".env", "docs/__pycache__/a.pyc", "notes.log"]
    pure.write(dict.fromkeys(litter, "") | {".gitignore": "*.log\nignored.py"})
    (pure.folder / "bazel-out").symlink_to(tmp_path / "first")
    commit_all(pure.folder)
    os.utime(pure.folder / "single.py", (0, 0))
    (pure.folder / "single.py").chmod(0o600)
    build(pure, tmp_path / "second", "--sdist")
    first, second = (tmp_path / name / "pure-1.0.tar.gz" for name in ("first", "second"))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(("tag", "dirty"), [("vendored", False), ("v2.0", False), ("v2.0", True)])
def test_a_version_from_git_survives_the_sdist(pure, tmp_path, tag, dirty):
    settings = '[tool.pytools]\nlocal-version = "{config}.{git}"\nversion-tag = "v{version}"'
    pure.write({"pyproject.toml": PURE_PYPROJECT + settings})
    commit_all(pure.folder)
    git(pure.folder, "tag", tag)
    pure.write({"single.py": "changed = True"} if dirty else {})
    version = pure.build(env=git_variables()).wheel().metadata["Version"]
    assert version != "1.0"
    build(pure, tmp_path)
    assert (tmp_path / f"pure-{version}.tar.gz").exists()
    assert the_wheel(tmp_path).name == f"pure-{version}-py3-none-any.whl"
    assert the_wheel(tmp_path).metadata["Version"] == version


@pytest.mark.slow
def test_of_several_wheels_it_takes_its_own_or_the_named_one(pure, tmp_path):
    other = {"BUILD": PURE_BUILD, "pyproject.toml": PURE_PYPROJECT.replace("pure", "other")}
    pure.write(other | {"single.py": ""}, package="other")
    build(pure, tmp_path / "own", "--wheel")
    assert the_wheel(tmp_path / "own").metadata["Name"] == "pure"
    build(pure, tmp_path / "named", "-Ctarget=//other:wheel")
    assert the_wheel(tmp_path / "named").metadata["Name"] == "other"
    build(pure, tmp_path / "below", "--wheel", "other")
    assert the_wheel(tmp_path / "below").metadata["Name"] == "other"
    assert "would lack" in build(pure, tmp_path, "--sdist", "other", expect=1)

    third = other | {"pyproject.toml": PURE_PYPROJECT.replace("pure", "third"), "single.py": ""}
    pure.write(third, package="third")
    pure.write({"BUILD": ""})
    assert "-C target=//other:wheel" in build(pure, tmp_path, "--wheel", expect=1)
    assert not bazel_traces(pure.folder)


@pytest.mark.slow
def test_a_wheel_with_a_built_torch_is_refused_before_that_is_built(pure, tmp_path):
    write_stack(pure)  # With no lock, its build would fail for another reason.
    output = build(pure, tmp_path, "--wheel", "-Ctarget=//:ops", expect=1)
    assert "comes with further wheels" in output


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("confg=cu124", "unknown config setting 'confg'. Did you mean 'config'?"),
        ("config=cu142", "unknown config 'cu142'. Did you mean 'cu124'?"),
        ("config=cpu,cu124", "asks for several wheels"),
        ("python=3.12", "the wheel is for the Python that runs the build"),
        ("debug", "`-C debug` needs a value"),
        ("jobs=many", "must be a whole number"),
    ],
)
def test_a_bad_setting_is_refused_with_its_fix(tmp_path, setting, message):
    project = Project(tmp_path)
    project.write({"MODULE.bazel": "", "pyproject.toml": PURE_PYPROJECT})
    assert message in build(project, tmp_path, "--wheel", f"-C{setting}", expect=1)


@pytest.mark.slow
def test_xla_op_gets_its_version_from_git_through_an_sdist(projects, tmp_path):
    project = projects.example("xla_op")
    commit_all(project.folder)
    git(project.folder, "tag", "v2.0")
    build(project, tmp_path)
    assert the_wheel(tmp_path).name.startswith("xla_op-2.0-cp310-abi3-")
