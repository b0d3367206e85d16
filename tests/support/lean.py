"""Run the real compile action on one source, with lean headers or with the full ones."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from support.sdks import ROOT, binutil, run, sdk

ACTION = [sys.executable, ROOT / "pytools/action.py"]
FOLDERS = ["torch/include", "torch/pybind11"]


@dataclass
class Compiled:
    object: Path
    has_fallen_back: bool

    def reachable_code(self):
        """Return the size of each symbol that the strong functions and the initialisers lead to."""
        library, script = self.object.with_suffix(".so"), self.object.with_suffix(".map")
        listed = run(binutil("nm"), "--defined-only", self.object).splitlines()
        strong = "".join(f"{line.split()[2]};" for line in listed if line.split()[1] == "T")
        script.write_text(f"{{ global: none; {strong} local: *; }};")
        # Dead code would pull in static parts of libstdc++, with initialisers of their own.
        options = [
            "-shared",
            "-nostdlib",
            "-Wl,--defsym=__dso_handle=0",
            f"-Wl,--gc-sections,--version-script={script}",
        ]
        run(binutil("g++"), *options, self.object, "-o", library)
        # Demangled, since one object may have a constructor's two symbols, and another only one.
        nm = [binutil("nm"), "--demangle", "--print-size", library]
        listed = run(*nm, "--defined-only") + run(*nm, "--undefined-only", "--dynamic")
        return set(re.findall(r"^.{16} (\w{16} |)\w (.*)", listed, re.MULTILINE))


class Compiler:
    def __init__(self, folder, torch, *flags, program=None):
        """`torch` is a folder like that of torch's SDK, and `program` an SDK's compiler, or g++."""
        self.folder, self.flags, self.program = folder, flags, program or binutil("g++")
        (folder / "torch").symlink_to(torch)
        (folder / "out").mkdir()
        (folder / "headers").touch()
        self.write_index()

    def write_index(self):
        run(*ACTION, "compile.lean.indexer:write_index", "index", *FOLDERS, cwd=self.folder)

    def compile(self, text, *flags, lean):
        (self.folder / "source.cc").write_text(text)
        output = f"out/{'lean' if lean else 'full'}.o"
        options = [f"--object={output}", "--source=source.cc", "--headers=headers"]
        if lean:
            options += ["--torch-index=index", f"--torch-headers={':'.join(FOLDERS)}"]
            foreign = [sdk("gcc"), sdk("python-headers-3.11"), self.program.parents[1]]
            options += [f"--foreign={':'.join(map(str, foreign))}"]
        includes = [f"-I{each}" for each in [*FOLDERS, "torch/include/torch/csrc/api/include"]]
        includes += ["-fPIC", "-ffunction-sections", "-fdata-sections"]
        command = [self.program, *includes, *self.flags, *flags, "-c", "source.cc", "-o", output]
        run(*ACTION, "compile.main:main", *options, "--", *command, cwd=self.folder)
        note = self.folder / f"{output}.fallback"
        return Compiled(self.folder / output, lean and bool(note.read_bytes()))
