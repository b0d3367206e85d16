"""The result of one run of a project's backend. An action writes it, and `pytools` reads it."""

from dataclasses import dataclass, field

from gpuwheel.actions.replay.session import SessionLog
from gpuwheel.actions.replay.unit import Unit
from gpuwheel.common.errors import FetchError, UsageError
from gpuwheel.common.platforms import HOST, suffix_for


@dataclass(frozen=True)
class Round:
    label: str
    config: str
    python: str
    torch: str | None
    platform: str
    #: All its build requirements that are known so far, and those that the lock does not meet.
    requires: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    #: Its conda specs, if they are not locked.
    missing_conda: list[str] = field(default_factory=list)
    #: Whether it imports or requires a torch that it was not given.
    wants_torch: bool = False
    #: What it has asked of the stand-in torch that only the whole torch can answer.
    asks_whole_torch: str | None = None
    #: The conda packages that it would go further with, for a project with no BUILD file.
    wants_conda: list[str] = field(default_factory=list)
    #: Whether it was taken for a pure project, and is none.
    is_not_pure: bool = False
    #: Whether it has failed with its placeholders, so that the next round may find more compiles.
    is_cut_short: bool = False
    #: A module of its wheel that cannot be imported if the version has a label.
    refuses_a_label: str | None = None
    #: The oldest torch that has the stable ABI for which it compiles, if it keeps to one.
    stable_torch: str | None = None
    log: SessionLog = field(default_factory=SessionLog)
    warnings: list[str] = field(default_factory=list)

    @property
    def cell(self) -> str:
        """The cell's name in rules/cells.bzl."""
        platform = "" if self.platform == HOST else f"/{self.platform}"
        return f"{self.config}/{self.python}/{self.torch or ''}{platform}"

    @property
    def is_ready(self) -> bool:
        """Whether the project had all that it needs."""
        lacks = self.missing or self.missing_conda or self.wants_torch or self.asks_whole_torch
        return not (lacks or self.wants_conda or self.is_not_pure)

    @property
    def label_warnings(self) -> list[str]:
        problem = f"{self.refuses_a_label} cannot be imported if the wheel's version has a label."
        return [f'{problem} It needs `local-version = ""`.'] if self.refuses_a_label else []

    @property
    def units(self) -> list[Unit]:
        return [Unit(**fields) for fields in self.log.units]

    def check_ready(self) -> None:
        label = self.label
        platform = "" if self.platform == HOST else f" --platform={self.platform}"
        if self.wants_torch:
            raise UsageError(
                f'the build of {label} needs torch. Add "@gpuwheel//:torch" to its `deps`.'
            )
        if self.is_not_pure:
            raise UsageError(
                f"{label} was built as a pure project, and has native code.\n"
                "  Remove its `pure`, or for a project with no BUILD file, set --way=general."
            )
        if self.asks_whole_torch and self.torch:
            cell = f"--config={self.config} --python={self.python}{platform}"
            # pytools/gpuwheel/catalog/build_inputs.py names the lock's entries alike.
            entry = f"whole-torch {label} {self.python} {self.torch}{suffix_for(self.platform)}"
            raise FetchError(
                f"the build of {label} asks for {self.asks_whole_torch}, so it needs the whole "
                f"torch {self.torch}, which the lock does not hold.\n"
                f"  Run `pytools lock {label} {cell} --torch={self.torch.partition('+')[0]}`.\n"
                f"  If the build asks only after it has compiled, add `--refresh='{entry}'`."
            )
        if missing := ", ".join(self.missing + self.missing_conda):
            config = f"--config={self.config} " if self.missing_conda else ""
            raise FetchError(
                f"the build of {label} requires {missing}, which the lock does not hold.\n"
                f"  Run `pytools lock {label} {config}--python={self.python}{platform}`."
            )
