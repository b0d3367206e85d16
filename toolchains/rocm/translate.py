"""Translate CUDA to HIP, with AMD's translator or that of the torch in hand.

translate.py amd PERL SCRIPT SOURCE TRANSLATION
translate.py sources TORCH LISTING    (lines of a source and its translation, in turn)
translate.py headers TORCH FOLDER
"""

import contextlib
import importlib
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

#: The headers that a ROCm build of torch has translations of.
_CUDA_FOLDERS = ["c10/cuda", "ATen/cuda", "ATen/native/cuda", "THC", "torch/csrc/cuda"]
# The translator picks its rules by a header's place in torch's source tree.
_ATEN_SOURCES = "aten/src/"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Both translators put this above a source that has kernels.
_ADDED_LINE = b'#include "hip/hip_runtime.h"\n'


def translate_source(translator: ModuleType, source: Path, translation: Path) -> None:
    """Translate one file with torch's translator."""
    # Alone in a folder, a file keeps the names that it includes, which the mirror then has.
    with tempfile.TemporaryDirectory() as scratch:
        _copy_in(source, Path(scratch, source.name))
        # It would look forever for the end of a launch in `operator<<<T>(`.
        launches = b">>>" in source.read_bytes().rpartition(b"<<<")[2]
        (result,) = _run(translator, Path(scratch), [source.name], True, launches)
        _copy_out(translator, result, translation)
    _add_line_directive(source, translation)


def translate_as_amd(perl: str, script: str, source: Path, translation: Path) -> None:
    if code := subprocess.call([perl, script, "-o", translation, source]):
        sys.exit(code)
    _add_line_directive(source, translation)


def derive_headers(translator: ModuleType, include: Path, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        names = []
        for folder in _CUDA_FOLDERS:
            for header in sorted(filter(Path.is_file, (include / folder).rglob("*"))):
                prefix = _ATEN_SOURCES if folder.startswith(("ATen", "THC")) else ""
                names.append(prefix + str(header.relative_to(include)))
                _copy_in(header, Path(scratch, names[-1]))
        for result in _run(translator, Path(scratch), names, False, False):
            name = str(result.relative_to(scratch)).removeprefix(_ATEN_SOURCES)
            _copy_out(translator, result, destination / name)
    # torch's own build generates these two.
    macros = destination / "c10/hip/impl/hip_cmake_macros.h"
    macros.write_text("#pragma once\n#define C10_HIP_BUILD_SHARED_LIBS\n", encoding="utf-8")
    config = destination / "ATen/hip/HIPConfig.h"
    text = re.sub(r"(AT_CU\w+_ENABLED\(\)) 1", r"\1 0", config.read_text(encoding="utf-8"))
    config.write_text(text.replace("AT_ROCM_ENABLED() 0", "AT_ROCM_ENABLED() 1"), encoding="utf-8")


def _run(
    translator: ModuleType,
    folder: Path,
    names: list[str],
    is_extension: bool,
    rewrite_launches: bool,
) -> list[Path]:
    paths = [str(folder / name) for name in names]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        results = translator.hipify(
            project_directory=str(folder),
            output_directory=str(folder),
            includes=(),
            extra_files=paths,
            hipify_extra_files_only=True,
            hip_clang_launch=not rewrite_launches,
            is_pytorch_extension=is_extension,
        )
    return [Path(results[path].hipified_path or path) for path in paths]


def _add_line_directive(source: Path, translation: Path) -> None:
    """Add a #line, so that errors, __FILE__ and debuggers name the user's own file and line."""
    text = translation.read_bytes()
    is_longer = text.count(b"\n") > source.read_bytes().count(b"\n")
    added = _ADDED_LINE if is_longer and text.startswith(_ADDED_LINE) else b""
    name = re.sub(rb'["\\]', rb"\\\g<0>", bytes(source))
    rest = text.removeprefix(added).removeprefix(_BYTE_ORDER_MARK)
    translation.write_bytes(added + b'#line 1 "' + name + b'"\n' + rest)


def _copy_in(source: Path, copy: Path) -> None:
    """Copy a file as the UTF-8 that the translator needs, by way of Latin-1 to keep any byte."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    data = source.read_bytes().removeprefix(_BYTE_ORDER_MARK)
    copy.write_text(data.decode("latin-1"), encoding="utf-8")


def _copy_out(translator: ModuleType, result: Path, destination: Path) -> None:
    text = result.read_text(encoding="utf-8").removeprefix(translator.HIPIFY_C_BREADCRUMB)
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_bytes(text.encode("latin-1"))


def main(command: str, *arguments: str) -> None:
    if command == "amd":
        translate_as_amd(arguments[0], arguments[1], Path(arguments[2]), Path(arguments[3]))
        return
    torch, path = arguments
    # As a top-level package, it loads without torch.
    sys.path.insert(0, f"{torch}/utils")
    translator = importlib.import_module("hipify.hipify_python")
    if command == "headers":
        derive_headers(translator, Path(torch, "include"), Path(path))
    else:
        paths = Path(path).read_text(encoding="utf-8").splitlines()
        for source, translation in zip(paths[::2], paths[1::2], strict=True):
            translate_source(translator, Path(source), Path(translation))


if __name__ == "__main__":
    main(*sys.argv[1:])
