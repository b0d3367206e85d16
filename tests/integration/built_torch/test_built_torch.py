"""Wheels whose `torch` is a source_wheel. `benchmarks/run pytorch` has the real one."""

import json
import re
from pathlib import Path

import pytest

from support.small_torch import write_stack
from support.wheels import Wheel

BUILT = r"cpu\.torchbuild[0-9a-f]{8}"


@pytest.fixture(scope="module")
def stack(projects, is_slow_run):
    project = projects.empty()
    write_stack(project)
    project.run("lock", "//:vision", "--python=3.11,3.12" if is_slow_run else "--python=3.11")
    return project


def answer_of(environment, module, *wheels):
    environment.install("--reinstall", "--no-index", *(wheel.path for wheel in wheels))
    return environment.evaluate(f"import torch, {module}; print({module}.answer())")


@pytest.mark.parametrize(("name", "answer"), [("vision", "6"), ("ops", "17")])
def test_a_wheel_comes_with_its_torch_and_requires_exactly_that(stack, environment, name, answer):
    built = stack.test(f"//:{name}")
    torch, wheel = built.wheel(target="//:torch"), built.wheel(target=f"//:{name}")
    version = torch.metadata["Version"]
    assert re.fullmatch(rf"2\.6\.0\+{BUILT}", version)
    assert wheel.metadata["Version"] == "1+" + version.partition("+")[2]
    assert f"torch=={version}" in wheel.metadata.get_all("Requires-Dist")
    assert "$ORIGIN/torch/lib" in wheel.readelf("--dynamic")
    assert torch.name in wheel.sbom("build")
    assert [status for status, _ in built.verdicts] == ["passed"]
    assert answer_of(environment, name, torch, wheel) == answer
    stack.run("verify", torch.path, wheel.path)

    alone = stack.build("//:torch")
    assert (alone.json["compiles"], alone.wheel().bytes) == (0, torch.bytes)


def test_debug_reaches_the_second_wheel_of_a_bundle_alone(stack):
    plain = stack.build("//:torch").wheel()
    built = stack.build("//:stack", "--debug")
    assert built.json["compiles"] == 1
    folder = stack.folder / "dist/stack-cpu-py3.11"
    torch, vision = json.loads((folder / "manifest.json").read_text())["wheels"]
    assert (torch["target"], torch["kind"]) == ("//:torch", "built")
    assert Wheel(folder / torch["file"]).bytes == plain.bytes
    assert re.fullmatch(rf"1\+{BUILT}\.debug", vision["version"])
    assert ".debug_info" in Wheel(folder / vision["file"]).readelf("--sections")


@pytest.mark.slow
def test_every_python_has_one_version_and_another_build_has_another(stack):
    first = stack.build("//:torch").wheel().metadata["Version"]
    both = stack.build("//:torch", "--python=3.11,3.12")
    assert {wheel.metadata["Version"] for wheel in both.wheels} == {first}
    assert len(stack.test("//:ops", "//:vision", "--python=3.11,3.12").wheels) == 6

    source = stack.folder / "torch/csrc/c10.cpp"
    text = source.read_text()
    source.write_text(text + "int more;\n")
    edited = stack.build("//:torch").wheel().metadata["Version"]
    source.write_text(text)
    write_stack(stack, {"USE_MORE": "1"})
    configured = stack.build("//:torch").wheel().metadata["Version"]
    write_stack(stack)
    assert len({first, edited, configured}) == 3


@pytest.mark.slow
def test_every_object_gets_the_string_abi_that_the_torch_has(stack, environment):
    write_stack(stack, {"_GLIBCXX_USE_CXX11_ABI": "0"})
    built = stack.build("//:ops", "//:vision")
    write_stack(stack, {"OTHER_SWITCH": "0"})
    refusals = [stack.build(target, expect=2).stderr for target in ("//:ops", "//:vision")]
    write_stack(stack)
    torch = built.wheel(target="//:torch")
    for name, answer in {"ops": "17", "vision": "6"}.items():
        wheel = built.wheel(target=f"//:{name}")
        assert "_ZN2at6lengthERKSs" in wheel.readelf("--dyn-syms")
        assert answer_of(environment, name, torch, wheel) == answer
    for refusal in refusals:
        assert "//:torch has the old C++ string ABI" in refusal
        assert '"_GLIBCXX_USE_CXX11_ABI": "0"' in refusal


@pytest.mark.slow
def test_a_cuda_wheel_takes_the_torch_of_its_own_config(stack):
    built = stack.build("//:ops", "--config=cu124", "--arch=8.0")
    torch, ops = built.wheel(target="//:torch"), built.wheel(target="//:ops")
    assert torch.vendor_archs("libtorch_cuda") == ops.vendor_archs() == {"sm_80"}
    assert f"torch=={torch.metadata['Version']}" in ops.metadata.get_all("Requires-Dist")
    assert "+cu124.torchbuild" in ops.name


@pytest.mark.slow
def test_plain_bazel_gives_the_same_two_wheels(stack):
    wheels = {wheel.name: wheel.bytes for wheel in stack.build("//:ops").wheels}
    stack.run("bazel", "build", "--@gpuwheel//:python=3.11", "//:ops")
    assert {p.name: p.read_bytes() for p in (stack.folder / "bazel-bin/ops").iterdir()} == wheels


@pytest.mark.slow
def test_bazel_7_gives_the_same_two_wheels(stack):
    wheels = {wheel.name: wheel.bytes for wheel in stack.build("//:ops").wheels}
    (stack.folder / ".bazelversion").write_text("7.7.1\n")
    try:
        assert {wheel.name: wheel.bytes for wheel in stack.build("//:ops").wheels} == wheels
    finally:
        (stack.folder / ".bazelversion").unlink()


@pytest.mark.slow
def test_a_wheel_for_many_pythons_comes_with_the_torch_of_each(stack):
    stable = 'srcs = ["ops/ops.cc"], module = "ops", abi3 = "3.11", deps = [":count"]'
    rules = f"""
    py_extension(name = "stable", {stable})
    gpu_wheel(name = "abi3", pyproject = "ops/pyproject.toml", torch = ":torch", deps = [":stable"])
    """
    write_stack(stack, more=rules)
    built = stack.test("//:abi3", "--python=3.11,3.12")
    write_stack(stack)
    assert [wheel.name.split("-")[3] for wheel in built.wheels] == ["abi3", "cp311", "cp312"]
    assert [status for status, _ in built.verdicts] == ["passed"] * 2


@pytest.mark.slow
def test_a_renamed_torch_is_not_required_beside_pypis(stack):
    rules = f"""
    source_wheel(name = "ours", srcs = glob(["torch/**"]), distribution = "our-torch")
    source_wheel(name = "both", {THEIRS}, torch = ":ours")
    """
    write_stack(stack, more=rules)
    stack.run("lock", "//:both", "--python=3.11")
    refused = stack.build("//:both", expect=2)
    write_stack(stack)
    assert "vision requires torch, and is built against our-torch" in refused.stderr


@pytest.mark.slow
def test_a_pure_project_takes_the_torch_of_its_deps(stack):
    setup = "import setuptools, torch, vision\nsetuptools.setup(name='models', "
    setup += "version=str(vision.answer()), py_modules=['models'])"
    stack.write({"setup.py": setup, "models.py": ""}, "models")
    rule = 'name = "models", srcs = glob(["models/**"]), pure = True, deps = [":vision"]'
    write_stack(stack, more=f"    source_wheel({rule})\n")
    stack.run("lock", "//:models", "--python=3.11")
    built = stack.build("//:models")
    write_stack(stack)
    assert built.wheel().name == "models-6-py3-none-any.whl"


@pytest.mark.slow
def test_an_editor_gets_the_headers_of_a_torch_that_has_just_been_edited(stack):
    stack.build("//:ops")
    stack.write({"new.h": "// New.\n"}, "torch/torch/include/c10")
    stack.build("//:ops", "--compile-commands")
    (stack.folder / "torch/torch/include/c10/new.h").unlink()
    commands = json.loads((stack.folder / "compile_commands.json").read_text())
    (words,) = [each["arguments"] for each in commands if each["file"].endswith("count.cc")]
    folders = [word.removeprefix("-isystem") for word in words]
    assert any(Path(folder, "c10/new.h").is_file() for folder in folders)


def test_a_query_for_the_wheels_does_not_make_bazel_analyse_the_compiles_again(stack):
    stack.build("//:torch", "--verbose")
    stack.write({"NOTES": "Any new file makes `pytools` query again."})
    again = stack.build("//:torch", "--verbose")
    assert set(re.findall(r"(\d+) targets? configured", again.stderr)) == {"0"}


def test_an_index_keeps_them_apart_from_wheels_for_a_published_torch(stack, tmp_path):
    built = stack.build("//:ops", f"--out={tmp_path / 'wheels'}")
    stack.run("index", tmp_path / "wheels", f"--out={tmp_path / 'site'}")
    variant = built.wheel(target="//:ops").metadata["Version"].partition("+")[2]
    folders = [path.parent for path in (tmp_path / "site").rglob("*.whl")]
    assert sorted(folders) == [tmp_path / "site" / variant / name for name in ("ops", "torch")]


@pytest.mark.parametrize("target", ["//:ops", "//:stack"])
def test_a_torch_with_no_label_cannot_be_required(stack, target):
    refused = stack.build(target, "--local-version=", "--dry-run", expect=2)
    assert "`local-version` is empty" in refused.stderr


OURS = 'pyproject = "ops/pyproject.toml", deps = [":native"]'
THEIRS = 'srcs = glob(["vision/**"])'


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (f'gpu_wheel(name = "bad", {OURS}, torch = "2.6.0")', "use --torch"),
        (f'gpu_wheel(name = "bad", {OURS}, torch = ":word")', "is no source_wheel"),
        (f'gpu_wheel(name = "bad", {OURS}, torch = ":vision")', "is itself built against a torch"),
        (f'gpu_wheel(name = "bad", {OURS}, torch = ":torch", stable_torch = "2.10")', "Remove one"),
        (f'source_wheel(name = "bad", {THEIRS}, torch = ":torch", pure = True)', "is `pure`"),
        (f'source_wheel(name = "bad", {THEIRS}, deps = [":ops"])', "Give both the same `torch`"),
        (
            f'gpu_wheel(name = "locked", {OURS})\n'
            f'    source_wheel(name = "bad", {THEIRS}, torch = ":torch", deps = [":locked"])',
            "Give both the same `torch`",
        ),
        (
            f'gpu_wheel(name = "locked", {OURS})\n'
            '    wheel_bundle(name = "bad", wheels = [":locked", ":vision"])',
            "are for several torches",
        ),
        (
            f'gpu_wheel(name = "cuda", {OURS}, torch = ":torch", configs = ["cu124"])\n'
            '    wheel_bundle(name = "bad", wheels = [":cuda", ":vision"])',
            "are for several torches",
        ),
        (
            'source_wheel(name = "cuda", srcs = glob(["torch/**"]), configs = ["cu124"])\n'
            f'    gpu_wheel(name = "bad", {OURS}, torch = ":cuda")',
            "does not support cpu",
        ),
    ],
)
def test_a_mistake_is_refused_before_anything_is_built(stack, rules, message):
    write_stack(stack, more=f"    {rules}\n")
    refused = stack.run("bazel", "build", "--nobuild", "//:bad", expect=1)
    write_stack(stack)
    assert message in refused.stderr
