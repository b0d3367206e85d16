"""Describe the run that makes a bundle. rules/wheel_bundle.bzl gets this as JSON."""

import json
import os
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path

from gpuwheel.bazel.git import describe_checkout


def read_run(project: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the fields of gpuwheel.actions.wheel.manifest.Run."""
    epoch = environment.get("SOURCE_DATE_EPOCH", "")
    utc = timezone.utc
    now = datetime.fromtimestamp(int(epoch), utc) if epoch.isdecimal() else datetime.now(utc)
    repository, commit = describe_checkout(project)
    keys = ("id", "number", "attempt")
    ids = {key: environment.get(f"GITHUB_RUN_{key.upper()}", "") for key in keys}
    return ids | {"date": f"{now:%Y%m%d}", "repository": repository, "commit": commit}


if __name__ == "__main__":
    run = read_run(Path(os.environ["GPUWHEEL_PROJECT"]), os.environ)
    print(json.dumps(run, ensure_ascii=False))
