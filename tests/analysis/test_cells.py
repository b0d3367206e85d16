"""`pytools` and the rules give the same cells and architectures for each request."""

import itertools
import json

import pytest

from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import platform_conflict
from gpuwheel.common.errors import UsageError
from gpuwheel.common.platforms import PLATFORMS
from gpuwheel.project.axes import Axes
from gpuwheel.project.plan import make_plan
from gpuwheel.project.settings.model import Settings
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)
CONFIGS = [name for name, config in CATALOG.configs.items() if not CATALOG.lacks_sdk(config)]
TORCHES = [(), *((release,) for release in CATALOG.torch_releases), ("2.1.0", "2.5.0", "2.11.0")]
REQUESTS = [
    (config, python, platform, torch, stable_torch, uses_torch, manylinux)
    for config, python, platform in itertools.product(CONFIGS, CATALOG.pythons, PLATFORMS)
    if not platform_conflict(CATALOG.on(platform), CATALOG.configs[config], CATALOG.pythons[python])
    for torch in TORCHES
    for stable_torch, uses_torch in [("", True), ("", False), ("2.10", True)]
    for manylinux in (["2_28"] if stable_torch else ["2_28", "2014"])
]
ARCHS = ["8.0", "9.0+PTX,7.5", "ampere", "5.0", "12.0", "gfx90a;pvc", "gfx90a:xnack-", "nonsense"]
ARCHS += ["gfx90a gfx90a:xnack-", "gfx90a:xnack+,gfx90a:xnack-", "gfx90a:xnack+,gfx90a:sramecc+"]

PROBE = """
    load("@gpuwheel//rules:lookup.bzl", "archs_for", "cell_choices")
    load("@gpuwheel//toolchains:catalog.bzl", "CONFIGS")

    def cells(requests):
        answers = [[[c.torch, c.conflict] for c in cell_choices(*each)] for each in requests]
        native.filegroup(name = "answer", tags = [json.encode(answers)])

    def archs(name, text):
        answer = archs_for(CONFIGS[name], [text]) or CONFIGS[name].default_archs
        native.filegroup(name = "answer", tags = [json.encode(answer)])
"""


@pytest.fixture(scope="module")
def answers(projects):
    """What the rules' own lookups give, by package. A request that they refuse has none."""
    project = projects.empty()
    calls = {"cells": f"cells({json.dumps(REQUESTS).replace('true', '1').replace('false', '0')})"}
    for config, (number, text) in itertools.product(CONFIGS, enumerate(ARCHS)):
        calls[f"{config}/{number}"] = f"archs({config!r}, {text!r})"
    load = 'load("//:probe.bzl", "archs", "cells")\n'
    project.write({f"{package}/BUILD": load + call for package, call in calls.items()})
    project.write({"BUILD": "", "probe.bzl": PROBE})
    flags = ["--nocheck_bzl_visibility", "--keep_going", "--output=streamed_jsonproto"]
    printed = project.run("bazel", "query", "//...", *flags, expect=3).stdout
    rules = [json.loads(line)["rule"] for line in printed.splitlines()]
    return {
        rule["name"][2:].partition(":")[0]: json.loads(attribute["stringListValue"][0])
        for rule in rules
        for attribute in rule["attribute"]
        if attribute["name"] == "tags"
    }


def plan(uses_torch=False, stable_torch=None, **given):
    """A pure wheel goes along, so that a request with no other cell is no error."""
    settings = Settings(local_version="{config}.{torch}", **given)
    torch = {"uses_torch": uses_torch, "stable_torch": stable_torch}
    targets = [WheelTarget("//:native", has_extensions=True, **torch), WheelTarget("//:pure")]
    return make_plan(targets, Axes.parse(settings, CATALOG, {}), settings, CATALOG)


def test_the_cells_and_the_reasons_for_skipping_are_the_same(answers):
    outcomes = set()
    for request, theirs in zip(REQUESTS, answers["cells"], strict=True):
        config, python, platform, torch, stable_torch, uses_torch, manylinux = request
        axes = {"config": (config,), "python": (python,), "platform": (platform,), "torch": torch}
        ours = plan(uses_torch, stable_torch, manylinux=manylinux, **axes)
        reasons = dict.fromkeys(ours.cells) | ours.skipped
        cells = {c.torch or "": why for c, why in reasons.items() if c.target.has_extensions}
        assert cells == dict(theirs), request
        outcomes.update(cells.values())
    assert None in outcomes
    assert len(outcomes) > 20


@pytest.mark.parametrize("config", CONFIGS)
def test_the_architectures_and_the_refusals_are_the_same(answers, config):
    for number, text in enumerate(ARCHS):
        words = tuple(text.replace(";", ",").replace(" ", ",").split(","))
        try:
            ours = plan(config=(config,), arch=words).archs[config]
        except UsageError:
            ours = None
        assert ours == answers.get(f"{config}/{number}"), text
