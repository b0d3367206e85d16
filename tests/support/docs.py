"""What the docs say."""

import re

from support.sdks import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted(ROOT.glob("examples/*/*.md"))]


def shell_blocks(name):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)


def long_options(command):
    names = [name for each in command.params for name in (*each.opts, *each.secondary_opts)]
    return {name for name in names if name.startswith("--")}
