"""What a build fetches comes from `downloads`. No address here can be reached."""

import re
import shutil
import textwrap

import pytest

from gpuwheel.common.files import sha256_of
from support.file_server import serving
from support.git import commit_all, git
from support.project import Project
from support.sdists import c_project, write_sdist

HOST = "https://example.invalid"
CMAKE = {
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "fetcher"
        version = "1.0"
    """,
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.24)
        project(fetcher NONE)
        file(DOWNLOAD {HOST}/script.cmake ${{CMAKE_BINARY_DIR}}/script.cmake)
        include(${{CMAKE_BINARY_DIR}}/script.cmake)
        from_the_script()
        include(FetchContent)
        set(REVISION "v1.2")
        FetchContent_Declare(library
          GIT_REPOSITORY {HOST}/group/library.git
          GIT_TAG ${{REVISION}}
          GIT_SHALLOW TRUE)
        FetchContent_Declare(archive URL {HOST}/archive.tar.gz)
        FetchContent_MakeAvailable(library archive)
        install(FILES ${{library_SOURCE_DIR}}/library.txt ${{library_SOURCE_DIR}}/inner/inner.txt
          ${{archive_SOURCE_DIR}}/data.txt DESTINATION fetcher)
    """,
}
SETUP = f"""
    import os, subprocess, urllib.error, urllib.request
    import requests

    text = urllib.request.urlopen("{HOST}/a.h").read().decode()
    text += requests.get("http://example.invalid/b.h?raw=1").text
    if not os.path.exists("data"):
        subprocess.run(["git", "clone", "--branch=v1.0", "{HOST}/data"], check=True)
    open("fetched.h", "w").write(text + "#define C " + open("data/data.txt").read())
    try:
        urllib.request.urlopen("{HOST}/optional.json")
        raise SystemExit("it was served")
    except urllib.error.URLError:
        pass
    try:
        requests.get("{HOST}/optional.json")
        raise SystemExit("it was served")
    except requests.ConnectionError:
        pass
"""


@pytest.fixture(scope="module")
def house(projects, tmp_path_factory):
    project = projects.wheelhouse()
    links = tmp_path_factory.mktemp("links")
    write_sdist(links, "gpuwheel-test-data", {"data.txt": "100"})
    project.environment["PIP_FIND_LINKS"] = str(links)
    return project


def lines_to_add(stderr):
    return textwrap.dedent(re.search(r"^ +\[tool\.pytools.*\n( +[\"#].*\n)+", stderr, re.M)[0])


def repository(folder, files):
    Project(folder).write(files)
    commit_all(folder)
    return folder


def test_each_error_of_a_cmake_build_gives_the_lines_that_take_it_further(house, tmp_path):
    house.write(CMAKE, "fetcher")
    settings = house.folder / "pyproject.toml"
    settings.unlink(missing_ok=True)
    lines = lines_to_add(
        house.build("fetcher", "--keep-going", f"{house.folder}/fetcher", expect=1).stderr
    )
    assert lines == f'[tool.pytools.packages.fetcher.downloads]\n"{HOST}/script.cmake" = {{}}\n'

    house.write({"script.cmake": "function(from_the_script)\nendfunction()"})
    settings.write_text(lines.replace("{}", '{ from = "script.cmake" }'))
    clone = lines_to_add(house.build("fetcher", expect=1).stderr).splitlines()[1]
    assert clone == f'"{HOST}/group/library.git" = {{ commit = "v1.2" }}'

    repository(tmp_path / "inner", {"inner.txt": "of the submodule"})
    library = repository(tmp_path / "library", {"library.txt": "tagged"})
    git(library, "-c", "protocol.file.allow=always", "submodule", "add", "../inner", "inner")
    commit = commit_all(library)
    git(library, "tag", "--message=tag", "v1.2")
    repository(library, {"library.txt": "later"})
    with settings.open("a") as stream:
        print(clone.replace(" }", f', from = "{library}" }}'), file=stream)
        print(f'"{HOST}/archive.tar.gz" = {{ package = "gpuwheel-test-data==1.0" }}', file=stream)
    wheel = house.build("fetcher").wheel()
    assert {
        name: wheel.members[f"fetcher/{name}.txt"] for name in ("library", "inner", "data")
    } == {
        "library": b"tagged",
        "inner": b"of the submodule",
        "data": b"100",
    }
    assert commit in wheel.dist_info("sboms/gpuwheel.cdx.json")
    shutil.rmtree(library)
    # A further download above the others must not shift what they get.
    further = f'downloads]\n"{HOST}/unused" = {{ from = "pyproject.toml" }}'
    settings.write_text(settings.read_text().replace("downloads]", further))
    assert house.build("fetcher", "--offline").wheel().members["fetcher/library.txt"] == b"tagged"


@pytest.mark.slow
def test_python_and_git_get_locked_files_and_a_package(house, tmp_path, environment):
    files = c_project("puller", "A + B + C", SETUP, '#include "fetched.h"', requires=["requests"])
    house.write(files, "puller")
    Project(tmp_path).write({"a.h": "#define A 1\n", "b.h": "#define B 20\n"})
    sha256 = sha256_of(tmp_path / "a.h")
    with serving(tmp_path) as server:
        table = f"""
            [tool.pytools.packages.puller.downloads]
            "{HOST}/a.h" = {{ sha256 = "{sha256}", from = "{server.address}/a.h" }}
            "http://example.invalid/b.h?raw=1" = {{ from = "{server.address}/b.h" }}
            "{HOST}/data.git" = {{ package = "gpuwheel-test-data==1.0" }}
        """
        house.write({"pyproject.toml": table})
        house.run("lock", "puller", "--python=3.11")
        (tmp_path / "b.h").write_text("#define B 30\n")
        built = house.build("puller", "--python=3.11,3.13")
    assert "example.invalid" not in (house.folder / "pytools.lock").read_text()
    assert f"went on without {HOST}/optional.json" in built.stderr
    environment.install_wheel(built.wheel(python="3.11"))
    assert environment.evaluate("import puller; print(puller.answer())") == "121"
