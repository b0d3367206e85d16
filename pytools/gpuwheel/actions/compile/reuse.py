"""Give one Python an object of a gpu_library: the attempt's if that serves, or else its own."""

from gpuwheel.actions.compile.step import Step
from gpuwheel.actions.compile.verdict import EVERY_PYTHON, SHARED_PYTHON, read_verdict


def reuse(step: Step) -> bool:
    """Copy the attempt's object if it serves this Python, and return whether it did."""
    options = step.options
    serves, _ = read_verdict(options["attempt"] + ".verdict")
    has_same_headers = options["python"] == options["shared-python"] and "abi3" not in options
    is_reused = serves == EVERY_PYTHON or (serves == SHARED_PYTHON and has_same_headers)
    step.count_compiles(0 if is_reused else 1)
    if is_reused:
        _copy(options["attempt"], step.object)
    return is_reused


def adapt_command(step: Step) -> None:
    """Turn the attempt's command into that of this Python."""
    options = step.options
    for old, new in [("shared-python", "python"), ("attempt-folder", "folder")]:
        step.command = [
            word.replace(options[old] + "/", options[new] + "/") for word in step.command
        ]
    if step.is_compile and "abi3" in options:
        step.command.append("-D" + options["abi3"])


def abi3_hint(step: Step) -> str:
    """Say why a source of a library was held to the limited API."""
    _, reason = read_verdict(step.options["attempt"] + ".verdict")
    return (
        f"note: {reason}\n"
        f"  So it is compiled with {step.options['abi3']} for an extension that has `abi3`.\n"
        "  If it needs more than Python's limited API, as pybind11 does, remove `abi3`."
    )


def _copy(source: str, destination: str) -> None:
    """Copy a file without shutil, whose import takes longer than this."""
    with open(source, "rb") as reader, open(destination, "wb") as writer:
        while block := reader.read(1 << 20):
            writer.write(block)
