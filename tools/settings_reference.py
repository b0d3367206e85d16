"""Write the JSON schema of [tool.pytools], and the table in its reference page."""

import json
from pathlib import Path
from typing import Any

from gpuwheel.catalog.declarations import LIST_KEYS, TEXT_KEYS
from gpuwheel.project.settings.model import (
    PACKAGE_SETTINGS,
    ROW_KEYS,
    SETTINGS,
    default_text,
    variable_name,
)

_FOLDER = Path(__file__).resolve().parents[1] / "docs/reference"
_MARK = "<!-- tools/update-settings-reference writes the rest of this page. -->\n"


def schema() -> dict[str, Any]:
    properties: dict[str, Any] = {"mirrors": _table_of({})}
    for key, setting in SETTINGS.items():
        table, _, name = key.rpartition(".")
        default = {"default": default_text(key)} if default_text(key) else {}
        own = {"description": setting.help, **setting.type.schema, **default}
        (properties[table]["properties"] if table else properties)[name] = own
    config = {key: {"type": "array", "items": {"type": "string"}} for key in LIST_KEYS}
    texts = {
        key: {"type": "string", "pattern": f"^{form}$"} for key, (form, _) in TEXT_KEYS.items()
    }
    properties["configs"] = {
        "description": "The project's own configs, by name.",
        "type": "object",
        "additionalProperties": _table_of(config | texts),
    }
    package = {
        key: {"description": setting.help, **setting.type.schema}
        for key, setting in PACKAGE_SETTINGS.items()
    }
    by_config = _table_of({key: value for key, value in package.items() if key != "config"})
    properties["packages"] = {
        "description": "What each package of a wheelhouse needs, by its name.",
        "type": "object",
        "additionalProperties": _table_of(package) | {"additionalProperties": by_config},
    }
    properties["matrix"] = {
        "description": "Rows, whose cells together are those that the project builds.",
        "type": "array",
        "items": _table_of({key: properties[key] for key in ROW_KEYS}),
    }
    draft = "http://json-schema.org/draft-07/schema#"
    return {"$schema": draft, "title": "[tool.pytools]", **_table_of(properties)}


def _table_of(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _settings_table() -> str:
    lines = [
        "| key | variable | default | an sdist may set it | meaning |",
        "|---|---|---|---|---|",
    ]
    for key, setting in SETTINGS.items():
        default = f"`{default_text(key)}`" if default_text(key) else ""
        from_sdist = "yes" if setting.from_sdist else ""
        cells = [f"`{key}`", f"`{variable_name(key)}`", default, from_sdist, setting.help]
        lines.append(f"| {' | '.join(cells)} |")
    return "".join(f"{line}\n" for line in lines)


def generated_files() -> dict[Path, str]:
    page = _FOLDER / "settings.md"
    introduction = page.read_text(encoding="utf-8").partition(_MARK)[0]
    return {
        page: f"{introduction}{_MARK}\n{_settings_table()}",
        _FOLDER / "settings.schema.json": json.dumps(schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
