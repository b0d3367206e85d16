"""The results, as the Markdown tables of docs/explanation/performance.md."""

from collections.abc import Iterator

from measure import Cost, total
from workloads import PYTHONS

_BASELINES = {
    "setuptools": "setuptools",
    "ccache": "setuptools, empty ccache",
    "ccache-warm": "setuptools, the same ccache again",
}
_OURS = {
    "cold": "gpuwheel, four Pythons, cold",
    "one-python": "gpuwheel, one Python, cold",
    "remote": "gpuwheel, fresh checkout, warm remote cache",
    "edit": "gpuwheel, one `.cu` file edited",
    "unchanged": "gpuwheel, nothing changed",
    "unchanged-bare-bazel": "bare `bazel build`, nothing changed",
}
_CMAKE = {
    "ninja": "its own build, with ninja",
    "sccache": "with an empty sccache",
    "sccache-warm": "with the same sccache again",
    "gpuwheel/cold": "gpuwheel, cold",
    "gpuwheel/remote": "gpuwheel, fresh checkout, warm remote cache",
    "gpuwheel/edit-kernel": "gpuwheel, one `.cu` file edited",
    "gpuwheel/edit-python": "gpuwheel, one `.py` file edited",
    "gpuwheel/matrix": "gpuwheel, four Pythons, cold",
}
_SCALING = {
    "base": "20 sources, 2 cells",
    "sources": "200 sources, 2 cells",
    "cells": "20 sources, 20 cells",
}


def workload_tables(name: str, costs: dict[str, Cost]) -> Iterator[str]:
    each = {tool: [costs[f"{name}/{tool}/{python}"] for python in PYTHONS] for tool in _BASELINES}
    ours = {case: costs[f"{name}/gpuwheel/{case}"] for case in _OURS}
    rows = {f"{text}, four Pythons": total(each[tool]) for tool, text in _BASELINES.items()}
    # The first Python, for which ccache is as cold as we are.
    single = min((each[tool][0] for tool in ("setuptools", "ccache")), key=lambda cost: cost.wall)
    rows["the faster of the first two, one Python"] = single
    yield from _costs(rows | {text: ours[case] for case, text in _OURS.items()})

    cold = [total(each[tool]) for tool in ("setuptools", "ccache")]
    wall, cpu = min(cost.wall for cost in cold), min(cost.cpu for cost in cold)
    four, one, remote = ours["cold"], ours["one-python"], ours["remote"]
    ratios = {
        "four Pythons, cold: the baseline's wall time over ours": wall / four.wall,
        "four Pythons, cold: the baseline's CPU time over ours": cpu / four.cpu,
        "our wall time, four Pythons over one": four.wall / one.wall,
        "one Python, cold: the baseline's wall time over ours": single.wall / one.wall,
        "warm remote cache: the cold baseline's wall time over ours": wall / remote.wall,
        "nothing changed: `pytools build` over bare `bazel build`": (
            ours["unchanged"].wall / ours["unchanged-bare-bazel"].wall
        ),
    }
    yield from ["", "| ratio | measured |", "|---|--:|"]
    yield from (f"| {text} | {ratio:.2f} |" for text, ratio in ratios.items())


def cmake_tables(name: str, costs: dict[str, Cost]) -> Iterator[str]:
    own = {case: costs[f"{name}/{case}"] for case in _CMAKE if f"{name}/{case}" in costs}
    yield from _costs({_CMAKE[case]: cost for case, cost in own.items()})
    cold, peer = own["gpuwheel/cold"], min(own["ninja"].wall, own["sccache"].wall)
    not_replayed = sum(cost.counts.get("not_replayed", 0) for cost in own.values())
    yield from ["", "| figure | measured |", "|---|--:|"]
    yield f"| cold: our wall time over the faster peer's | {cold.wall / peer:.2f} |"
    yield f"| compiles that a replay had to do itself, in all cases | {not_replayed} |"
    if matrix := own.get("gpuwheel/matrix"):
        counts = [cost.counts["kernel_actions"] for cost in (cold, matrix)]
        yield f"| compiles of `.cu` files, for one Python and for four | {counts[0]}, {counts[1]} |"


def scaling_tables(costs: dict[str, Cost]) -> Iterator[str]:
    yield from _costs({text: costs[f"scaling/{case}"] for case, text in _SCALING.items()})
    base = costs["scaling/base"]
    yield from ["", "| ten times the | wall time | CPU time | memory |", "|---|--:|--:|--:|"]
    for case in ("sources", "cells"):
        cost = costs[f"scaling/{case}"]
        growth = [cost.wall / base.wall, cost.cpu / base.cpu, cost.memory / base.memory]
        yield f"| {case} | {' | '.join(f'{ratio:.1f}' for ratio in growth)} |"


def _costs(rows: dict[str, Cost]) -> Iterator[str]:
    yield "| case | wall (s) | CPU (s) | peak memory (GB) | compiles |"
    yield "|---|--:|--:|--:|--:|"
    for text, cost in rows.items():
        seconds = [f"{value:.{2 if value < 10 else 0}f}" for value in (cost.wall, cost.cpu)]
        cells = [text, *seconds, f"{cost.memory / 1e9:.1f}", str(cost.counts.get("compiles", ""))]
        yield f"| {' | '.join(cells)} |"
