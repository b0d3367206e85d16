"""Wheels that no build has made, for the commands that take any."""

from gpuwheel.actions.wheel.archive import wheel_file, write_wheel


def make_wheel(
    folder, name, version, *fields, text=None, platform="any", files=None, tag="py3-none", build=""
):
    """Its module holds its own version."""
    folder.mkdir(exist_ok=True)
    tag, info = f"{tag}-{platform}", f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *fields, ""]
    members = {
        f"{name}.py": (text or version).encode(),
        f"{info}/METADATA": "\n".join(metadata).encode(),
        f"{info}/WHEEL": wheel_file([tag], pure=platform == "any", build=build),
    }
    path = folder / "-".join(filter(None, [name, version, build, f"{tag}.whl"]))
    write_wheel(path, (members | (files or {})).items(), compress=False)
    return path
