"""The filter of Bazel's output, on lines in the forms that Bazel 8 prints."""

import io
import textwrap

from gpuwheel.bazel.output import QuietOutput
from gpuwheel.common.console import Console, Progress

ADVICE = "\nUse --sandbox_debug to see verbose messages from the sandbox\n"


def shown(text):
    lines = textwrap.dedent(text).strip("\n").split("\n")
    return list(QuietOutput("/project").messages(lines))


def test_progress_loses_its_times_and_strategies():
    assert shown("""
        INFO: Invocation ID: 63efa3a0
        [1 / 1] no actions running
        [20 / 1,038] [Prepa] Compiling a.cc ... (2 actions, 0 running)
        [23 / 1,038] Compiling b; c.cu; 16s disk-cache, linux-sandbox ... (2 actions running)
    """) == ["[20/1,038] Compiling a.cc", "[23/1,038] Compiling b; c.cu"]


def test_a_failed_action_with_no_error_of_its_own_is_named():
    header = "ERROR: /project/BUILD:4:12: Compiling a.cu failed: (Killed): python failed: "
    printed = shown(f"{header}error executing CudaCompile command{ADVICE}FAILED: ")
    assert printed == ["error: Compiling a.cu failed: (Killed)"]


def test_an_actions_output_stays_as_it_is_and_a_kill_is_never_hidden():
    own = 'Loading: weights.json\n  a/project/b.c: error: "/project/x"\nINFO: giving up'
    header = "ERROR: /project/BUILD:4:12: Running x failed: (Exit 137): sh failed: error executing"
    assert shown(f"{header}{ADVICE}{own}") == [f"{own}\nerror: Running x failed: (Exit 137)"]


def test_a_failure_is_not_repeated_for_the_action_that_needed_its_output():
    failed = "failed: (Exit 2): python failed: error executing"
    own = "k.cu(1): error: no such name"
    first = f"ERROR: /project/BUILD:4:12: Compiling k.cu {failed}{ADVICE}{own}"
    second = f"ERROR: /project/BUILD:16:13 Reusing k.cu {failed}"
    assert shown(f"{first}\n{second}") == [own]
    assert shown(second) == ["error: Reusing k.cu failed: (Exit 2)"]


def test_unknown_lines_and_errors_are_kept():
    assert shown("""
        gcc: downloading 90.1 MB
        WARNING: Option 'x' is deprecated
        ERROR: /project/BUILD:3:8: no such target '//:lib'
        ERROR: Analysis of target '//:wheel' failed; build aborted: Analysis failed
        ERROR: Build did NOT complete successfully
    """) == [
        "gcc: downloading 90.1 MB",
        "warning: Option 'x' is deprecated",
        "error: BUILD:3:8: no such target '//:lib'",
    ]


def test_a_consequence_is_shown_if_no_cause_was():
    line = "Analysis of target '//:wheel' failed; build aborted"
    assert shown(f"ERROR: {line}") == [f"error: {line}"]


def test_a_failed_fetch_leaves_the_cause_to_the_fetcher():
    assert shown("""
        INFO: Repository gpuwheel.gcc instantiated at:
          <builtin>: in <toplevel>
        Repository rule _sdk_repository defined at:
          /module/toolchains/repositories.bzl:39:34: in <toplevel>
        ERROR: /module/toolchains/repositories.bzl:29:17: An error occurred during the fetch:
           Traceback (most recent call last):
        Error in fail: cannot fetch gcc; the cause is printed above
        OSError: No space left on device
        ERROR: /project/x.bzl:2:1: An error occurred during the fetch of repository '+ext+cutlass':
        Error in download: checksum differs
        ERROR: Analysis of target '//:wheel' failed; build aborted: Analysis failed
    """) == [
        "OSError: No space left on device",
        "error: x.bzl:2:1: cannot fetch cutlass: in download: checksum differs",
    ]


def test_a_log_gets_progress_only_after_a_silence(monkeypatch):
    clock, log = [0], io.StringIO()
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    console = Console(log)
    for clock[0] in range(50):
        console.report(Progress(f"second {clock[0]}"))
    console.report("error: one of a, b, ...")
    assert log.getvalue() == "second 21\nsecond 42\nerror: one of a, b, ...\n"
