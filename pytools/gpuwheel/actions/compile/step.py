"""One compile or device link, as toolchains/compile_action.bzl asks for it."""

import os
import sys

# These leave the system headers out of the dependency file, and so Python's.
_SHORT_DEPFILE_FLAGS = (
    "-MMD",
    "--generate-nonsystem-dependencies-with-compile",
    "--write-user-dependencies",
)


class Step:
    """A parsed command line: the options before `--`, and the command after it."""

    def __init__(self, arguments: list[str]) -> None:
        split = arguments.index("--")
        pairs = [word.removeprefix("--").partition("=")[::2] for word in arguments[:split]]
        self.options = dict(pairs)
        #: The verdicts on the objects that a link reads.
        self.verdicts = [value for name, value in pairs if name == "verdict"]
        self.object = self.options["object"]
        self.depfile = self.object + ".d"
        self.is_compile = "source" in self.options
        self.command = arguments[split + 1 :]
        if self.is_compile:
            self.command = [word for word in self.command if word not in _SHORT_DEPFILE_FLAGS]
            self.command += ["-MD", "-MF", self.depfile]
        # Python sets this for itself.
        self.environment = {name: value for name, value in os.environ.items() if name != "LC_CTYPE"}
        # Bazel replaces the TMPDIR that an action asks for.
        if folder := self.environment.pop("GPUWHEEL_TMPDIR", None):
            self.environment["TMPDIR"] = folder
        self.is_lean = "torch-index" in self.options

    def run(self) -> int:
        if self.is_lean:
            from gpuwheel.actions.compile.lean_step import compile_lean

            done = compile_lean(self, self.command)
            sys.stderr.buffer.write(done.stdout + done.stderr)
            return exit_code(done.returncode)
        process = os.posix_spawn(self.command[0], self.command, self.environment)
        return exit_code(os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]))

    def list_unused(self, headers: list[bytes]) -> None:
        """Tell Bazel the headers whose edits need not run this step again."""
        if "unused" in self.options:
            with open(self.options["unused"], "wb") as listing:
                listing.writelines(header + b"\n" for header in headers)

    def count_compiles(self, count: int) -> None:
        """Write one byte for each compile, which `pytools` adds up from Bazel's log."""
        if self.is_compile:
            with open(self.object + ".compiled", "wb") as note:
                note.write(b"x" * count)

    def note_fallback(self, errors: bytes) -> None:
        """Write the lean compile's errors, if only the full headers compiled."""
        if self.is_lean:
            with open(self.object + ".fallback", "wb") as note:
                note.write(errors)


def exit_code(returncode: int) -> int:
    """Report a death by signal as a shell does."""
    return returncode if returncode >= 0 else 128 - returncode
