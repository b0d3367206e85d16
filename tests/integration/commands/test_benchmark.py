"""The benchmark runs, and counts right. No test looks at a time."""

import json

from support.sdks import ROOT, run


def test_the_tiny_workload_compiles_only_what_each_case_needs(tmp_path):
    tables = run(ROOT / "benchmarks/run", "tiny", "--folder", tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    assert {case: cost["counts"]["compiles"] for case, cost in results.items()} == {
        "tiny/gpuwheel/cold": 3,
        "tiny/gpuwheel/remote": 0,
        "tiny/gpuwheel/edit-kernel": 1,
        "tiny/gpuwheel/edit-python": 0,
        "tiny/ninja": 3,
        "tiny/sccache": 3,
        "tiny/sccache-warm": 0,
    }
    assert "| compiles that a replay had to do itself, in all cases | 0 |" in tables
