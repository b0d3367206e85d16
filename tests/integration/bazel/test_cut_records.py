"""The records of a real build, as a full disk or a kill leaves them."""

import pytest

from gpuwheel.bazel.events import WHEELS, read_events
from gpuwheel.bazel.execution_log import Counts, read_actions
from gpuwheel.common.errors import BuildError
from support.small_wheels import add_wheel


@pytest.fixture(scope="module")
def records(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    flags = [
        f"--build_event_json_file={folder / 'events'}",
        f"--execution_log_compact_file={folder / 'log'}",
    ]
    target = add_wheel(project)
    project.run("bazel", "build", target, f"--output_groups={WHEELS}", "--disk_cache=", *flags)
    return folder


def test_events_are_read_up_to_a_cut(records, tmp_path):
    data, cut = (records / "events").read_bytes(), tmp_path / "cut"
    reports = read_events(records / "events").reports
    assert len(reports) == 1
    last = data.rindex(b"\n", 0, -1) + 1
    inner_brace = data.index(b"}", last) + 1
    for damaged in (
        data[:inner_brace],
        data[:inner_brace] + "é".encode()[:1],
        data[:inner_brace] + data[last:],
    ):
        cut.write_bytes(damaged)
        assert read_events(cut).reports == reports
    cut.write_bytes(data[: data.index(b"}") + 1])
    assert read_events(cut).reports == []


def test_a_cut_log_is_counted_and_a_garbled_one_is_an_error(records, tmp_path):
    data, cut = (records / "log").read_bytes(), tmp_path / "cut"
    assert Counts.of(read_actions(records / "log")).compiles == 2
    for size in range(0, len(data), len(data) // 50):
        cut.write_bytes(data[:size])
        assert Counts.of(read_actions(cut)).compiles <= 2
    cut.write_bytes(data[:3] + data)
    with pytest.raises(BuildError, match="log of this build is damaged"):
        read_actions(cut)
