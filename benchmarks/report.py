"""The results, as the Markdown tables of docs/explanation/performance.md."""

from collections.abc import Iterator

from measure import Cost, total
from workloads import PYTHONS

_BASELINES = {
    "setuptools": "setuptools, one Python",
    "ccache": "with an empty ccache",
    "ccache-second": "with that ccache, a second Python",
    "ccache-warm": "with that ccache, the first Python again",
}
_OURS = {
    "one-python": "gpuwheel, one Python, cold",
    "cold": "gpuwheel, four Pythons, cold",
    "remote": "gpuwheel, fresh checkout, warm remote cache",
    "edit": "gpuwheel, one `.cu` file edited",
    "edit-full": "the same with `--torch-headers=full`",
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
_AT_SIZE = {
    "cold": "cold",
    "cached": "new Bazel server, warm disk cache",
    "unchanged": "nothing changed",
    "plan": "`--dry-run`",
}
_SCALING = {
    "base": "20 sources, 2 cells",
    "sources": "200 sources, 2 cells",
    "cells": "20 sources, 20 cells",
}


def workload_tables(name: str, costs: dict[str, Cost]) -> Iterator[str]:
    theirs = {case: costs[f"{name}/{case}"] for case in _BASELINES}
    ours = {case: costs[key] for case in _OURS if (key := f"{name}/gpuwheel/{case}") in costs}
    yield from _costs({(_BASELINES | _OURS)[case]: cost for case, cost in (theirs | ours).items()})

    # For the first Python, ccache is as cold as we are.
    plain, further = theirs["setuptools"], len(PYTHONS) - 1
    single = min(plain, theirs["ccache"], key=lambda cost: cost.wall)
    cached = [theirs["ccache"], *[theirs["ccache-second"]] * further]
    cold = [total([plain] * len(PYTHONS)), total(cached)]
    wall, cpu = min(cost.wall for cost in cold), min(cost.cpu for cost in cold)
    four, one, remote = ours["cold"], ours["one-python"], ours["remote"]
    ratios = {
        "four Pythons, cold: the baseline's wall time over ours": wall / four.wall,
        "four Pythons, cold: the baseline's CPU time over ours": cpu / four.cpu,
        "one Python, cold: the baseline's wall time over ours": single.wall / one.wall,
        "one Python, cold: the baseline's CPU time over ours": single.cpu / one.cpu,
        "one Python, cold: our peak memory over the baseline's": one.memory / single.memory,
        "one `.cu` file edited: our wall time, lean over full": (
            ours["edit"].wall / ours["edit-full"].wall
        ),
        "warm remote cache: the cold baseline's wall time over ours": wall / remote.wall,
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


def cross_tables(costs: dict[str, Cost]) -> Iterator[str]:
    native, cross = costs["cross/x86_64"], costs["cross/aarch64"]
    yield from _costs({"for x86-64": native, "for aarch64": cross})
    ratios = f"{cross.wall / native.wall:.2f} | {cross.cpu / native.cpu:.2f}"
    yield f"| the second over the first | {ratios} | {cross.memory / native.memory:.2f} | |"


def pytorch_tables(costs: dict[str, Cost]) -> Iterator[str]:
    rows = {
        f"{project}, {text}": costs[f"{name}/{case}"]
        for case, text in _AT_SIZE.items()
        for project, name in {"PyTorch": "pytorch", "torch-scatter": "pytorch/scatter"}.items()
    }
    first, second = costs["pytorch/cold"], costs["pytorch/second-python"]
    rows |= {"PyTorch, a second Python": second, "torchvision": costs["pytorch/torchvision"]}
    yield from _costs(rows)
    yield from ["", f"A second Python takes {second.cpu / first.cpu:.2f} of the first's CPU time."]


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
