"""repacked_wheel, over small published wheels."""

import itertools
from pathlib import Path

import pytest

from support.git import commit_all, git, git_variables
from support.sdks import binutil, run
from support.small_wheels import MODULE, PRINT_ANSWER

pytestmark = pytest.mark.slow

ONE_FOR_EACH_PYTHON = "markupsafe==3.0.2"
ABI3 = "psutil==7.0.0"
PURE_WITH_A_SCRIPT = "jmespath==0.10.0"

LOAD = 'load("@gpuwheel//:defs.bzl", "py_extension", "repacked_wheel")\n'
PATCH = "--- a/markupsafe/__init__.py\n+++ b/markupsafe/__init__.py\n@@ -1,0 +2 @@\n+PATCHED = 1\n"

_numbers = itertools.count()


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    made.run(
        "lock",
        "--upstream=MarkupSafe==3.0.2",
        f"--upstream={ABI3}",
        "--upstream",
        PURE_WITH_A_SCRIPT,
    )
    return made


def add_repack(project, attributes="", upstream=ONE_FOR_EACH_PYTHON, rules="", files=None):
    """Returns the new package's folder, and its wheel's label."""
    package = f"case{next(_numbers)}"
    rule = f'repacked_wheel(name = "wheel", upstream = "{upstream}", {attributes})\n'
    project.write({"BUILD": LOAD + rules + rule} | (files or {}), package)
    return project.folder / package, f"//{package}:wheel"


def test_it_changes_a_wheel_for_each_python_that_upstream_has(project, environment):
    attributes = """
        distribution = "Our.Markup", version = "4.0",
        drop = ["markupsafe/*.c", "markupsafe/py.typed"], patches = ["flag.patch"],
        add = {"typed": "markupsafe/py.typed", "notes.txt": "markupsafe/docs/"},
        add_requirements = ["six>=1.16"], license_files = ["NOTICE"]
    """
    files = {"flag.patch": PATCH, "typed": "new", "notes.txt": "", "NOTICE": "ours"}
    _, label = add_repack(project, attributes, files=files)
    built = project.build(label, "--python=3.8,3.10,3.11")
    assert [(cell["python"], cell["reason"]) for cell in built.json["skipped"]] == [
        ("3.8", "markupsafe==3.0.2 has wheels only for Python 3.9, 3.10, 3.11, 3.12, 3.13")
    ]
    assert [wheel.name.split("-manylinux")[0] for wheel in built.wheels] == [
        "our_markup-4.0+cpu-cp310-cp310",
        "our_markup-4.0+cpu-cp311-cp311",
    ]
    fetched = Path(project.run("bazel", "info", "output_base").stdout.strip(), "external")
    assert len(list(fetched.glob("*+gpuwheel.wheel-markupsafe-*/sdk"))) == 2
    wheel = built.wheel(python="3.11")
    wheel.check_record()
    assert [name.removeprefix("markupsafe/") for name in wheel.payload] == [
        *("__init__.py", "_native.py", "_speedups.cpython-311-x86_64-linux-gnu.so"),
        *("_speedups.pyi", "docs/notes.txt", "py.typed"),
    ]
    assert wheel.members["markupsafe/py.typed"] == b"new"
    assert wheel.sbom("upstream")["markupsafe"] in (project.folder / "pytools.lock").read_text()
    assert list(wheel.sbom("bundled")) == ["markupsafe/_speedups.cpython-311-x86_64-linux-gnu.so"]
    assert "Copyright 2010 Pallets" in wheel.dist_info("LICENSE.txt")
    assert wheel.dist_info("licenses/NOTICE") == "ours"
    assert "Redistribution and use" in wheel.metadata["License"]
    notice, own = wheel.metadata.get_payload().split("\n\n", 1)
    assert "repacked from the published wheel of MarkupSafe 3.0.2" in notice
    assert "_speedups.cpython-311" in notice
    assert own.startswith("# MarkupSafe")
    code = "import six, markupsafe as m, markupsafe._speedups; print(m.PATCHED, m.escape('<'))"
    assert environment.install_wheel(wheel).evaluate(code) == "1 &lt;"


def test_a_wheel_for_many_pythons_stays_one(project, environment):
    _, abi3 = add_repack(project, 'drop_requirements = ["PyTest"]', ABI3)
    _, pure = add_repack(project, 'distribution = "queries"', PURE_WITH_A_SCRIPT)
    first, second = project.build(abi3, pure, "--python=3.10,3.11").wheels
    assert first.name.startswith("psutil-7.0.0+cpu-cp36-abi3-manylinux")
    required = {text.split(";")[0].strip() for text in first.metadata.get_all("Requires-Dist")}
    assert required & {"pytest", "pytest-xdist"} == {"pytest-xdist"}
    assert second.name == "queries-0.10.0-py2.py3-none-any.whl"
    assert "Tag: py2-none-any\nTag: py3-none-any\n" in second.dist_info("WHEEL")
    assert (environment.install_wheel(second).folder / "bin/jp.py").exists()


def test_it_bundles_what_its_binaries_need_and_no_more(project, environment):
    extension = (
        'cc_import(name = "outer", interface_library = "libouter.so", system_provided = True)\n'
        'py_extension(name = "native", module = "small", srcs = ["module.c"], deps = [":outer"])\n'
    )
    attributes = 'extensions = [":native"], bundle = glob(["*.so*"]), add = {"tool": "a/b/tool"}'
    sources = {
        "module.c": MODULE,
        "inner.c": 'const char* inner(void) { return "42"; }',
        "outer.c": "const char* inner(void); const char* answer(void) { return inner(); }",
        "tool.c": "int puts(const char*); const char* answer(void); int main() { puts(answer()); }",
    }
    folder, label = add_repack(project, attributes, rules=extension, files=sources)
    gcc = [binutil("gcc"), "-fPIC", "-L.", f"-Wl,-rpath,{folder}"]
    inputs = {"inner": ["inner.c"], "unused": ["inner.c"], "outer": ["outer.c", "-linner"]}
    for name, given in inputs.items():
        run(*gcc, *given, "-shared", f"-Wl,-soname,lib{name}.so", "-o", f"lib{name}.so", cwd=folder)
    run(*gcc, "tool.c", "-louter", "-Wl,-rpath-link,.", "-o", "tool", cwd=folder)
    (folder / "libc.so.6").write_text("Every system has this one.")

    wheel = project.build(label).wheel()
    bundled = [name for name in wheel.payload if ".libs/" in name]
    assert bundled == ["markupsafe.libs/libinner.so", "markupsafe.libs/libouter.so"]
    assert "path: [$ORIGIN/../../markupsafe.libs]" in wheel.readelf("--dynamic", "tool$")
    for library in folder.glob("*.so*"):
        library.unlink()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"
    assert run(*environment.folder.glob("lib/*/site-packages/a/b/tool"), env={}) == "42\n"


def test_a_needed_library_must_be_bundled_or_provided(project):
    rule = 'add = {"tool": "markupsafe/tool"}'
    for more, code in [("", 4), (', provided_libraries = ["libother.*"]', 0)]:
        folder, label = add_repack(project, rule + more, files={"main.c": "int main() {}"})
        run(binutil("gcc"), "-shared", "-fPIC", "main.c", "-o", "libother.so", cwd=folder)
        run(binutil("gcc"), "main.c", "-L.", "-Wl,--no-as-needed", "-lother", "-otool", cwd=folder)
        assert ("needs libother.so" in project.build(label, expect=code).stderr) == bool(code)


def test_its_version_can_come_from_git(project):
    _, label = add_repack(project)
    commit = commit_all(project.folder)
    build = [label, "--local-version={git}", "--version-tag=v{version}"]
    assert f"-3.0.2+{commit[:7]}" in project.build(*build, env=git_variables()).wheel().name
    git(project.folder, "tag", "v4.1")
    assert project.build(*build, env=git_variables()).wheel().metadata["Version"] == "4.1"


def test_a_wheel_without_its_binaries_can_be_installed(project, environment):
    _, label = add_repack(project, 'drop = ["*.so"]')
    wheel = project.build(label).wheel()
    assert wheel.name == "markupsafe-3.0.2+cpu-cp311-none-any.whl"
    assert environment.install_wheel(wheel).evaluate("import markupsafe; print('ok')") == "ok"


@pytest.mark.parametrize(
    ("attributes", "code", "message"),
    [
        ('drop = ["markupsafe/gone"]', 2, "'markupsafe/gone' in `drop` matches nothing"),
        ('add = {"BUILD": "markupsafe/py.typed"}', 2, "list it in `drop` too"),
        ('add = {"BUILD": "../outside"}', 2, "is not a path inside the wheel"),
        ('patches = ["BUILD"]', 2, "BUILD does not apply"),
        ('drop_requirements = ["numpy"]', 2, "unknown requirement 'numpy'"),
        ('add_requirements = ["a b"]', 2, "'a b' is not a requirement"),
        ('distribution = "a b"', 2, "`distribution` is 'a b'"),
        ('version = "new"', 2, "Give `version` one that PEP 440 allows"),
        ('configs = ["cu124"]', 4, "neither device code for it nor a use of its runtime"),
    ],
)
def test_a_mistake_is_named(project, attributes, code, message):
    _, label = add_repack(project, attributes)
    assert message in project.build(label, expect=code).stderr


def test_an_upstream_that_is_not_locked_says_how_to_lock_it(project):
    _, label = add_repack(project, upstream="Six==1.17.0")
    assert "`pytools lock --upstream=six==1.17.0`" in project.build(label, expect=3).stderr
    assert "must name one release" in project.run("lock", "--upstream=six>=1", expect=2).stderr
