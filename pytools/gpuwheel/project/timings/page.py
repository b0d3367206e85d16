"""Make the HTML page of a build's timings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

from gpuwheel.bazel.execution_log import Action, Counts
from gpuwheel.common.words import counted, file_size
from gpuwheel.project.timings.memory import Peaks

_PAGE = Path(__file__).with_suffix(".html")
_STEPS = {
    "CompileOrder": "putting the compiles in order",
    "SourceAssemble": "assembling a wheel",
    "SourceCompile": "the project's own build",
    "SourceCompileOrReuse": "recording or replaying the project's build",
    "SourceRead": "inspecting the project's build",
    "SharingCheck": "checking what can be shared",
    "TorchIndex": "indexing torch's headers",
    "WheelFinish": "auditing a wheel",
}


@dataclass(frozen=True)
class Timings:
    project: str
    #: In seconds since the epoch.
    start: float
    end: float
    actions: Sequence[Action]
    peaks: Peaks
    #: For each action that compiled its source.
    causes: Mapping[Action, str]

    def peak(self, action: Action) -> int:
        return self.peaks[tuple(action.arguments[1:])]

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / (self.end - self.start):.3f}%"


def timings_page(timings: Timings) -> str:
    counts, total = Counts.of(timings.actions), timings.end - timings.start
    shared = sum(_kind(action) == "shared" for action in timings.actions)
    summary = (
        f"{total:.1f} s: {counted(counts.compiles, 'compile')}, "
        f"{counted(shared, 'shared object')}, {counted(counts.cache_hits, 'cache hit')}"
    )
    return Template(_PAGE.read_text(encoding="utf-8")).substitute(
        project=escape(timings.project),
        summary=summary,
        lanes="\n".join(_lanes(timings)),
        ticks="".join(_ticks(timings)),
        rows="\n".join(_rows(timings)) or '<tr><td colspan="7">All were up to date.</td></tr>',
    )


def _kind(action: Action) -> str:
    if action.is_cache_hit:
        return "cached"
    if action.source and action.compiles:
        return "compiled"
    return "shared" if action.reuses_an_object else "other"


def _seconds(action: Action) -> float:
    return action.span[1] - action.span[0]


def _lanes(timings: Timings) -> Iterator[str]:
    """Put each action into the first lane that is free, so that a lane stands for a core."""
    lanes: list[list[Action]] = []
    for action in sorted(timings.actions, key=lambda action: action.span):
        # Bazel counts the tidying after a run, for which it has already freed the core.
        start = action.span[0] + min(0.25, _seconds(action) / 2)
        free = next((lane for lane in lanes if lane[-1].span[1] <= start), [])
        lanes += [] if free else [free]
        free.append(action)
    for lane in lanes:
        yield f'<div class="lane">{"".join(_bar(timings, action) for action in lane)}</div>'


def _bar(timings: Timings, action: Action) -> str:
    name = action.source or _STEPS.get(action.mnemonic, f"{action.mnemonic} {action.label}")
    facts = [name, f"{_seconds(action):.1f} s", _size(timings.peak(action))]
    left, width = map(timings.percent, (action.span[0] - timings.start, _seconds(action)))
    return (
        f'<span class="{_kind(action)}" style="left:{left};width:{width}" '
        f'title="{escape(", ".join(filter(None, facts)))}">'
        f"{escape(Path(action.source).name or name)}</span>"
    )


def _ticks(timings: Timings) -> Iterator[str]:
    total = timings.end - timings.start
    step = next(s for n in range(9) for s in (10**n, 2 * 10**n, 5 * 10**n) if total <= 10 * s)
    for second in range(0, int(total * 0.97) + 1, step):
        yield f'<span style="left:{timings.percent(second)}">{second} s</span>'


def _rows(timings: Timings) -> Iterator[str]:
    by_source: dict[str, list[Action]] = {}
    for action in sorted(timings.actions, key=_seconds, reverse=True):
        by_source.setdefault(action.source, []).append(action)
    by_source.pop("", None)
    for source, actions in by_source.items():
        kinds = list(map(_kind, actions))
        notes = [timings.causes[action] for action in actions if action in timings.causes]
        notes += ["it needed torch's full headers" for action in actions if action.has_fallen_back]
        cells = [
            source,
            f"{_seconds(actions[0]):.1f} s",
            _size(max(map(timings.peak, actions))),
            *(str(kinds.count(kind) or "") for kind in ("compiled", "shared", "cached")),
            "; ".join(dict.fromkeys(notes)),
        ]
        yield "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>"


def _size(size: int) -> str:
    return file_size(size) if size else ""
