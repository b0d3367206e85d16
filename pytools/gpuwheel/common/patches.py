"""Apply a user's patch."""

import subprocess
from pathlib import Path

from gpuwheel.common.errors import UsageError


def apply_patch(patch: str, root: Path, program: Path, patched: str) -> None:
    """Apply it exactly, or not at all. `patched` says what `root` holds, such as "the wheel"."""
    options = ["-p1", "--fuzz=0", "--force", "--no-backup-if-mismatch", "--reject-file=-"]
    done = subprocess.run(
        [program, *options, f"--input={Path(patch).absolute()}"],
        cwd=root,
        capture_output=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise UsageError(
            f"{patch} does not apply:\n{done.stdout}{done.stderr}"
            f"  Its paths must be those in {patched}, after one leading folder such as a/."
        )
