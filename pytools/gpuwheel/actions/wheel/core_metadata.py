"""Read, check and edit a METADATA file, and leave what is not edited as it was."""

import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from email.policy import EmailPolicy

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from gpuwheel.common.errors import UsageError, VerificationError, unknown

_VERBATIM = EmailPolicy(utf8=True, max_line_length=0, refold_source="none")
# Only the name, since old wheels have requirements that no longer parse.
_REQUIRED_NAME = re.compile(r"[\w.-]*")


def parse_metadata(data: bytes) -> Message:
    """Parse a METADATA file so that `as_string` gives its text back unchanged."""
    return email.message_from_string(data.decode(errors="replace"), policy=_VERBATIM)


def requirement_faults(metadata: Message) -> Iterator[str]:
    """Yield a fault for each requirement that does not parse, since pip would refuse it."""
    for text in map(str, metadata.get_all("Requires-Dist", [])):
        try:
            Requirement(text)
        except InvalidRequirement as error:
            reason = str(error).partition("\n")[0]
            yield f"METADATA has the invalid requirement '{text}' ({reason})"


def required_python(metadata: Message) -> SpecifierSet:
    """Return Requires-Python. As for pip, one that does not parse excludes nothing."""
    with suppress(InvalidSpecifier):
        return SpecifierSet(str(metadata.get("Requires-Python", "")))
    return SpecifierSet()


def check_installable(metadata: Message, python: str | None, torch: str | None) -> None:
    """Refuse requirements that are invalid, or that exclude the cell's Python or torch."""
    if fault := next(requirement_faults(metadata), None):
        raise VerificationError(
            f"{fault}, so pip would refuse the wheel.\n"
            "  Correct it in the project. For a repacked_wheel, list it in `drop_requirements`."
        )
    name, pythons = metadata["Name"], required_python(metadata)
    series = ".".join(str(python).removesuffix("t").split(".")[:2])
    # The wheel serves the whole series, so any of its releases may satisfy the requirement.
    if python and not any(f"{series}.{patch}" in pythons for patch in range(50)):
        raise UsageError(
            f"{name} requires Python {pythons}, so a wheel for {python} could not be installed. "
            "Change --python, or requires-python."
        )
    for own in _torch_requirements(metadata):
        if torch and torch not in own.specifier:
            raise UsageError(
                f"{name} requires {own}, so a wheel for torch {torch} could not be installed. "
                "Name another with --torch, or change the requirement."
            )


def pin_to_one_torch(metadata: Message, torch: str) -> Requirement | None:
    """Return a requirement of the wheel's own that excludes the release after that one."""
    major, minor = Version(torch).release[:2]
    following = f"{major}.{minor + 1}.0"
    return next((r for r in _torch_requirements(metadata) if following not in r.specifier), None)


def requires_torch(metadata: Message) -> bool:
    return "torch" in _requirements(metadata).values()


def _torch_requirements(metadata: Message) -> list[Requirement]:
    named = [Requirement(text) for text, of in _requirements(metadata).items() if of == "torch"]
    return [each for each in named if not each.marker]


def with_local(version: Version, *parts: str | None) -> Version:
    """Add parts to the label after a version's `+`."""
    local = ".".join(filter(None, [version.local, *parts]))
    try:
        return Version(f"{version.public}+{local}") if local else version
    except InvalidVersion as error:
        raise UsageError(
            f"'{local}' cannot be a local version. Use only letters, digits and dots in "
            "`local-version`."
        ) from error


def wheel_name(project: str) -> str:
    """Return a project's name as a wheel's file name spells it."""
    return canonicalize_name(project).replace("-", "_")


def rename(metadata: Message, name: str) -> None:
    try:
        canonicalize_name(name, validate=True)
    except InvalidName as error:
        raise UsageError(
            f"`distribution` is '{name}'. A name has only letters, digits, '-', '_' and '.'."
        ) from error
    old = canonicalize_name(metadata["Name"])
    metadata.replace_header("Name", name)
    # One extra may require another, and would then install the original.
    requirements = [
        _REQUIRED_NAME.sub(name, text, count=1) if required == old else text
        for text, required in _requirements(metadata).items()
    ]
    _set_requirements(metadata, requirements)


def edit_requirements(metadata: Message, drop: list[str], add: list[str]) -> None:
    own = _requirements(metadata)
    dropped = [canonicalize_name(name) for name in drop]
    for name in dropped:
        if name not in own.values():
            raise unknown("requirement", name, dict.fromkeys(own.values()), " (to drop)")
    for text in add:
        try:
            Requirement(text)
        except InvalidRequirement as error:
            raise UsageError(f"'{text}' is not a requirement: {error}") from error
    _set_requirements(metadata, [text for text, name in own.items() if name not in dropped] + add)


def start_description(metadata: Message, paragraph: str) -> None:
    # Old wheels have it in a field, indented.
    field = dict(metadata.raw_items()).get("Description", "")
    description = re.sub(r"\n( {7}\|| {8})", "\n", field) or metadata.get_payload()
    del metadata["Description"]
    metadata.set_payload(f"{paragraph}\n\n{description}")


def _requirements(metadata: Message) -> dict[str, str]:
    """Map each requirement to the project that it names."""
    texts = map(str, metadata.get_all("Requires-Dist", []))
    return {text: canonicalize_name(_REQUIRED_NAME.findall(text)[0]) for text in texts}


def _set_requirements(metadata: Message, requirements: list[str]) -> None:
    del metadata["Requires-Dist"]
    for text in requirements:
        metadata["Requires-Dist"] = text
