"""Start the pinned Bazel, handing it the module, the locks and the fetcher."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.parse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.bazel.handover import catalog_json, catalog_repository
from gpuwheel.bazel.memory import action_megabytes
from gpuwheel.bazel.project_files import bazel_sdk, goes_without_bzlmod, own_flags
from gpuwheel.bazel.remote import SECRET_VARIABLES, Remote
from gpuwheel.bazel.remote_trouble import RemoteTrouble
from gpuwheel.bazel.stored import stored_file
from gpuwheel.errors import FetchError, UsageError
from gpuwheel.paths import cache_dir, module_root
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.store import Store, store_dir
from gpuwheel.sdk.table import load_table

_DISK_CACHE_SIZE = "10G"
_IDLE_SECONDS = 30 * 60
# Most actions then only wait for the server. Cores and memory still bound those that run here.
_REMOTE_JOBS = "--jobs=64"

_EXIT_BAD_COMMAND_LINE = 2
_EXIT_INTERRUPTED = 8
_EXIT_SERVER_UNREACHABLE = 32


@dataclass(frozen=True)
class Bazel:
    #: The program and its startup options.
    command: tuple[str, ...]
    environment: dict[str, str]
    workspace: Path

    @classmethod
    def set_up(
        cls, workspace: Path, store: Store, build_flags: Sequence[str], remote: Remote
    ) -> "Bazel":
        """`build_flags` are defaults: the project's .bazelrc and the command line win."""
        _check_host()
        sdk = store.fetch(bazel_sdk(workspace, store.catalog))
        rc_files = [
            _write_rc(workspace, store, [*([_REMOTE_JOBS] if remote else []), *build_flags])
        ]
        rc_files += [folder / ".bazelrc" for folder in (module_root(), workspace)]
        command = (
            # bin/bazel is a script that splits its arguments at spaces.
            str(sdk / "bin/bazel-real"),
            # From any other place, its helpers cannot find their libraries, and Bazel then
            # silently goes without its sandbox.
            f"--install_base={next(filter(Path.is_dir, sdk.glob('share/bazel/install/*')))}",
            f"--server_javabase={sdk}/lib/jvm",
            f"--output_user_root={cache_dir() / 'bazel'}",
            f"--max_idle_secs={_IDLE_SECONDS}",
            # The machine's settings must not change a wheel.
            "--nosystem_rc",
            "--nohome_rc",
            # Given again below, so that it comes after ours.
            "--noworkspace_rc",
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
        if accented := [p for p in (workspace, cache_dir(), module_root()) if not str(p).isascii()]:
            from gpuwheel.bazel.latin1 import latin1_locale_path

            environment["LOCPATH"] = str(latin1_locale_path(cache_dir() / "locales", accented[0]))
        return cls(command, environment, workspace).seeing(store.catalog)

    def seeing(self, catalog: Catalog) -> "Bazel":
        text = catalog_json(catalog)
        rc_files = (
            [_workspace_rc(self.workspace, text)] if goes_without_bzlmod(self.workspace) else []
        )
        command = (*self.command, *(f"--bazelrc={path}" for path in rc_files))
        variables = {
            "GPUWHEEL_CATALOG": str(stored_file(text, ".json")),
            "GPUWHEEL_CACHED_LOCK": "".join(map(str, catalog.locks[1:-1])),
            "GPUWHEEL_PROJECT": str(catalog.project),
        }
        return replace(self, command=command, environment=self.environment | variables)

    def run(
        self, *arguments: str, capture: bool = False, trouble: RemoteTrouble | None = None
    ) -> tuple[int, str]:
        """Return the exit code, and stdout if it is captured. All else goes to our stderr."""
        if trouble:
            arguments = (arguments[0], *_terminal_flags(), *arguments[1:])
        with scratch_dir() as scratch:
            errors = scratch / "fetch-errors"
            with subprocess.Popen(
                [*self.command, *arguments],
                cwd=self.workspace,
                env=self.environment | {"GPUWHEEL_FETCH_ERRORS": str(errors)},
                # Bazel draws its live progress only if stdout is a terminal too.
                stdout=subprocess.PIPE if capture else sys.stderr,
                stderr=subprocess.PIPE if trouble else None,
            ) as process:
                try:
                    if trouble and process.stderr:
                        trouble.relay(process.stderr)
                    output, _ = process.communicate()
                except KeyboardInterrupt:
                    # Let Bazel stop its compilers.
                    process.send_signal(signal.SIGINT)
                    process.communicate()
                    raise
            _raise_for(process.returncode, errors, blame_remote=bool(trouble and trouble.seen))
        return process.returncode, (output or b"").decode(errors="replace")

    @contextmanager
    def throwaway(self) -> Iterator["Bazel"]:
        """The same Bazel with an empty output base, which is deleted afterwards."""
        with scratch_dir() as scratch:
            bazel = replace(self, command=(*self.command, f"--output_base={scratch / 'base'}"))
            try:
                yield bazel
            finally:
                bazel.run("clean", "--expunge", "--ui_event_filters=-info")


@contextmanager
def scratch_dir() -> Iterator[Path]:
    parent = cache_dir() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _terminal_flags() -> list[str]:
    """Behind a pipe, Bazel cannot see the terminal."""
    if not sys.stderr.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        return []
    colour = "no" if os.environ.get("NO_COLOR") else "yes"
    columns = shutil.get_terminal_size().columns
    return ["--curses=yes", f"--color={colour}", f"--terminal_columns={columns}"]


def _raise_for(code: int, fetch_errors: Path, blame_remote: bool) -> None:
    if code == _EXIT_INTERRUPTED:
        raise KeyboardInterrupt
    if code == _EXIT_BAD_COMMAND_LINE:
        raise UsageError("Bazel refused its command line, for the reason above.")
    if code and fetch_errors.exists():
        raise FetchError(fetch_errors.read_text(encoding="utf-8").strip())
    if code == _EXIT_SERVER_UNREACHABLE and not blame_remote:
        raise FetchError(
            "Bazel cannot reach its registry of modules. To take them from Debian instead, "
            "set `mirrors.debian` in [tool.pytools], or PYTOOLS_MIRRORS_DEBIAN."
        )


def _check_host() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError(
            f"the toolchains run only on x86-64 Linux, and this is {platform.machine()} "
            f"{platform.system()}."
        )


def _write_rc(workspace: Path, store: Store, build_flags: Sequence[str]) -> Path:
    common = []
    if workspace != module_root():
        common.append(f"--override_module=gpuwheel={module_root()}")
    if store.has("bazel-registry") or _has_debian_mirror(store):
        # Bazel holds a path's bytes as Latin-1 characters; see latin1.py.
        registry = os.fsencode(store.fetch("bazel-registry")).decode("latin-1")
        common.append(f"--registry=file://{urllib.parse.quote(registry)}")
        # Bazel 8 would load rules for Java, protobuf and the shell, which that registry lacks.
        common.append("--incompatible_autoload_externally=")
    build = [
        f"--disk_cache={cache_dir() / 'actions'}",
        f"--experimental_disk_cache_gc_max_size={_DISK_CACHE_SIZE}",
        # Bazel's default is five minutes, which a busy machine may never see.
        "--experimental_disk_cache_gc_idle_delay=10s",
        *_memory_flags(workspace),
        *build_flags,
    ]
    lines = [f"common {shlex.quote(flag)}\n" for flag in common]
    lines += [f"build {shlex.quote(flag)}\n" for flag in build]
    own = [name for name in store.catalog.configs if name not in load_table().configs]
    lines += [f"build:{name} --@gpuwheel//:config={name}\n" for name in own]
    return stored_file("".join(lines), ".bazelrc")


def _workspace_rc(workspace: Path, catalog: str) -> Path:
    """A WORKSPACE macro can read no file, so it gets the catalog as a repository to load."""
    repositories = {"gpuwheel_handover": catalog_repository(catalog)}
    repositories |= {"gpuwheel": module_root()} if workspace != module_root() else {}
    flags = ["--noenable_bzlmod", "--enable_workspace"]
    flags += [f"--override_repository={name}={path}" for name, path in repositories.items()]
    return stored_file("".join(f"common {shlex.quote(flag)}\n" for flag in flags), ".bazelrc")


def _memory_flags(workspace: Path) -> list[str]:
    """Ours would win over a budget that the user has set in Bazel's older spelling."""
    if "--local_ram_resources" in own_flags(workspace):
        return []
    return [f"--local_resources=memory={action_megabytes()}"]


def _has_debian_mirror(store: Store) -> bool:
    from gpuwheel.sdk.debian import find_mirror  # slow to import, and needed only once

    return find_mirror(store.network) is not None
