"""Check that a config's name, its `version` and its SDK speak of one release."""

import re
from pathlib import Path

from gpuwheel.catalog.config import Config


def declared_mismatch(config: Config) -> str | None:
    """Return a fault that shows with no download: in the config's name, or in its `folder`."""
    in_folder = sdk_mismatch(config, Path(config.folder)) if config.folder else None
    return _name_mismatch(config) or in_folder


def _name_mismatch(config: Config) -> str | None:
    """Return the fault of a config that is named for another release than its own."""
    # A name like cu12 or cu1241 claims no other release.
    digits = r"\d+" if "." in config.usual_label else r"\d"
    usual = re.sub(digits, lambda _: digits, re.escape(config.usual_label))
    if config.name == config.usual_label or not re.fullmatch(usual, config.name):
        return None
    return (
        f"the config {config.name} has the version {config.version}, so its wheels would have a "
        f"false label. Set its `version`, or name it {config.usual_label}."
    )


def sdk_mismatch(config: Config, folder: Path) -> str | None:
    """Return the fault of an SDK that is of another release than its config."""
    if not config.release or not (folder / config.release["file"]).is_file():
        return None  # The audit still checks which compiler ran.
    text = (folder / config.release["file"]).read_bytes()
    match = re.search(config.release["pattern"].encode(), text)
    found = f"{int(match[1])}.{int(match[2])}" if match else config.version
    if found == config.version:
        return None
    return (
        f"the SDK of {config.name} is of the release {found}, and not {config.version}.\n"
        "  Give the config a source that has its release, with `apt`, `archive`, `conda` or "
        "`folder`, or correct its name and `version`."
    )
