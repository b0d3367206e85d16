"""`--timings`. No test looks at how long anything took."""

import html
import re
from pathlib import Path

import pytest

from support.setup_projects import module
from support.small_wheels import add_wheel, package_of

ODD_NAME = "a<b>&.c"
SLOW = (
    "#include <regex>\nbool matches(const char* x) { return std::regex_match(x, std::regex(x)); }"
)


class Page:
    def __init__(self, built):
        self.text = Path(re.search("^timings: (.*)", built.stderr, re.MULTILINE)[1]).read_text()
        rows = (re.findall("<td>([^<]*)</td>", line) for line in self.text.splitlines())
        #: Each source's file name -> its time, memory, compiled, shared, cached and cause.
        self.rows = {Path(html.unescape(row[0])).name: row[1:] for row in rows if row}
        bars = re.findall(r'<span class="compiled" style="left:([\d.]+)%[^>]*>([^<]*)', self.text)
        self.compiled_in_order = [name for _, name in sorted(bars, key=lambda bar: float(bar[0]))]

    @property
    def causes(self):
        return {name: row[-1] for name, row in self.rows.items() if row[2]}


def test_the_page_says_what_our_rules_compiled_and_why(project):
    library = 'gpu_library(name = "lib", srcs = ["answer.c", "answer.h", "slow.cc"])\n'
    answer = '#include "answer.h"\nconst char* answer(void) { return ANSWER; }'
    files = {"answer.c": answer, "answer.h": '#define ANSWER "1"', "slow.cc": SLOW}
    label = add_wheel(project, library, files=files)
    package = package_of(label)
    first = Page(project.build(label, "--timings"))
    assert next(iter(first.rows)) == "slow.cc"
    assert float(first.rows["slow.cc"][1].removesuffix(" MB")) > 100
    assert first.rows["answer.c"][2:] == ["1", "1", "", "no earlier compile of it is on record"]
    assert not re.search("src=|href=|url\\(", first.text)

    project.write({"answer.h": '#define ANSWER "2"'}, package)
    causes = Page(project.build(label, "--timings")).causes
    assert causes["answer.c"] == f"{package}/answer.h changed"

    build = project.folder / package / "BUILD"
    build.write_text(build.read_text().replace('["module.c"]', '["module.c"], copts = ["-DNEW"]'))
    causes = Page(project.build(label, "--timings")).causes
    assert causes == {"module.c": "its command changed: with -DNEW"}
    project.build(label, "--timings", "--dry-run", expect=2)


@pytest.mark.slow
def test_recorded_compiles_start_longest_first_and_say_why_they_ran_again(projects):
    project = projects.existing()
    parts = {f"part{n}.c": f"int part{n};" + "\n" * 2000 * n for n in (3, 1, 7, 5, 9, 2, 8, 4, 6)}
    sources = ["native.c", ODD_NAME, *parts]
    setup = f"from setuptools import *; setup(ext_modules=[Extension('native', {sources})])"
    files = {"setup.py": setup, "native.c": module("native", "1"), "value.h": "int value = 1;"}
    project.write(files | {ODD_NAME: '#include "value.h"'})
    for name, text in parts.items():
        (project.folder / name).write_text(text)
    order = Page(project.build("--timings", "--jobs=2")).compiled_in_order
    # Neighbours may change places.
    places = [order.index(name) for name in sorted(parts, reverse=True)]
    assert max(places[:3]) < min(places[-3:])
    project.write({"value.h": "int value = 2;"})
    assert Page(project.build("--timings", "--jobs=2")).causes == {ODD_NAME: "value.h changed"}
