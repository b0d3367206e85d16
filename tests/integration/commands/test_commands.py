"""The commands: what they print, how they exit, and what they leave behind."""

import json
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from gpuwheel.common.paths import cache_dir
from gpuwheel.project.project import Project
from support.environments import Environment
from support.processes import running_compilers
from support.sdks import ROOT
from support.small_wheels import (
    ENDLESS,
    ENDLESS_LIBRARY,
    PRINT_ANSWER,
    WHEEL,
    add_wheel,
    package_of,
)

FAILS_ON_CUDA = {"kernel.cu": "int broken = ;"}
WITH_KERNEL = 'gpu_library(name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"])\n'


@pytest.fixture(scope="module")
def project(projects):
    return projects.empty()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_bazel_is_the_pinned_release(project):
    pinned = (ROOT / ".bazelversion").read_text().strip()
    assert pinned == "8.7.0"
    assert pinned in project.run("bazel", "--version").stdout
    assert f"Build label: {pinned}" in project.run("bazel", "version").stdout


def test_json_has_the_documented_shape(project):
    target = add_wheel(project)
    result = project.build(target).json
    assert list(result) == [
        "format",
        "wheels",
        "bundles",
        "failed",
        "skipped",
        "compiles",
        "cache_hits",
        "seconds",
    ]
    (wheel,) = result["wheels"]
    assert " ".join(wheel) == "path sha256 target config python torch platform archs"
    assert list(wheel.values())[2:] == [target, "cpu", "3.11", None, "x86_64", []]
    assert (result["format"], result["compiles"], result["failed"]) == (1, 2, [])


def test_a_build_writes_only_its_wheels_into_the_project(project):
    package = package_of(add_wheel(project))
    before = set(project.folder.rglob("*"))
    printed = project.run("build", package, "--out=only").stdout
    (wheel,) = (project.folder / "only").iterdir()
    assert set(project.folder.rglob("*")) - before == {wheel, wheel.parent}
    assert printed.startswith(f"only/{wheel.name}")
    assert wheel.stat().st_mode & 0o200


def test_a_build_ends_with_a_table_here_and_in_the_job_summary(project, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("An earlier step.\n")
    unseen = {"answer.c": 'const char* answer(void) { return "table"; }'}
    built = project.build(
        add_wheel(project, WITH_KERNEL, files=unseen),
        "--config=cu124",
        "--arch=8.0,9.0",
        env={"GITHUB_STEP_SUMMARY": str(summary)},
    )
    wheel = built.wheel()
    size = f"{len(wheel.bytes) / 1000:.0f} kB"
    totals = rf"1 wheel in [0-9.]+ s: {built.json['compiles']} compiles, [0-9]+ cache hits?"
    heading, row, last = built.stderr.splitlines()[-3:]
    assert heading.split() == ["wheel", "size", "architectures"]
    assert row == f"dist/{wheel.name}  {size}  sm_80 sm_90"
    assert re.fullmatch(totals, last)
    assert summary.read_text().splitlines() == [
        "An earlier step.",
        "",
        "| wheel | size | architectures |",
        "|---|--:|---|",
        f"| {wheel.name} | {size} | sm_80 sm_90 |",
        "",
        last,
    ]


def test_a_dry_run_lists_cells_and_builds_nothing(project):
    target = add_wheel(project, WITH_KERNEL, files=FAILS_ON_CUDA)
    flags = ["--dry-run", "--config=cpu,cu124", "--python=3.9,3.10", "--out=dry"]
    result = project.build(target, *flags, env={"TORCH_CUDA_ARCH_LIST": "Ampere"}).json
    ampere = ["sm_80", "sm_86", "compute_86"]
    assert [(w["config"], w["python"], w["archs"]) for w in result["wheels"]] == [
        ("cpu", "3.9", []),
        ("cpu", "3.10", []),
        ("cu124", "3.9", ampere),
        ("cu124", "3.10", ampere),
    ]
    assert not (project.folder / "dry").exists()


def test_options_that_have_no_effect_get_a_warning(project):
    warnings = project.build(add_wheel(project), "--dry-run", "--arch=9.0", "--torch=2.5.0").stderr
    assert "no wheel will hold code for 9.0, since this build is for cpu" in warnings
    assert "--torch has no effect" in warnings


def test_only_the_tag_manual_hides_a_wheel(project):
    def found(tag):
        target = add_wheel(project, wheel=WHEEL.replace("deps", f'tags = ["a", "{tag}"], deps'))
        return project.build(
            target.replace(":wheel", ":all"), "--dry-run", expect=2 * (tag == "manual")
        )

    assert len(found("not-manual").json["wheels"]) == 1
    assert "found no gpu_wheel" in found("manual").stderr


def test_plain_bazel_reads_the_same_variables_and_not_the_users_bazelrc(project, tmp_path):
    (tmp_path / ".bazelrc").write_text("build --copt=-DLEAKED\n")
    variables = {
        "TORCH_CUDA_ARCH_LIST": "8.9",
        "HOME": str(tmp_path),
        "PYTOOLS_CACHE_DIR": str(cache_dir()),
    }
    library = add_wheel(project, WITH_KERNEL).replace(":wheel", ":lib")
    actions = project.run("bazel", "aquery", "--config=cu124", library, env=variables).stdout
    assert set(re.findall(r",code=(\w+)", actions)) == {"sm_89"}
    assert "answer.c" in actions
    assert "LEAKED" not in actions


def test_a_failed_build_delivers_nothing_unless_told_to_keep_going(project):
    target = add_wheel(project, WITH_KERNEL, files=FAILS_ON_CUDA)
    project.write({"kept/old.whl": "old"})
    before = snapshot(project.folder / "kept")
    stopped = project.build(target, "--config=cpu,cu124", "--out=kept", expect=1)
    assert "kernel.cu(1): error" in stopped.stderr
    assert snapshot(project.folder / "kept") == before

    went_on = project.build(target, "--config=cpu,cu124", "--out=kept", "--keep-going", expect=1)
    assert went_on.wheel().entry["config"] == "cpu"
    assert went_on.json["failed"] == [
        {"target": target, "config": "cu124", "python": "3.11", "torch": None, "platform": "x86_64"}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config=cu142"], "unknown config 'cu142'. Did you mean 'cu124'?"),
        (["--config=cu124", "--arch=10.0"], "cu124 cannot compile for '10.0'"),
        (["--jobs=0"], "--jobs must be a whole number"),
        (["--out=MODULE.bazel/dist"], "is not a writable folder"),
        (["no/such/folder"], "does not exist"),
        (["//no/such:target"], "no such package"),
        (["--no-such-option"], "No such option"),
        (["{wheel}", "--", "--no_such_flag"], "Unrecognized option"),
        (["--", "--config=cu124"], "cannot follow `--`"),
        (["{library}"], "is not a wheel"),
    ],
)
def test_bad_usage_exits_2_and_leaves_the_output_alone(project, arguments, message):
    wheel = add_wheel(project)
    labels = {"wheel": wheel, "library": wheel.replace(":wheel", ":lib")}
    project.write({"dist/old.whl": "old"})
    before = snapshot(project.folder / "dist")
    result = project.build(*(argument.format(**labels) for argument in arguments), expect=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert snapshot(project.folder / "dist") == before


def test_an_interrupt_exits_130_and_stops_the_compilers(project):
    target = add_wheel(project, ENDLESS_LIBRARY, files=ENDLESS)
    source = f"{package_of(target)}/never_ends.cc"

    command = [*project.command, "build", target, "--out=interrupted"]
    with subprocess.Popen(command, cwd=project.folder, stderr=subprocess.DEVNULL) as process:
        while not running_compilers(source):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    assert not running_compilers(source)
    assert not (project.folder / "interrupted").exists()


def test_configs_lists_what_can_be_built(project):
    offer = project.run("configs", "--json").json
    cuda = "cu118 cu121 cu124 cu126 cu128 cu129 cu130 cu132"
    rocm = "rocm5.7 rocm6.1 rocm6.4 rocm7.2"
    declared = "rocm5.6 rocm6.2 rocm6.3 rocm7.0 rocm7.1"
    assert " ".join(c["name"] for c in offer["configs"]) == f"cpu {cuda} {rocm} {declared} xpu"
    assert " ".join(offer["pythons"]) == "3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t"
    fits = {torch["version"]: torch["configs"] for torch in offer["torches"]}
    assert list(fits) == ["2.1.0", *(f"2.{minor}.0" for minor in range(3, 14)), "2.14.1"]
    assert " ".join(fits["2.11.0"]) == f"cpu cu126 cu128 cu129 cu130 cu132 {rocm} xpu"
    assert re.search(r"^cu124 +nvcc 12\.4 +sm_75", project.run("configs").stdout, re.M)


@pytest.mark.slow
def test_lock_adds_an_exact_python_to_the_project(project, tmp_path):
    target = add_wheel(project)
    refused = project.build(target, "--python=3.10.12", expect=3)
    assert "Run `pytools lock --python=3.10.12`" in refused.stderr

    project.run("lock", "--python=3.10.12,3.11")
    text = (project.folder / "pytools.lock").read_text()
    assert list(json.loads(text)["sdks"]) == ["python-3.10.12"]
    assert "://" not in text

    wheel = project.build(target, "--python=3.10.12").wheel(python="3.10.12")
    environment = Environment(tmp_path / "env", "3.10.12", project.folder).install_wheel(wheel)
    assert (
        environment.evaluate(f"{PRINT_ANSWER}; import sys; print(sys.version[:7])") == "42\n3.10.12"
    )

    assert "locked already" in project.run("lock", "--python=3.10.12").stdout
    assert "cannot provide" in project.run("lock", "--python=3.10.999", expect=3).stderr
    assert (project.folder / "pytools.lock").read_text() == text


@pytest.mark.slow
@pytest.mark.parametrize("withheld", ["--override_module", "GPUWHEEL_CATALOG"])
def test_a_bazel_that_pytools_did_not_start_says_so(projects, tmp_path, withheld):
    project = projects.example("softmax")
    bazel = Project.open(project.folder, {}, print).bazel()
    command = []
    for argument in bazel.command:
        if argument.endswith(".bazelrc") and "/settings/" in argument:
            lines = Path(argument.partition("=")[2]).read_text().splitlines()
            kept = [line for line in lines if not shlex.split(line)[1].startswith(withheld)]
            (tmp_path / "rc").write_text("\n".join(kept))
            argument = f"--bazelrc={tmp_path / 'rc'}"
        command.append(argument)
    environment = {name: value for name, value in bazel.environment.items() if name != withheld}
    done = subprocess.run(
        [*command, "build", "//:wheel"],
        cwd=project.folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "pytools bazel" in done.stderr
