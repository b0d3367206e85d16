"""Let setuptools build a wheel with a placeholder for each extension, and note the extensions.

Everything else really runs. Whatever might compile differently, or use what was compiled, is an
objection, after which the project is built by its own backend.
"""

from __future__ import annotations

import importlib
import inspect
import os
import runpy
import subprocess
import sys
from types import ModuleType
from typing import Any, NoReturn

#: The module's name follows.
PLACEHOLDER = b"gpuwheel placeholder for "

_KNOWN_MODULES = (
    "Cython.Distutils.",
    "builtins.",
    "abc.",
    "distutils.",
    "pybind11.setup_helpers.",
    "setuptools.",
    "torch.utils.cpp_extension.",
    "wheel.",
)
_COMMANDS_AROUND_EXTENSIONS = ("build", "build_ext", "install", "install_lib")
# What these do ends up in the options, and so in the record.
_HARMLESS_METHODS = ("__init__", "initialize_options", "finalize_options", "get_ext_filename")
_COMPILER_METHODS = ("compile", "_compile", "link", "link_shared_object", "spawn")


class Objection(BaseException):
    """No Exception, which the project might catch."""


class Recorder:
    def __init__(self) -> None:
        self.extensions: list[dict[str, Any]] = []
        self.objection = ""

    def install(self) -> None:
        distribution = importlib.import_module("setuptools.dist").Distribution
        build_ext = importlib.import_module("distutils.command.build_ext").build_ext
        self._before(distribution, "run_commands", self._check_commands)
        self._before(subprocess.Popen, "__init__", self._check_popen)
        self._before(os, "system", self._check_program)
        build_ext.build_extension = lambda command, extension: self._record(command, extension)

    @staticmethod
    def _before(owner: Any, name: str, check: Any) -> None:
        real = getattr(owner, name)

        def checked(*arguments: Any, **options: Any) -> Any:
            check(*arguments, **options)
            return real(*arguments, **options)

        setattr(owner, name, checked)

    def _object(self, reason: str) -> NoReturn:
        self.objection = self.objection or reason
        raise Objection

    def _check_commands(self, distribution: Any) -> None:
        if distribution.has_c_libraries():
            self._object("it has `libraries` for build_clib")
        for name in _COMMANDS_AROUND_EXTENSIONS:
            for each in distribution.get_command_class(name).__mro__:
                changed = [key for key in vars(each) if _is_step(each, key)]
                if changed and not _is_known(each):
                    self._object(f"its {name} command has its own {changed[0]}()")
        known = {"build_py", "build_clib", "build_ext", "build_scripts"}
        for name, _ in distribution.get_command_class("build").sub_commands:
            if name not in known:
                self._object(f"its build has the further step {name}")

    def _check_popen(self, _: Any, args: Any = (), *__: Any, **___: Any) -> None:
        self._check_program(args)

    def _check_program(self, command: Any) -> None:
        words = command.split() if isinstance(command, str) else list(command)
        program = os.path.basename(str(words[0])) if words else ""
        # Plugins ask git for the list of files, and `platform` asks uname.
        if self.extensions and program not in ("git", "uname"):
            self._object(f"it runs {program} after compiling")

    def _check_unpatched(self, module: ModuleType) -> None:
        fresh = runpy.run_path(str(module.__file__), run_name=module.__name__ + "_again")
        methods = vars(fresh["BuildExtension"]), vars(module.BuildExtension)
        for original, current in ((fresh, vars(module)), methods):
            for name, value in original.items():
                now = current.get(name)
                if inspect.isfunction(value) and getattr(now, "__code__", None) != value.__code__:
                    self._object(f"it replaces torch's {name}()")
                if name.startswith("COMMON_") and now != value:
                    self._object(f"it changes torch's {name}")

    def _record(self, command: Any, extension: Any) -> None:
        compiler = command.compiler
        for name in _COMPILER_METHODS:
            if not _is_known(getattr(compiler, name, os.fspath), "posix."):
                self._object(f"it replaces the compiler's {name}()")
        module = command.get_ext_fullname(extension.name)
        flags = extension.extra_compile_args or []
        by_compiler = flags if isinstance(flags, dict) else {"cxx": flags, "nvcc": flags}
        torch = sys.modules.get("torch.utils.cpp_extension")
        by_torch = bool(torch and isinstance(command, torch.BuildExtension))
        if torch and by_torch:
            self._check_unpatched(torch)
        # torch's own -D flags come after these, and win.
        defined_last = " ".join(
            getattr(torch, "COMMON_HIPCC_FLAGS", []) + getattr(torch, "COMMON_NVCC_FLAGS", [])
        )
        undefined = [(name,) for name in extension.undef_macros if name not in defined_last]
        self.extensions.append(
            {
                "module": module,
                "by_torch": by_torch,
                "sources": _paths(extension.sources),
                "include_dirs": _paths([*extension.include_dirs, *compiler.include_dirs]),
                "macros": list(
                    map(_flag, [*extension.define_macros, *undefined, *compiler.macros])
                ),
                "compilers": [compiler.compiler_so, getattr(compiler, "compiler_so_cxx", [])],
                "linker": compiler.linker_so,
                "flags": {key: list(map(str, value)) for key, value in by_compiler.items()},
                "libraries": [*extension.libraries, *compiler.libraries],
                "runpaths": list(map(str, extension.runtime_library_dirs)),
                "objects": _paths([*extension.extra_objects, *compiler.objects]),
                "variables": dict(os.environ),
                "link_flags": list(map(str, extension.extra_link_args or [])),
            }
        )
        path = command.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as placeholder:
            placeholder.write(PLACEHOLDER + module.encode())
        self.extensions[-1]["time"] = os.stat(path).st_ctime_ns


def _is_known(thing: Any, *further: str) -> bool:
    return f"{getattr(thing, '__module__', '')}.".startswith(_KNOWN_MODULES + further)


def _is_step(command: type, name: str) -> bool:
    return name not in _HARMLESS_METHODS and inspect.isfunction(vars(command)[name])


def _paths(paths: list[Any]) -> list[str]:
    return [os.path.abspath(path) for path in paths]


def _flag(macro: tuple[Any, ...]) -> str:
    if len(macro) == 1:
        return f"-U{macro[0]}"
    return f"-D{macro[0]}" if macro[1] is None else f"-D{macro[0]}={macro[1]}"
