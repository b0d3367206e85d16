"""What `pytools build` has recorded of a project with no BUILD file."""

import json

from gpuwheel.actions.replay.unit import Unit
from gpuwheel.project.existing.source import home_of

NOT_REPLAYED = "ran inside the project's build"


def recorded_units(path):
    """The compiles of the last build, for all its cells."""
    folder = home_of(path) / "recorded-2"
    recordings = json.loads((folder / "index.json").read_text()).values()
    keys = {key for rounds in recordings for each in rounds for key in each["keys"]}
    return [Unit(**json.loads((folder / "files" / key).read_text())) for key in sorted(keys)]
