"""Replace files in a folder of links, and leave alone what the links lead to."""

import os
from collections.abc import Mapping


def replace_files(root: str, files: Mapping[str, bytes]) -> None:
    """Write files by their paths below `root`. Each link to a folder above one becomes a folder."""
    paths = {os.path.join(root, path): text for path, text in files.items()}
    opened = {root}

    def open_folder(folder: str) -> None:
        if folder in opened:
            return
        open_folder(os.path.dirname(folder))
        opened.add(folder)
        if os.path.islink(folder):
            names, target = os.listdir(folder), os.path.join("..", os.readlink(folder))
            os.unlink(folder)
            os.mkdir(folder)
            for name in names:
                if f"{folder}/{name}" not in paths:
                    os.symlink(f"{target}/{name}", f"{folder}/{name}")

    for number, (path, text) in enumerate(sorted(paths.items())):
        open_folder(os.path.dirname(path))
        with open(path, "xb") as file:
            file.write(text)
        # Under `#pragma once`, gcc takes two files with one time and one text for the same.
        os.utime(path, (number, number))
