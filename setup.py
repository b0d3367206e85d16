"""Copies the Bazel module into the package, so that a project anywhere can build with it."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

MODULE_FILES = [
    ".bazelrc",
    "BUILD",
    "MODULE.bazel",
    "WORKSPACE",
    "*.bzl",
    "pytools/BUILD",
    # All of it, so that pytools/BUILD alone says which files the actions need.
    "pytools/*.py",
    "pytools/gpuwheel/**/*.cmake",
    "pytools/gpuwheel/**/*.py",
    "rules/**/*",
    "third_party/**/*",
    "toolchains/**/*",
]


class BuildWithModule(build_py):
    def run(self) -> None:
        super().run()
        module = Path(self.build_lib, "gpuwheel/_module")
        # Bazel would load a package that an earlier build left here.
        shutil.rmtree(module, ignore_errors=True)
        for source in map(Path, self._module_files()):
            copy = module / source
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())

    def get_source_files(self) -> list[str]:
        """Puts the module into the source distribution too."""
        own: list[str] = super().get_source_files()  # type: ignore[no-untyped-call]
        return own + self._module_files()

    def _module_files(self) -> list[str]:
        return [str(path) for glob in MODULE_FILES for path in Path().glob(glob) if path.is_file()]


setup(cmdclass={"build_py": BuildWithModule})
