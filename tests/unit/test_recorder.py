"""How the recorder reads a project's compile commands."""

import shlex

import pytest

from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.probes import is_probe


def parse(line, folder="/build"):
    compiler, *arguments = shlex.split(line)
    return Command.parse(compiler, str(folder), arguments)


def test_paths_macros_and_the_dependency_file_are_told_apart():
    command = parse("c++ -Ia -isystem b -DX=1 -D Y -include c.h -MD -MT t -MF t.d -c s.cc -o s.o")
    assert (command.search, command.forced, command.macros) == (["a", "b"], ["c.h"], ["X=1", "Y"])
    assert (command.sources, command.output) == (["s.cc"], "s.o")
    assert (command.depfile, command.depfile_target) == ("t.d", "t")
    renamed = command.arguments(lambda path: path and f"/new/{path}")
    assert " ".join(renamed) == (
        "-I/new/a -isystem /new/b -DX=1 -D Y -include /new/c.h -c /new/s.cc -o /new/s.o"
    )


def test_only_nvcc_takes_a_list_of_folders():
    assert parse("nvcc -I=a,b -c k.cu").search == ["a", "b"]
    assert parse("cc -Ia,b -c k.c").search == ["a,b"]


def test_the_outputs_have_the_compilers_default_names():
    command = parse("cc -MMD -c src/a.c")
    assert (command.output, command.depfile) == ("a.o", "a.d")


@pytest.mark.parametrize("option", ["@flags.rsp", "--options-file flags.rsp", "-optf=flags.rsp"])
def test_a_response_file_is_read(tmp_path, option):
    (tmp_path / "flags.rsp").write_text('-I"with space" -DA')
    command = parse(f"nvcc {option} -c k.cu", tmp_path)
    assert (command.search, command.macros, command.others) == (["with space"], ["A"], ["-c"])


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("cc -c a.c", (False, False, False)),
        ("nvcc -dc k.cu -o k.o", (False, False, False)),
        ("cc -E a.c", (True, False, False)),
        ("cc -shared a.o -o a.so", (False, True, False)),
        ("cc a.c -o generator", (False, True, True)),
    ],
)
def test_questions_compiles_and_links_are_told_apart(line, kind):
    command = parse(line)
    assert (command.is_question, command.links, command.links_a_program) == kind


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cc -c /b/CMakeFiles/CMakeScratch/TryCompile-a/src.c", True),
        ("cc -c /b/meson-private/tmp1/testfile.c", True),
        ("cc -c conftest.c", True),
        ("cc -c /project/a.c -o CMakeFiles/lib.dir/a.c.o", False),
    ],
)
def test_configure_probes_run_for_real(line, expected):
    assert is_probe(parse(line), []) is expected


def test_a_temporary_file_is_a_probe_unless_it_is_in_a_build_tree(tmp_path):
    command = parse(f"cc -c {tmp_path}/build/generated.c")
    assert is_probe(command, [str(tmp_path)])
    (tmp_path / "build").mkdir()
    (tmp_path / "build/build.ninja").touch()
    assert not is_probe(command, [str(tmp_path)])
