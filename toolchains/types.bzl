"""The toolchain types, and how a toolchain is offered. A toolchain is fetched only when it is used."""

visibility("//...")

ACCELERATOR = Label(":accelerator_type")
CYTHON = Label(":cython_type")
EMULATOR = Label(":emulator_type")
HOST = Label(":host_type")
INTERPRETER = Label(":interpreter_type")
LIBRARY = Label(":library_type")
LOCKED = Label(":locked_type")
PACKAGING = Label(":packaging_type")
PYTHON = Label(":python_type")
REPACK_TOOLS = Label(":repack_tools_type")
SHARED_PYTHON = Label(":shared_python_type")
SYSTEM = Label(":system_type")
TORCH = Label(":torch_type")
XLA = Label(":xla_type")
TYPES = [ACCELERATOR, CYTHON, EMULATOR, HOST, INTERPRETER, LIBRARY, LOCKED, PACKAGING, PYTHON, REPACK_TOOLS, SHARED_PYTHON, SYSTEM, TORCH, XLA]

LINUX = [Label("@platforms//os:linux")]
LINUX_AARCH64 = LINUX + [Label("@platforms//cpu:aarch64")]
LINUX_X86_64 = LINUX + [Label("@platforms//cpu:x86_64")]

def optional(*types):
    return [config_common.toolchain_type(each, mandatory = False) for each in types]

def accelerator_of(ctx):
    """Returns the cell's AcceleratorInfo, or None under cpu."""
    return ctx.toolchains[ACCELERATOR].accelerator if ctx.toolchains[ACCELERATOR] else None

# buildifier: disable=unnamed-macro
def offer_toolchain(target, type, settings = {}, target_compatible_with = []):
    """Offers a target of this package as a toolchain, wherever those `settings` of //toolchains have those values."""
    if settings:
        native.config_setting(name = target + ".selected", flag_values = {Label(":" + key): value for key, value in settings.items()})
    native.toolchain(
        name = target + ".toolchain",
        exec_compatible_with = LINUX_X86_64,
        target_compatible_with = target_compatible_with,
        target_settings = [target + ".selected"] if settings else [],
        toolchain = target,
        toolchain_type = type,
    )

def offer_by_config(name, type, vendor, targets):
    """Offers one toolchain for a vendor, which is the target of the cell's config.

    Bazel analyses every registered toolchain for every configuration, and a select only where it is used.

    Args:
      name: the alias's.
      type: the toolchain's.
      vendor: its name.
      targets: dict from a config's name to a target of this package.
    """
    if targets:
        native.alias(name = name, actual = select({Label(":in_" + config): target for config, target in targets.items()}), tags = ["manual"])
        offer_toolchain(name, type, {"cell_vendor": vendor}, LINUX)
