"""git's remote helper for http and https, as gitremote-helpers(7) describes it."""

import os
import sys

from gpuwheel.actions.network import supply


def main(folder: str, _remote: str, address: str) -> None:
    repository = supply.find(folder, supply.REPOSITORY, address)
    if not repository:
        sys.exit(f"fatal: unable to access '{address}': Network is unreachable")
    # With no buffer, which might take the start of what git sends to upload-pack.
    with open(0, "rb", buffering=0, closefd=False) as commands:
        while command := commands.readline().strip():
            if command == b"capabilities":
                os.write(1, b"connect\n\n")
            elif command == b"connect git-upload-pack":
                os.write(1, b"\n")
                # These name the repository that is fetching.
                own = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
                os.execvpe("git", ["git", "upload-pack", repository], own)
            else:
                sys.exit(f"fatal: {address} can only be read")
