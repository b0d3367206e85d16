"""What a project's own build needs to run the programs of another platform."""

visibility("private")

emulator = rule(
    implementation = lambda ctx: [platform_common.ToolchainInfo(emulator = ctx.file.emulator, system = ctx.file.system)],
    attrs = {name: attr.label(allow_single_file = True, mandatory = True) for name in ["emulator", "system"]},
)
