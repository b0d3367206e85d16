"""Wheels that no build has made, for the commands that take any."""

from gpuwheel.wheel.archive import wheel_file, write_wheel


def make_wheel(folder, name, version, *fields, text=None, platform="any", files=None):
    """Its module holds its own version."""
    folder.mkdir(exist_ok=True)
    tag, info = f"py3-none-{platform}", f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *fields, ""]
    members = {
        f"{name}.py": (text or version).encode(),
        f"{info}/METADATA": "\n".join(metadata).encode(),
        f"{info}/WHEEL": wheel_file([tag], pure=platform == "any"),
    }
    path = folder / f"{name}-{version}-{tag}.whl"
    write_wheel(path, (members | (files or {})).items(), compress=False)
    return path
