"""tools/pytools sets itself up."""

import json
import os
from pathlib import Path

import pytest

from support.sdks import ROOT, run, sdk

pytestmark = pytest.mark.slow


def test_it_starts_on_python_3_10_with_no_pip_and_no_root(tmp_path):
    python = sdk("python-3.10")
    sandbox = [sdk("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/"]
    sandbox += ["--unshare-user", "--uid", "1234", "--gid", "1234"]
    # As on Debian with only the package python3.
    for folder in (python / "lib/python3.10/ensurepip", Path("/usr/share/python-wheels")):
        sandbox += ["--tmpfs", folder] if folder.exists() else []
    variables = {"PATH": f"{python}/bin:/usr/bin:/bin", "PYTOOLS_CACHE_DIR": str(tmp_path)}
    printed = run(*sandbox, ROOT / "tools/pytools", "configs", "--json", env=os.environ | variables)
    assert "3.14t" in json.loads(printed)["pythons"]
    assert list(tmp_path.glob("environments/*/lib/python3.10/site-packages/click"))
