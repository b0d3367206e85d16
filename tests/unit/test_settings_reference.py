"""The settings' reference page and JSON schema follow from the model."""

import runpy

import jsonschema
import pytest

from gpuwheel.common.files import read_toml
from support.sdks import ROOT

GENERATOR = runpy.run_path(str(ROOT / "tools/settings_reference.py"))
VALIDATOR = jsonschema.Draft7Validator(GENERATOR["schema"]())


def test_the_files_are_up_to_date():
    for path, text in GENERATOR["generated_files"]().items():
        assert path.read_text() == text, "Run tools/update-settings-reference."


def test_the_schema_accepts_the_examples_and_a_declared_config():
    tables = [read_toml(path)["tool"]["pytools"] for path in ROOT.glob("examples/*/pyproject.toml")]
    tables.append({"configs": {"cu126": {"like": "cu124", "version": "12.6"}}, "env": {"A": 1}})
    assert len(tables) > 2
    for table in tables:
        VALIDATOR.validate(table)


@pytest.mark.parametrize(
    "table",
    [{"python": [3.1]}, {"local_version": ""}, {"mirrors": {"debain": ""}}, {"way": "quick"}],
)
def test_the_schema_refuses_mistakes(table):
    assert not VALIDATOR.is_valid(table)
