"""A small MLIR project that is laid out and built as Triton is, with conda-forge's LLVM 19."""

import pytest

from support.git import commit_all
from support.recordings import NOT_REPLAYED

pytestmark = pytest.mark.slow

PROJECT = {
    # As in Triton, the top has only the settings of tools, and the package is in a subfolder.
    "pyproject.toml": "[tool.ruff]\nline-length = 120\n",
    "python/pyproject.toml": """
        [build-system]
        requires = ["setuptools", "cmake<4", "ninja"]

        [tool.pytools]
        conda = ["llvmdev 19.*", "mlir 19.*", "pybind11-global 2.13.*", "zlib"]
        env = { LLVM_SYSPATH = "$CONDA_PREFIX", PYBIND11_SYSPATH = "${CONDA_PREFIX}" }
    """,
    "python/setup.py": """
        import os, subprocess, sysconfig
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext


        class CMake(build_ext):
            def build_extension(self, extension):
                folder = f"build/cmake.{sysconfig.get_platform()}-{sysconfig.get_python_version()}"
                options = [
                    f"-DLLVM_LIBRARY_DIR={os.environ['LLVM_SYSPATH']}/lib",
                    f"-DPYBIND11_INCLUDE_DIR={os.environ['PYBIND11_SYSPATH']}/include",
                    f"-DPYTHON_INCLUDE_DIR={sysconfig.get_path('include')}",
                    f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={os.path.abspath(self.build_lib)}/twice",
                ]
                subprocess.run(["cmake", "-GNinja", "-S..", "-B", folder, *options], check=True)
                subprocess.run(["cmake", "--build", folder], check=True)
                subprocess.run([f"{folder}/twice-check"], check=True)


        setup(
            name="twice",
            version="1",
            packages=["twice"],
            ext_modules=[Extension("twice.libtwice", [])],
            cmdclass={"build_ext": CMake},
        )
    """,
    "python/twice/__init__.py": "from twice.libtwice import fold\n",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(twice C CXX)
        set(CMAKE_CXX_STANDARD 17)
        set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        find_package(MLIR REQUIRED CONFIG PATHS ${LLVM_LIBRARY_DIR}/cmake/mlir NO_DEFAULT_PATH)
        list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
        include(TableGen)
        include(AddLLVM)
        include(AddMLIR)
        include_directories(${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

        set(LLVM_TARGET_DEFINITIONS Twice.td)
        mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
        mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs)
        mlir_tablegen(Ops.h.inc -gen-op-decls)
        mlir_tablegen(Ops.cpp.inc -gen-op-defs)
        add_public_tablegen_target(Generated)

        add_library(dialect OBJECT dialect.cpp)
        add_dependencies(dialect Generated)
        target_link_libraries(dialect PUBLIC MLIRIR MLIRParser)
        add_executable(twice-check check.cpp)
        target_link_libraries(twice-check PRIVATE dialect)
        add_library(twice SHARED binding.cpp)
        target_include_directories(twice PRIVATE ${PYBIND11_INCLUDE_DIR} ${PYTHON_INCLUDE_DIR})
        target_link_libraries(twice PRIVATE dialect)
    """,
    "Twice.td": """
        include "mlir/IR/OpBase.td"

        def Twice_Dialect : Dialect {
          let name = "twice";
          let cppNamespace = "::twice";
        }

        def OfOp : Op<Twice_Dialect, "of"> {
          let arguments = (ins I32Attr:$value);
          let assemblyFormat = "$value attr-dict";
        }
    """,
    "dialect.cpp": """
        #include "mlir/Bytecode/BytecodeOpInterface.h"
        #include "mlir/IR/Builders.h"
        #include "mlir/IR/BuiltinOps.h"
        #include "mlir/IR/OpImplementation.h"
        #include "mlir/Parser/Parser.h"

        #include "Dialect.h.inc"
        #include "Dialect.cpp.inc"
        #define GET_OP_CLASSES
        #include "Ops.h.inc"
        #define GET_OP_CLASSES
        #include "Ops.cpp.inc"

        void twice::TwiceDialect::initialize() { addOperations<OfOp>(); }

        int fold(const char* text) {
          mlir::MLIRContext context;
          context.loadDialect<twice::TwiceDialect>();
          auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
          if (!module) return -1;
          int sum = 0;
          module->walk([&](twice::OfOp op) { sum += 2 * op.getValue(); });
          return sum;
        }
    """,
    "check.cpp": 'int fold(const char*);\nint main() { return fold("twice.of 2") != 4; }\n',
    "binding.cpp": """
        #include <pybind11/pybind11.h>
        int fold(const char*);
        PYBIND11_MODULE(libtwice, module) { module.def("fold", &fold); }
    """,
}


def test_generated_code_is_compiled_once_and_llvm_is_bundled(projects, environment):
    project = projects.existing(subfolder="python")
    project.write(PROJECT)
    commit_all(project.folder)
    built = project.build("python", "--python=3.11,3.12")
    assert NOT_REPLAYED not in built.stderr
    assert built.json["compiles"] == 4  # The binding for each Python, and the other two once.
    wheel = built.wheel(python="3.11")
    assert any(name.startswith("twice.libs/libLLVM-") for name in wheel.payload)
    code = r"import twice; print(twice.fold('twice.of 20 twice.of 1'), twice.fold('twice.no 1'))"
    assert environment.install_wheel(wheel).evaluate(code).splitlines()[0] == "42 -1"
