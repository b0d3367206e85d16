from gpuwheel.actions.wheel import core_metadata

OLD_STYLE = """\
Metadata-Version: 1.2
Name: Old_Lib
Author: Zo\u00eb
Description: Title
        =====
        \x20
            indented
Requires-Dist: PyYAML (>=5.1.*)
Requires-Dist: old-lib[tests] ; extra == 'dev'
Requires-Dist: old-library
"""


def test_an_old_wheels_metadata_survives_its_edits():
    metadata = core_metadata.parse_metadata(OLD_STYLE.encode())
    core_metadata.rename(metadata, "new")
    core_metadata.edit_requirements(metadata, drop=["pyyaml"], add=["pyyaml>=6"])
    core_metadata.start_description(metadata, "Caf\u00e9.")
    assert metadata.as_string().splitlines() == [
        *("Metadata-Version: 1.2", "Name: new", "Author: Zo\u00eb"),
        "Requires-Dist: new[tests] ; extra == 'dev'",
        *("Requires-Dist: old-library", "Requires-Dist: pyyaml>=6"),
        *("", "Caf\u00e9.", "", "Title", "=====", " ", "    indented"),
    ]
