"""Watch a build, and write the page of its timings."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gpuwheel.common.files import write_text
from gpuwheel.project.recording.store import recorded_name
from gpuwheel.project.runs import Runs
from gpuwheel.project.timings.causes import causes
from gpuwheel.project.timings.history import earlier_runs
from gpuwheel.project.timings.memory import sampled_peaks
from gpuwheel.project.timings.page import Timings, timings_page


@contextmanager
def timed(runs: Runs) -> Iterator[None]:
    start = time.time()
    with sampled_peaks() as peaks:
        yield
    end, project = time.time(), runs.project
    compiles = [action for action in runs.actions if action.source and action.compiles]
    why = causes(compiles, earlier_runs(project.home, start), partial(recorded_name, project.home))
    # In the project it would be an input of the next build, and beside the wheels be uploaded.
    name, page = project.given.name, project.home / "timings.html"
    write_text(page, timings_page(Timings(name, start, end, runs.actions, peaks, why)))
    project.store.report(f"timings: {page}")
