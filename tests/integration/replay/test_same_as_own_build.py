"""A replayed build gives what the project's own build gives. Each line of the project is a trap."""

import re
import shutil
import subprocess

import pytest

from support.environments import Environment
from support.recordings import NOT_REPLAYED, recorded_units
from support.sdks import binutil
from support.setup_projects import MODULE
from support.wheels import Wheel

FILES = {
    "setup.py": """
        import os, tempfile
        os.environ["CFLAGS"] = "-O2 -DLEVEL=1 -DFAST=1"
        os.environ["CPATH"] = "by variable"
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext

        class Build(build_ext):
            def accepts(self, flag):
                with tempfile.NamedTemporaryFile("w", suffix=".c") as probe:
                    try:
                        return self.compiler.compile([probe.name], extra_postargs=[flag])
                    except Exception:
                        return False

            def build_extensions(self):
                os.makedirs(self.build_temp, exist_ok=True)
                with open(self.build_temp + "/made.h", "w") as header:
                    header.write("#define MADE 5")
                flags = filter(self.accepts, ["-fno-such-flag", "-fno-common"])
                self.extensions[0].extra_compile_args += flags
                self.extensions[0].include_dirs.append(self.build_temp)
                self.compiler.compile(["first.c"], self.build_temp)
                self.extensions[0].extra_objects = [self.build_temp + "/first.o"]
                super().build_extensions()

        main = Extension(
            "pk.main",
            ["main.c", "text.c", "a b/second.c"],
            include_dirs=["shadows"],
            define_macros=[("LEVEL", "2"), ("TEXT", '"$(x) \\\\"y"')],
            undef_macros=["FAST"],
        )
        extra = Extension("pk.extra", ["extra.c"], optional=True)
        setup(packages=["pk"], ext_modules=[main, extra], cmdclass={"build_ext": Build})
    """,
    "setup.cfg": """
        [metadata]
        name = traps
        version = 1.0
        [build_ext]
        define = FROM_CFG
        rpath = $ORIGIN/plugins
    """,
    "pk/__init__.py": "",
    "main.c": """
        #include <Python.h>
        #include "made.h"
        #include <variable.h>
        #define QUOTED(name) #name
        #define HEADER(name) QUOTED(parts/name.h)
        #include HEADER(computed)
        #if defined(FAST) || defined(NDEBUG)
        #error "a macro that setuptools would not define"
        #endif
        long count_a(void*), order, shadowed(void);
        static PyObject* facts(PyObject* self, PyObject* text) {
          return Py_BuildValue("iiiiislll", LEVEL, FROM_CFG, MADE, VARIABLE, COMPUTED, TEXT,
                               count_a(text), order, shadowed());
        }
    """
    + MODULE.replace("NAME", "main")
    .replace("ANSWER", "0")
    .replace('{"answer",', '{"facts", facts, METH_O, 0}, {"answer",'),
    # These macros leave no symbol, and read a layout that changed with Python 3.12.
    "text.c": """
        #include <Python.h>
        long count_a(void* text) {
          long count = 0;
          for (long i = 0; i < PyUnicode_GET_LENGTH(text); i++)
            count += PyUnicode_READ_CHAR(text, i) == 'a';
          return count;
        }
    """,
    # Constructors run in the order of the link.
    "first.c": "extern long order; __attribute__((constructor)) static void f() { order *= 7; }",
    "a b/second.c": """
        #include <Python.h>
        extern long order;
        __attribute__((constructor)) static void f() { order += 3; }
        long shadowed(void) { return SHADOWED; }
        int NAME;  // A macro of Python's token.h, which nothing here includes.
    """,
    # No file of the project names this one. The C library's headers do.
    "shadows/alloca.h": "#include_next <alloca.h>\n#define SHADOWED 9\n",
    "by variable/variable.h": "#define VARIABLE 6\n",
    "parts/computed.h": "#define COMPUTED 8\n",
    "extra.c": "#include <a_library_that_is_missing.h>\n",
}
FACTS = "import pk.main; print(pk.main.facts('banana'))"
RIGHT = """(2, 1, 5, 6, 8, '$(x) "y', 3, 21, 9)"""


@pytest.fixture(scope="module")
def project(projects):
    made = projects.existing()
    made.write(FILES)
    return made


@pytest.fixture(scope="module")
def replayed(project, tmp_path_factory):
    return project.build("--python=3.12", f"--out={tmp_path_factory.mktemp('replayed')}")


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment", "3.12")


def test_it_computes_what_its_own_flags_and_link_order_give(replayed, environment):
    wheel = replayed.wheel()
    assert wheel.payload == ["pk/__init__.py", "pk/main.cpython-312-x86_64-linux-gnu.so"]
    assert environment.install_wheel(wheel).evaluate(FACTS) == RIGHT
    assert "runpath: [$ORIGIN/plugins]" in wheel.readelf("--dynamic")
    assert "warning: extra.c did not compile, and the project's build went on." in replayed.stderr
    assert NOT_REPLAYED not in replayed.stderr


def test_one_action_runs_the_same_commands_and_gives_the_same(project, replayed, environment):
    recorded = {tuple(unit.arguments) for unit in recorded_units(project.path)}
    built = project.build("--python=3.12", "--way=general", "--verbose")
    printed = re.findall(r"^/gpuwheel/bin/gcc (.* -c (?!/).*)", built.stderr, re.M)
    printed = [line.replace("3.12", "3.x").replace("-312", "-3x") for line in printed]
    assert set(map(subprocess.list2cmdline, recorded)) == set(printed)
    assert len(recorded) == 5

    own, wheel = built.wheel(), replayed.wheel()
    assert (own.name, own.modes) == (wheel.name, wheel.modes)
    assert [own.dist_info(name) for name in ("METADATA", "WHEEL")] == [
        wheel.dist_info(name) for name in ("METADATA", "WHEEL")
    ]
    assert environment.install_wheel(own).evaluate(FACTS) == RIGHT


@pytest.mark.slow
def test_plain_python_m_build_agrees(project, replayed, environment, tmp_path):
    source = shutil.copytree(project.folder, tmp_path / "source", ignore=lambda *_: ["dist"])
    environment.install("build", "setuptools")
    compiler = str(binutil("gcc"))
    variables = {"CC": compiler, "LDSHARED": f"{compiler} -shared", "PATH": "/usr/bin:/bin"}
    environment.run("-m", "build", "--wheel", "--no-isolation", source, **variables)
    plain, wheel = Wheel(next(source.glob("dist/*.whl")), {"config": None}), replayed.wheel()
    assert {name: plain.modes[name] & 0o100 for name in plain.payload} == {
        name: wheel.modes[name] & 0o100 for name in wheel.payload
    }
    ours = wheel.dist_info("METADATA").replace("+cpu", "")
    assert plain.dist_info("METADATA").rstrip() == ours.rstrip()
    assert environment.install_wheel(plain).evaluate(FACTS) == RIGHT


@pytest.mark.slow
def test_a_second_python_compiles_only_what_names_pythons_api(project, replayed):
    # Each Python's headers are near extra.c too, which it does not read.
    built = project.build("--python=3.12,3.13")
    assert built.json["compiles"] == len(["main.c", "text.c", "extra.c, for its error"])
    assert built.wheel(python="3.12").bytes == replayed.wheel().bytes
