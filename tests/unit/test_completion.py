"""Completion, in a real bash."""

import os
import shlex

import pytest

from support.project import PYTOOLS
from support.sdks import run

# Readline makes a word of its own of `=`.
SCRIPT = """
eval "$(_PYTOOLS_COMPLETE=bash_source pytools)"
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
_pytools_completion pytools
echo "${COMPREPLY[*]}"
"""


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("do", "doctor"),
        ("build --com", "--compile-commands"),
        ("build --config rocm5", "rocm5.7 rocm5.6"),
        ("build --config = cu12", "cu121 cu124 cu126 cu128 cu129"),
        ("build --config = cpu,x", "cpu,xpu"),
        ("build --config = xpu --python = 3.14", "3.14 3.14t"),
        ("test --torch 2.5", "2.5.0"),
        ("fetch --arch pv", "pvc"),
        ("build --way =", "auto fast general"),
    ],
)
def test_bash_completes_commands_options_and_values(tmp_path, words, offered):
    (tmp_path / "pytools").write_text(f'#!/bin/sh\nexec {shlex.join(PYTOOLS)} "$@"\n')
    (tmp_path / "pytools").chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = ["bash", "-c", SCRIPT, "bash", "pytools", *words.split()]
    assert run(*command, cwd=tmp_path, env=variables).strip() == offered
