"""Check the wheels of //wheels:torch_from_source, each Python's in a clean environment."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import parse_wheel_filename

from support.environments import Environment, count_passed
from support.sdks import ROOT, sdk

_SCRIPTS = ROOT / "tests/pytorch"


def check_wheels(
    bundle: Path, python: str, other_torch: Path, other_python: str, work: Path
) -> Iterator[str]:
    """Yield a line for each check of a bundle and of another Python's torch. Raise if one fails."""
    (torch,) = bundle.glob("torch-*.whl")
    if len({parse_wheel_filename(each.name)[1] for each in (torch, other_torch)}) > 1:
        raise ValueError(f"{torch.name} and {other_torch.name} are one build, with two versions")
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        folder = Path(scratch)
        expected, found = folder / "theirs.npz", folder / "ours.npz"
        theirs = Environment(folder / "theirs", python).install("torch==2.6.0", "numpy")
        theirs.run(_SCRIPTS / "operators.py", expected)

        ours = Environment(folder / "ours", python).install(*bundle.glob("*.whl"), "pytest")
        other = Environment(folder / "other", other_python).install(other_torch, "numpy")
        for name, environment in {python: ours, other_python: other}.items():
            loss = environment.run(_SCRIPTS / "train.py")
            environment.run(_SCRIPTS / "operators.py", found)
            count = environment.run(_SCRIPTS / "compare.py", found, expected)
            yield (
                f"Python {name}: a small model's loss falls {loss}, and {count} operators and "
                "their gradients match those of PyPI's torch 2.6.0."
            )

        tests = sdk("torchvision") / "test"
        # Below the source's top, its own `torchvision` folder would hide the installed package.
        options = ["-q", "-p", "no:cacheprovider", f"--rootdir={tests}", "-k", "nms or NMS"]
        output = ours.run("-m", "pytest", *options, tests / "test_ops.py")
        yield f"{count_passed(output)} of torchvision's tests of `nms` pass."
