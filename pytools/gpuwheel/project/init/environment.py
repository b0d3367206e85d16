"""Find the variables that cibuildwheel gives one build, and keep those that mean the same here."""

import re
import shlex
from typing import Any

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.project.init.selectors import Identifier, selects
from gpuwheel.project.settings.load import is_valid
from gpuwheel.project.settings.values import split_words

Variables = dict[str, str]

_COMPILERS = ("CC", "CXX", "CUDACXX", "CUDAHOSTCXX")


def environment_of(
    identifier: Identifier, table: dict[str, Any], catalog: Catalog, left: list[str]
) -> Variables:
    """Return the variables after the overrides. `left` gets a line about all that is left out."""
    variables = _assignments(table.get("environment", {}))
    for override in table.get("overrides", []):
        if not selects(override["select"], identifier):
            continue
        if "environment" in override:
            own = _assignments(override["environment"])
            merged = {"append": variables | own, "prepend": own | variables}
            variables = merged.get(override.get("inherit", {}).get("environment"), own)
        others = override.keys() - {"environment", "inherit", "select"}
        left += [f"`{key}` of the override for {override['select']}" for key in others]
    problems = {name: _problem(name, text, catalog) for name, text in variables.items()}
    left += [f"{name} of `environment`: {problem}" for name, problem in problems.items() if problem]
    return {name: text for name, text in variables.items() if not problems[name]}


def _assignments(value: dict[str, Any] | str) -> Variables:
    if isinstance(value, dict):
        return {name: str(text) for name, text in value.items()}
    # A command in $(...) may have spaces, and is left out anyway.
    words = shlex.split(re.sub(r"\$\([^)]*\)", "$COMMAND", value.replace("\\\n", "")))
    return dict(word.split("=", 1) for word in words)


def _problem(name: str, text: str, catalog: Catalog) -> str | None:
    if re.search(r"[$`]", text):
        return "a shell would have to expand it"
    if name in _COMPILERS or re.search(r"(^|[\s=:,;]|-[IL])/\w", text):
        return "it names a part of the container"
    configs = [config for config in catalog.configs.values() if config.arch_variable == name]
    if configs and set(split_words(text.lower())) - {w for c in configs for w in c.spellings}:
        return "it has an architecture that no config knows"
    return None if is_valid("env", {name: text}) else "it must be one line"
