"""What the docs say."""

import re

from support.sdks import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted(ROOT.glob("examples/*/*.md"))]
_SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```", re.M | re.S)


def shell_blocks(name):
    return _SHELL_BLOCK.findall((ROOT / name).read_text())


def cmake_example():
    """Return the example's files, which each block names in its first line, and its commands."""
    page = (ROOT / "docs/how-to/existing-projects.md").read_text()
    section = page.split("\n## A CMake example\n")[1].split("\n## ")[0]
    blocks = re.findall(r"^```(?!sh\n)\w+\n((?:#|//) (\S+)\n.*?)^```", section, re.M | re.S)
    return {name: text for text, name in blocks}, "".join(_SHELL_BLOCK.findall(section))


def long_options(command):
    names = [name for each in command.params for name in (*each.opts, *each.secondary_opts)]
    return {name for name in names if name.startswith("--")}
