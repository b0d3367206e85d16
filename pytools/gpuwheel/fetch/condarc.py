"""Read the network settings of conda and mamba, from the places where they look.

rattler reads only pixi's settings, and conda's own reader cannot be installed with pip.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gpuwheel.common.errors import FetchError

CHANNEL = "conda-forge"

_MAPPING = "a mapping, with a plain space after each colon"
#: Each key that is read -> its types, and those in words.
_KEYS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "channel_alias": (str, "text"),
    "custom_channels": (dict, _MAPPING),
    "mirrored_channels": (dict, _MAPPING),
    "proxy_servers": (dict, _MAPPING),
    "ssl_verify": ((bool, str), "true, false or a path"),
}
_KEYS_WITH_VARIABLES = ("channel_alias", "ssl_verify")
# Besides conda's spellings, those in angle brackets are mamba's.
_VERIFY_OFF = ("false", "no", "n", "off", "0", "<false>")
_VERIFY_ON = ("true", "yes", "y", "on", "1", "truststore", "<system>")


@dataclass(frozen=True)
class CondaSetting:
    value: Any
    #: Where it was set, for errors.
    origin: str

    def text(self) -> str:
        """Return the value with `$NAME` and `${NAME}` expanded."""
        if not isinstance(self.value, str):
            raise FetchError(f"{self.origin} must be text.")
        # A bare `$` may be part of a password, so only the braced form is surely a variable.
        for name in re.findall(r"\$\{(\w+)\}", self.value):
            if name not in os.environ:
                raise FetchError(f"{self.origin} uses ${{{name}}}, which is not set. Export it.")
        return os.path.expandvars(self.value)


@dataclass(frozen=True, repr=False)
class Condarc:
    #: An entry of a mapping is named like `proxy_servers.https`.
    settings: dict[str, CondaSetting]

    @classmethod
    def load(cls) -> "Condarc":
        """Merge the files, the later winning, and then the variables."""
        settings: dict[str, CondaSetting] = {}
        for path in _search_path():
            settings |= _read_file(path)
        for key in _KEYS_WITH_VARIABLES:
            for name in (f"MAMBA_{key.upper()}", f"CONDA_{key.upper()}"):
                if value := os.environ.get(name):
                    settings[key] = CondaSetting(value, name)
        return cls(settings)

    def channel_address(self) -> str | None:
        """Return the address of conda-forge, or None if no setting moves it."""
        if mirrors := self.settings.get(f"mirrored_channels.{CHANNEL}"):
            if not isinstance(mirrors.value, list):
                raise FetchError(f"{mirrors.origin} must be a list of addresses.")
            return CondaSetting(mirrors.value[0], mirrors.origin).text().rstrip("/")
        for key in (f"custom_channels.{CHANNEL}", "channel_alias"):
            if parent := self.settings.get(key):
                return f"{parent.text().rstrip('/')}/{CHANNEL}"
        return None

    def proxies(self) -> dict[str, CondaSetting]:
        """Return the proxy for `http`, for `https`, or for both."""
        keys = {scheme: f"proxy_servers.{scheme}" for scheme in ("http", "https")}
        return {scheme: self.settings[key] for scheme, key in keys.items() if key in self.settings}

    def verifies(self) -> bool:
        """Return whether servers' certificates are checked."""
        setting = self.settings.get("ssl_verify")
        return not setting or str(setting.value).lower() not in _VERIFY_OFF

    def bundle(self) -> CondaSetting | None:
        """Return `ssl_verify` if it names a file or folder of certificates."""
        setting = self.settings.get("ssl_verify")
        is_path = setting and str(setting.value).lower() not in (*_VERIFY_OFF, *_VERIFY_ON)
        return setting if is_path else None


def _search_path() -> list[Path]:
    """Return the files that exist, the weakest first."""
    home, variables = Path.home(), os.environ
    places = _in_folder("/etc/conda") + _in_folder("/var/lib/conda")
    places += _in_folder(_conda_root()) + _in_folder(variables.get("MAMBA_ROOT_PREFIX"))
    if config := variables.get("XDG_CONFIG_HOME"):
        places += _in_folder(Path(config, "conda"))
    places += _in_folder(home / ".config/conda") + _in_folder(home / ".conda")
    places += [home / ".condarc", home / ".mambarc"]
    places += _in_folder(variables.get("CONDA_PREFIX"))
    named = filter(None, map(variables.get, ("CONDARC", "MAMBARC")))
    places += [Path(os.path.expanduser(name)) for name in named]
    files = []
    # Unlike Path's, these tests pass over a folder that this user may not enter.
    for place in places:
        if os.path.isdir(place):
            files += sorted([*place.glob("*.yml"), *place.glob("*.yaml")])
        else:
            files.append(place)
    # As in conda, a file that is listed twice keeps its first place. That is the case for an
    # active base environment, which must not win over ~/.condarc.
    return list(dict.fromkeys(filter(os.path.isfile, files)))


def _in_folder(folder: str | Path | None) -> list[Path]:
    names = (".condarc", "condarc", "condarc.d", ".mambarc")
    return [Path(folder, name) for name in names] if folder else []


def _conda_root() -> str | Path | None:
    """Return conda's base environment. conda knows it without CONDA_ROOT, which is seldom set."""
    if root := os.environ.get("CONDA_ROOT"):
        return root
    program = os.environ.get("CONDA_EXE") or shutil.which("conda")
    return Path(program).resolve().parent.parent if program else None


def _read_file(path: Path) -> dict[str, CondaSetting]:
    try:
        found = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise FetchError(f"cannot read conda's settings in {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "its encoding"
        raise FetchError(f"{path} is not a valid conda settings file. Correct {place}.") from None
    if not isinstance(found, dict):
        raise FetchError(f"{path} is not a valid conda settings file. It must be {_MAPPING}.")
    settings: dict[str, CondaSetting] = {}
    for key, (kind, form) in _KEYS.items():
        value = found.get(key)
        if not value and (key, value) != ("ssl_verify", False):
            continue
        if not isinstance(value, kind):
            raise FetchError(f"`{key}` in {path} must be {form}.")
        if isinstance(value, dict):
            entries = {f"{key}.{name}": entry for name, entry in value.items() if entry}
        else:
            entries = {key: value}
        settings |= {
            name: CondaSetting(each, f"`{name}` in {path}") for name, each in entries.items()
        }
    return settings
