"""Check the wheels of //wheels:torch_from_source, each in a clean environment."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.environments import Environment, count_passed
from support.sdks import ROOT, sdk

_SCRIPTS = ROOT / "tests/pytorch"


def check_bundle(bundle: Path, python: str, work: Path) -> Iterator[str]:
    """Yield a line for each check, and raise if one fails."""
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        ours = Environment(folder / "ours", python).install(*bundle.glob("*.whl"), "pytest")
        yield f"A small model's loss falls {ours.run(_SCRIPTS / 'train.py')}."

        theirs = Environment(folder / "theirs", python).install("torch==2.6.0", "numpy")
        results = [folder / "ours.npz", folder / "theirs.npz"]
        for environment, file in zip([ours, theirs], results, strict=True):
            environment.run(_SCRIPTS / "operators.py", file)
        count = ours.run(_SCRIPTS / "compare.py", *results)
        yield f"{count} operators and their gradients match those of PyPI's torch 2.6.0."

        tests = sdk("torchvision") / "test"
        # Below the source's top, its own `torchvision` folder would hide the installed package.
        options = ["-q", "-p", "no:cacheprovider", f"--rootdir={tests}", "-k", "nms or NMS"]
        output = ours.run("-m", "pytest", *options, tests / "test_ops.py")
        yield f"{count_passed(output)} of torchvision's tests of `nms` pass."
