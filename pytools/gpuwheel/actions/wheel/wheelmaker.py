"""The tool behind rules_python's `py_wheel`, in place of one that needs the host's Python."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from gpuwheel.actions.wheel.archive import wheel_file, write_wheel

_REQUIRED = ("name", "version", "python_tag", "abi", "platform", "out", "name_file")
_REQUIRED_FILES = ("input_file_list", "metadata_file")


def assemble(*arguments: str) -> None:
    parser = argparse.ArgumentParser(description="Takes the py_wheel options that gpu_wheel sets.")
    for option in (*_REQUIRED, *_REQUIRED_FILES):
        parser.add_argument(f"--{option}", required=True)
    parser.add_argument("--strip_path_prefix", action="append", default=[])
    options = parser.parse_args(arguments)
    output = Path(options.out)
    # The finishing step compresses, so doing it here would be wasted.
    write_wheel(output, _members(options, output), compress=False)
    Path(options.name_file).write_text(output.name, encoding="utf-8")


def _members(options: argparse.Namespace, output: Path) -> Iterator[tuple[str, bytes]]:
    for line in sorted(Path(options.input_file_list).read_text(encoding="utf-8").splitlines()):
        # A line is "name;path". The path ends with the name, and both may hold semicolons.
        fields = line.split(";")
        name, path = ";".join(fields[: len(fields) // 2]), ";".join(fields[len(fields) // 2 :])
        prefix = next((p for p in options.strip_path_prefix if name.startswith(p)), "")
        yield name.removeprefix(prefix), Path(path).read_bytes()
    dist_info = "-".join(output.name.split("-")[:2]) + ".dist-info"
    metadata = Path(options.metadata_file).read_bytes() + f"Version: {options.version}\n".encode()
    yield f"{dist_info}/METADATA", metadata
    tag = f"{options.python_tag}-{options.abi}-{options.platform}"
    yield f"{dist_info}/WHEEL", wheel_file([tag], pure=options.platform == "any")
