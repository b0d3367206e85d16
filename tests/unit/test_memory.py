import pytest

from gpuwheel.bazel.memory import action_megabytes

GB = 2**30


@pytest.mark.parametrize(
    ("membership", "files", "megabytes"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 3 * GB}, 2048),
        ("0::/a", {"a/memory.max": 3 * GB, "a/memory.high": 2 * GB}, 1024),
        ("0::/hidden/from/the/container", {"memory.max": 2 * GB}, 1024),
        ("5:cpu:/x\n4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": 2 * GB}, 1024),
        ("0::/", {"memory.max": GB // 2}, 1),
    ],
)
def test_the_tightest_limit_counts(tmp_path, membership, files, megabytes):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": membership, **named}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert action_megabytes(tmp_path) == megabytes
