"""Choose a sample of a package's recorded commands."""

import re
import tarfile
from dataclasses import replace

from gpuwheel.actions.replay.unit import Unit
from gpuwheel.project.runs import RoundOutput

_BINDING = re.compile(rb"PYBIND11_MODULE|NB_MODULE|BOOST_PYTHON_MODULE|TORCH_LIBRARY\w*\(|PyInit_")
_MOST_BINDINGS, _DEVICE_FILES = 3, 3


def is_device_code(unit: Unit) -> bool:
    return unit.source.endswith((".cu", ".hip")) or "hip" in unit.arguments


def sample_of(found: RoundOutput) -> RoundOutput:
    """Return the round with only its bindings, and three device files from all over its list."""
    units = sorted((u for u in found.round.units if not u.is_attempt), key=lambda u: u.source)
    with tarfile.open(found.blobs) as tar:
        files = {member.name: tar.extractfile(member) for member in tar}
        sources = {u.files[u.source] for u in units if u.source in u.files}
        binds = {sha for sha in sources if (f := files[sha]) and _BINDING.search(f.read())}
    hosts = [unit for unit in units if not is_device_code(unit)]
    bindings = [unit for unit in units if unit.files.get(unit.source) in binds]
    on_host = [unit for unit in bindings if not is_device_code(unit)]
    chosen = _spread(on_host or bindings or hosts, _MOST_BINDINGS)
    chosen += _spread(list(filter(is_device_code, units)), _DEVICE_FILES)
    keys = {key for unit in chosen for key in (unit.key, unit.attempt)}
    kept = [unit.fields() for unit in found.round.units if unit.key in keys]
    return replace(found, round=replace(found.round, log=replace(found.round.log, units=kept)))


def _spread(units: list[Unit], count: int) -> list[Unit]:
    if len(units) <= count:
        return units
    return [units[len(units) * (2 * n + 1) // (2 * count)] for n in range(count)]
