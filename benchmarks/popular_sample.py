"""Choose a sample of a package's recorded commands."""

import re
from dataclasses import replace

from gpuwheel.actions.replay.unit import Unit
from gpuwheel.common.tarballs import files_in
from gpuwheel.project.runs import RoundOutput

_BINDING = re.compile(rb"PYBIND11_MODULE|NB_MODULE|BOOST_PYTHON_MODULE|TORCH_LIBRARY\w*\(|PyInit_")
_MOST_BINDINGS, _DEVICE_FILES = 3, 3


def is_device_code(unit: Unit) -> bool:
    return unit.source.endswith((".cu", ".hip")) or "hip" in unit.arguments


def sample_of(found: RoundOutput) -> RoundOutput:
    """Return the round with only its bindings, and three device files from all over its list."""
    units = sorted((u for u in found.round.units if not u.is_attempt), key=lambda u: u.source)
    blob = dict(files_in(found.blobs)).__getitem__
    sources = {unit.key: unit.files(blob).get(unit.source) for unit in units}
    hosts = [unit for unit in units if not is_device_code(unit)]
    bindings = [u for u in units if (sha := sources[u.key]) and _BINDING.search(blob(sha))]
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
