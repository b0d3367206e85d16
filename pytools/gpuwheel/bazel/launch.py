"""Start the pinned Bazel, handing it the module, the locks and the fetcher."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.bazel import bazel7
from gpuwheel.bazel.catalog_export import catalog_json
from gpuwheel.bazel.deleted_sdks import stale_markers
from gpuwheel.bazel.host import interrupted_when_we_die
from gpuwheel.bazel.modules import other_modules
from gpuwheel.bazel.output import QuietOutput
from gpuwheel.bazel.project_files import goes_without_bzlmod
from gpuwheel.bazel.rc_files import defaults_rc, readable_rc, workspace_rc
from gpuwheel.bazel.remote import SECRET_VARIABLES, Remote
from gpuwheel.bazel.remote_trouble import RemoteTrouble
from gpuwheel.bazel.servers import output_root_flag
from gpuwheel.bazel.stored import stored_file
from gpuwheel.bazel.trust_store import trust_store_flags
from gpuwheel.bazel.version import BAZEL_7, SDK_NAMES, choose_version
from gpuwheel.bazel.watchdog import start_watchdog
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Progress, Report, print_line
from gpuwheel.common.errors import FetchError, UsageError
from gpuwheel.common.paths import cache_dir, module_root, scratch_dir
from gpuwheel.fetch.store import Store, store_dir

_YEAR_SECONDS = 365 * 24 * 3600
# Most actions then only wait for the server. Cores and memory still bound those that run here.
_REMOTE_JOBS = "--jobs=64"

_PLAIN_OUTPUT = ("--curses=no", "--color=no")
_EXIT_BAD_COMMAND_LINE = 2
_EXIT_INTERRUPTED = 8
_EXIT_SERVER_UNREACHABLE = 32


@dataclass(frozen=True)
class Bazel:
    #: The program and its startup options.
    command: tuple[str, ...]
    environment: dict[str, str]
    workspace: Path
    report: Report
    #: None shows all that Bazel prints.
    quiet: QuietOutput | None

    @classmethod
    def set_up(
        cls, workspace: Path, store: Store, build_flags: Sequence[str], remote: Remote
    ) -> "Bazel":
        """`build_flags` are defaults: the project's .bazelrc and the command line win."""
        version = choose_version(workspace, store)
        sdk = store.fetch(SDK_NAMES[version])
        build_flags = [*([_REMOTE_JOBS] if remote else []), *build_flags]
        rc_files = [defaults_rc(workspace, store, version, build_flags)]
        rc_files += [readable_rc(folder / ".bazelrc") for folder in (module_root(), workspace)]
        command = (
            # bin/bazel is a script that splits its arguments at spaces.
            str(sdk / "bin/bazel-real"),
            # From any other place, its helpers cannot find their libraries, and Bazel then
            # silently goes without its sandbox.
            f"--install_base={_install_base(sdk)}",
            f"--server_javabase={sdk}/lib/jvm",
            output_root_flag(),
            # The host's settings must not change a wheel.
            "--nosystem_rc",
            "--nohome_rc",
            # Given again below, so that it comes after ours.
            "--noworkspace_rc",
            *trust_store_flags(sdk),
            *(f"--bazelrc={path}" for path in dict.fromkeys(rc_files) if path.is_file()),
        )
        # Bazel refuses to start for a user with no name, as containers often have.
        environment = {"USER": str(os.getuid())}
        environment |= {k: v for k, v in os.environ.items() if k not in SECRET_VARIABLES}
        environment |= store.network.to_environment() | remote.environment()
        environment |= {
            "GPUWHEEL_COMMAND": os.urandom(8).hex(),
            "GPUWHEEL_PYTHON": sys.executable,
            "GPUWHEEL_STORE": str(store_dir()),
            "JAVA_HOME": f"{sdk}/lib/jvm",
            "PYTOOLS_CACHE_DIR": str(cache_dir()),
        }
        if version == BAZEL_7:
            environment |= bazel7.locale_environment(workspace)
        start_watchdog(workspace, store.catalog.project)
        bazel = cls(command, environment, workspace, store.report, QuietOutput(str(workspace)))
        if markers := stale_markers(workspace):
            bazel.run("shutdown")
            for marker in markers:
                marker.unlink(missing_ok=True)
        return bazel.with_catalog(store.catalog)

    def with_catalog(self, catalog: Catalog) -> "Bazel":
        text = catalog_json(catalog)
        command = self.command
        if goes_without_bzlmod(self.workspace):
            command += (f"--bazelrc={workspace_rc(self.workspace, text)}",)
        variables = {
            "GPUWHEEL_CATALOG": str(stored_file(text, ".json")),
            "GPUWHEEL_CACHED_LOCK": str(catalog.cached_lock or ""),
            "GPUWHEEL_PROJECT": str(catalog.project),
        }
        return replace(self, command=command, environment=self.environment | variables)

    def run(
        self, *arguments: str, capture: bool = False, trouble: RemoteTrouble | None = None
    ) -> tuple[int, str]:
        """Return the exit code, and stdout if it is captured. All else is reported."""
        arguments = (arguments[0], *_PLAIN_OUTPUT, *arguments[1:])
        with scratch_dir() as scratch:
            errors, stdout = scratch / "fetch-errors", scratch / "stdout"
            with (
                stdout.open("wb") as output,
                subprocess.Popen(
                    [*self.command, *arguments],
                    cwd=self.workspace,
                    env=self.environment | {"GPUWHEEL_FETCH_ERRORS": str(errors)},
                    stdout=output if capture else subprocess.PIPE,
                    stderr=subprocess.PIPE if capture else subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                    preexec_fn=interrupted_when_we_die(),
                ) as process,
            ):
                try:
                    self._relay(process.stderr or process.stdout or (), trouble)
                    process.wait()
                except KeyboardInterrupt:
                    # Let Bazel stop its compilers.
                    process.send_signal(signal.SIGINT)
                    process.communicate()
                    raise
            _raise_for(process.returncode, errors)
            if process.returncode == _EXIT_SERVER_UNREACHABLE and not (trouble and trouble.seen):
                _blame_the_registry(self.workspace)
            return process.returncode, stdout.read_text(encoding="utf-8", errors="replace")

    def _relay(self, stream: Iterable[str], trouble: RemoteTrouble | None) -> None:
        lines: Iterable[str] = (line.rstrip("\n") for line in stream)
        lines = trouble.filtered(lines) if trouble else lines
        if not self.quiet:
            for line in lines:
                print_line(line)
            return
        for message in self.quiet.messages(lines):
            self.report(message)
        self.report(Progress())

    @contextmanager
    def throwaway(self) -> Iterator["Bazel"]:
        """The same Bazel with an empty output base, which is deleted afterwards."""
        with scratch_dir() as scratch:
            bazel = replace(self, command=(*self.command, f"--output_base={scratch / 'base'}"))
            try:
                yield bazel
            finally:
                bazel.run("clean", "--expunge")


def _install_base(sdk: Path) -> Path:
    """Bazel calls it corrupt unless it is dated nine years ahead. Time and `cp` both undo that."""
    folder = next(filter(Path.is_dir, sdk.glob("share/bazel/install/*")))
    last = folder / "A-server.jar"
    if last.stat().st_mtime < time.time() + 9.5 * _YEAR_SECONDS:
        date = time.time() + 10 * _YEAR_SECONDS
        for path in [*(p for p in folder.rglob("*") if p.is_file() and p != last), last]:
            os.utime(path, (date, date))
    return folder


def _raise_for(code: int, fetch_errors: Path) -> None:
    if code == _EXIT_INTERRUPTED:
        raise KeyboardInterrupt
    if code == _EXIT_BAD_COMMAND_LINE:
        raise UsageError(
            "Bazel refused its command line, for the reason above.\n"
            f"  If Bazel 8 has dropped that flag, remove it, or write {BAZEL_7} into .bazelversion."
        )
    if code and fetch_errors.exists():
        # Each of several may end with the same hint.
        lines = fetch_errors.read_text(encoding="utf-8").splitlines()
        raise FetchError("\n".join(reversed(dict.fromkeys(reversed(lines)))))


def _blame_the_registry(workspace: Path) -> None:
    if modules := other_modules(workspace):
        raise FetchError(
            f"Bazel cannot reach a registry, which this project needs for {', '.join(modules)}.\n"
            "  Check the network, or name a mirror in .bazelrc: `common --registry=ADDRESS`."
        )
