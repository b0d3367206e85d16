"""Clean virtual environments, on the locked interpreters."""

import os
import re
import sys
import textwrap

from support.sdks import ROOT, run, sdk

UV = (sys.executable, "-m", "uv")


class Environment:
    def __init__(self, folder, python="3.11", project=ROOT):
        self.folder = folder
        self.python = folder / "bin/python"
        self.variables = {}
        self.loader = []
        interpreter = sdk(f"python-{python}", project) / "bin/python3"
        run(*UV, "venv", "--python", interpreter, folder, env=_without_our_python())

    def install(self, *requirements):
        constraints = ROOT / "tests/constraints.txt"
        command = ["pip", "install", "--python", self.python, "--constraint", constraints]
        run(*UV, *command, *requirements, env=_without_our_python())
        return self

    def install_wheel(self, wheel, *others):
        """Also stands in for a host with that wheel's system runtime, if it needs one."""
        self.install("--reinstall-package", wheel.metadata["Name"], wheel.path, *others)
        config = wheel.entry["config"] or ""
        if config.startswith("rocm"):
            libraries = sdk(f"{config}-runtime") / "lib"
            self.variables["LD_LIBRARY_PATH"] = str(libraries)
            self.loader = list(libraries.glob("ld-linux-x86-64.so.2"))
        return self

    def offer_cpu_as_sycl_device(self):
        self.install("intel-opencl-rt")
        self.variables["OCL_ICD_FILENAMES"] = str(self.folder / "lib/libintelocl.so")
        return self

    def run(self, *arguments, **variables):
        """Runs its Python outside any source tree, with none of this host's variables."""
        command = [*self.loader, self.python, "-I", "-B", *arguments]
        return run(*command, cwd=self.folder, env=self.variables | variables).strip()

    def check(self, example, device):
        """Runs check_softmax.py or check_torch_op.py."""
        return self.run(ROOT / f"tests/support/check_{example}.py", device)

    def evaluate(self, code, **variables):
        return self.run("-c", textwrap.dedent(code), **variables)


def count_passed(output):
    """Reads pytest's last line."""
    return int(re.search(r"(\d+) passed", output.splitlines()[-1])[1])


def _without_our_python():
    # Bytecode would change the locked interpreter's folder.
    return {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | {
        "PYTHONDONTWRITEBYTECODE": "1"
    }
