"""Lists what a wheel is made from, for its SBOM and for a bundle's manifest."""

load("//toolchains:catalog.bzl", "PACKAGES", "locked_source_of", "sdk_of")
load("//toolchains:compile_action.bzl", "is_from_toolchains", "project_path")

visibility("private")

def provenance(inputs, project = [], wheels = [], locked = []):
    """Sorts a wheel's inputs into what is locked and what must be hashed.

    Args:
      inputs: depset of the SDKs, sources and headers.
      project: the files of a project that builds itself, which stand for its sources and headers.
      wheels: the folders of the wheels that it is built against.
      locked: further sources, as gpuwheel.actions.wheel.sbom.Locked.

    Returns:
      A struct of
        files: list of File, which the finishing step needs.
        origin: the locked source of `project`, or None.
        request: the fields of gpuwheel.actions.wheel.sbom.Provenance.
    """
    sdks, sources, files = {}, {}, {}
    for file in inputs.to_list() + project:
        if sdk_of(file):
            sdks[sdk_of(file)] = PACKAGES.get(sdk_of(file), [])
        elif locked_source_of(file):
            sources[locked_source_of(file).sdk] = PACKAGES[locked_source_of(file).sdk]
        elif not (project or file.is_directory or is_from_toolchains(file)):
            files[file] = project_path(file)
    unlocked = [file for file in project if not locked_source_of(file)]
    return struct(
        files = files.keys() + unlocked + wheels,
        origin = locked_source_of(project[0]) if project and not unlocked else None,
        request = {
            "files": sorted([[name, file.path] for file, name in files.items()]),
            "project": sorted([[project_path(file), file.path] for file in unlocked]),
            "sdks": {name: packages for name, packages in sdks.items() if not name.startswith("action-tools")},
            "sources": [package for name in sorted(sources) for package in sources[name]] + locked,
            "wheels": [folder.path for folder in wheels],
        },
    )
