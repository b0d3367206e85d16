"""Check that a config's name, its `version` and its SDK speak of one release."""

import re
from pathlib import Path

from gpuwheel.catalog.config import Config


def name_mismatch(config: Config) -> str | None:
    """Return the fault of a config that is named for another release than its own."""
    usual = re.sub(r"\d+", r"\\d+", re.escape(config.usual_label))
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
