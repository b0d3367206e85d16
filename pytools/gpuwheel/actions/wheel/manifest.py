"""A bundle's manifest.json and .env. docs/reference/wheels.md describes both formats."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from gpuwheel.actions.wheel.sbom import Locked

FORMAT = 1

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Member:
    target: str
    #: built, repacked or prebuilt.
    kind: str
    #: Below Bazel's execution root: the folder of its wheel, and the finishing step's report.
    folder: str
    report: str | None
    #: What it came from, unless that is the project itself, and the address if that is in git.
    package: Locked | None
    repository: str


@dataclass(frozen=True)
class Run:
    date: str
    id: str
    number: str
    attempt: str
    #: The project's.
    repository: str
    commit: str


@dataclass(frozen=True)
class Bundle:
    """One cell, as rules/wheel_bundle.bzl describes it."""

    target: str
    config: str
    vendor: str
    python: str
    torch: str | None
    torch_cuda: str | None
    members: list[Member]
    run: Run

    @property
    def folder_name(self) -> str:
        name = self.target.partition(":")[2].replace("/", "_")
        torch = f"-torch{self.torch.partition('+')[0]}" if self.torch else ""
        return f"{name}-{self.config}-py{self.python}{torch}"


@dataclass(frozen=True)
class Collected:
    member: Member
    file: Path
    sha256: str


def make_manifest(bundle: Bundle, wheels: Sequence[Collected]) -> Manifest:
    run, members = bundle.run, [wheel.member for wheel in wheels]
    return {
        "format": FORMAT,
        "target": bundle.target,
        "config": bundle.config,
        "python": bundle.python,
        "torch": _torch(bundle) if bundle.torch else None,
        "date": run.date,
        "run": {"id": run.id or None, "number": run.number or None, "attempt": run.attempt or None},
        "wheels": [_entry(wheel, run) for wheel in wheels],
        "failed": [member.target for member in bundle.members if member not in members],
    }


def env_file(manifest: Manifest) -> str:
    variables = {"TIMESTAMP": manifest["date"]}
    variables |= {f"GITHUB_RUN_{key.upper()}": value for key, value in manifest["run"].items()}
    variables["PYTHON_VERSION"] = manifest["python"]
    for wheel in manifest["wheels"]:
        name, origin = re.sub(r"-|^(?=\d)", "_", wheel["name"].upper()), wheel["origin"]
        archive = origin["sha256"] and f"sha256:{origin['sha256']}"
        variables[f"{name}_REPO"] = origin["repository"]
        variables[f"{name}_COMMIT_ID"] = origin["commit"] or archive
    return "".join(f"{name}={shlex.quote(v) if v else ''}\n" for name, v in variables.items())


def _entry(wheel: Collected, run: Run) -> dict[str, Any]:
    name, version, _, _ = parse_wheel_filename(wheel.file.name)
    member = wheel.member
    origin = {"repository": run.repository or None, "commit": run.commit or None, "sha256": None}
    if package := member.package:
        origin = {
            "repository": member.repository or package["purl"],
            "commit": package.get("commit"),
            "sha256": package["sha256"],
        }
    return {
        "file": wheel.file.name,
        "name": name,
        "version": str(version),
        "sha256": wheel.sha256,
        "kind": member.kind,
        "target": member.target,
        "origin": origin,
    }


def _torch(bundle: Bundle) -> dict[str, str]:
    version, _, label = str(bundle.torch).partition("+")
    if label:
        note = f"The build for {label}, from that config's torch-index."
        return {"version": version, "build": label, "index": "torch-index", "note": note}
    cuda = bundle.torch_cuda
    note = f"PyPI's build, for {f'CUDA {cuda} and ' if cuda else ''}the CPU."
    if bundle.vendor not in ("cpu", "cuda"):
        note += f" It is no {bundle.config} build, and cannot use that device."
    build = "cu" + cuda.replace(".", "") if cuda else "cpu"
    return {"version": version, "build": build, "index": "pypi", "note": note}
