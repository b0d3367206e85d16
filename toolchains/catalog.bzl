"""All that can be built with. pytools/gpuwheel/sdk/catalog.py lists the fields."""

load("@gpuwheel_catalog//:catalog.bzl", "CATALOG", "sdk_label")

visibility("//...")

def _structs(entries):
    return {name: struct(**fields) for name, fields in entries.items()}

BUILD_INPUTS = CATALOG["build_inputs"]
CONFIGS = _structs(CATALOG["configs"])
LOCKED_SDKS = CATALOG["sdks"]
PYTHONS = _structs(CATALOG["pythons"])
TORCHES = _structs(CATALOG["torches"])
UPSTREAMS = CATALOG["upstreams"]
VENDORS = {config.vendor: None for config in CONFIGS.values()}.keys()

def sdk(name, path = ""):
    """Returns the label of an SDK's folder, or of a program in its bin/."""
    return sdk_label(name, "sdk/" + path if path else "sdk")

def cell_toolchain(name, axis):
    """Offers a toolchain to the cells that have its name on one axis.

    Args:
      name: a target that gives ToolchainInfo, named after a config or a version.
      axis: "config", "python" or "torch".
    """
    native.config_setting(
        name = name + ".selected",
        flag_values = {Label("//toolchains:cell_" + axis): name},
    )
    native.toolchain(
        name = name + ".toolchain",
        exec_compatible_with = LINUX_X86_64,
        target_compatible_with = LINUX_X86_64,
        target_settings = [name + ".selected"],
        toolchain = name,
        toolchain_type = Label("//toolchains:{}_type".format("accelerator" if axis == "config" else axis)),
    )

LINUX_X86_64 = [Label("@platforms//os:linux"), Label("@platforms//cpu:x86_64")]

def is_sdk(file):
    """Tells an SDK's folder from a project's file."""
    return file.owner.name == "sdk" and file.owner.repo_name != ""
