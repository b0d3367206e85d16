"""`pytools index`, read by the real pip and uv."""

import functools
import http.server
import os
import re
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.made_wheels import make_wheel
from support.project import Project
from support.sdks import run

JSON = "application/vnd.pypi.simple.v1+json"
INSTALLERS = {
    "pip": ["pip", "install", "--isolated", "--no-cache-dir", "--disable-pip-version-check"],
    "uv": ["uv", "pip", "install", "--no-config", "--no-cache", f"--python={sys.executable}"],
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves one kind of page. Like S3, it takes a + in an address for a space."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.path = self.path.replace("+", "%20") + self.server.page * self.path.endswith("/")
        super().do_GET()

    def guess_type(self, path):
        return JSON if path.endswith(".json") else super().guess_type(path)

    def log_message(self, *_):
        pass


@pytest.fixture
def project(tmp_path):
    for label in ("cpu", "cu124.torch2.5", "cu124.torch2.6", "rocm6.1", "rocm6.1.debug"):
        make_wheel(tmp_path / "dist", "gpu_ops", f"1.0+{label}", "Requires-Dist: helpers")
    make_wheel(tmp_path / "dist", "helpers", "2.0")
    make_wheel(tmp_path / "dist", "helpers", "3.0", "Requires-Python: <3")
    made = Project(tmp_path)
    assert len(made.run("index", "dist", "--out=site").stdout.splitlines()) == 7
    return made


@pytest.fixture
def server(project):
    handler = functools.partial(Handler, directory=project.folder / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as made:
        made.asked, made.page = [], "index.html"
        made.address = f"http://127.0.0.1:{made.server_port}/"
        thread = threading.Thread(target=made.serve_forever, args=(0.01,))
        thread.start()
        yield made
        made.shutdown()
        thread.join()


def install(installer, target, *arguments):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PIP", "UV"))}
    command = [sys.executable, "-m", *INSTALLERS[installer], f"--target={target}", *arguments]
    run(*command, env=own | {"PIP_CONFIG_FILE": os.devnull})
    return {path.stem: path.read_text() for path in target.glob("*.py")}


@pytest.mark.parametrize("page", ["index.html", "index.json"])
@pytest.mark.parametrize("installer", INSTALLERS)
def test_each_sub_index_gives_its_own_variant(server, tmp_path, installer, page):
    server.page = page
    for variant in ("cu124.torch2.5", "rocm6.1"):
        index = f"--index-url={server.address}{variant}/"
        # uv ignores an upper bound on Python.
        older = ["helpers<3"] * (installer == "uv")
        installed = install(installer, tmp_path / variant, index, "gpu-ops", *older)
        assert installed == {"gpu_ops": f"1.0+{variant}", "helpers": "2.0"}
    assert "/any/helpers/helpers-2.0-py3-none-any.whl.metadata" in server.asked
    assert not [path for path in server.asked if "helpers-3.0" in path]


def test_the_front_pages_line_installs_its_variant(project, server, tmp_path):
    page = (project.folder / "site/index.html").read_text()
    lines = [re.sub("<[^>]*>", "", line) for line in re.findall("<code>(.*?)</code>", page)]
    assert len(lines) == 6
    (line,) = [line for line in lines if "torch2.6" in line]
    arguments = line.replace("ADDRESS/", server.address).split()[2:]
    # In place of PyPI, an index that has another variant.
    installed = install("pip", tmp_path / "target", f"--index-url={server.address}cpu/", *arguments)
    assert installed["gpu_ops"] == "1.0+cu124.torch2.6"


def test_the_front_page_names_pytorchs_index_for_the_variant(project):
    for label, torch in {"rocm6.2": "2.6", "cu128": "2.11", "cu124": "2.7", "site": "2.5"}.items():
        make_wheel(project.folder / "new", "op", f"1+{label}", f"Requires-Dist: torch=={torch}.*")
    project.run("index", "new", "--out=site")
    page = project.folder / "site/index.html"
    first = page.read_text()
    assert re.findall(r"pip install 'torch==(\S+)' --index-url \S+/whl/([\w.]+)<br>", first) == [
        ("2.11.*", "cu128"),
        ("2.6.*", "rocm6.2.4"),
    ]
    # One page as an older gpuwheel wrote it, and one alone, as it is downloaded from a bucket.
    old = project.folder / "site/cu128/op/index.json"
    old.write_text(old.read_text().replace('"_torch"', '"_other"'))
    for path in project.folder.glob("site/rocm6.2/op/op-*"):
        path.unlink()
    project.run("index", "dist", "--out=site")
    assert page.read_text() == first


def test_pip_notices_a_wheel_that_was_changed_on_the_server(project, server, tmp_path):
    make_wheel(project.folder / "site/cpu/gpu-ops", "gpu_ops", "1.0+cpu", text="changed")
    with pytest.raises(AssertionError, match="DO NOT MATCH THE HASHES"):
        install("pip", tmp_path / "target", f"--index-url={server.address}cpu/", "gpu-ops")


def test_adding_again_changes_nothing(project):
    times = {path: path.stat().st_mtime_ns for path in contents(project.folder / "site")}
    assert "Added 0 wheels" in project.run("index", "dist", "--out=site").stderr
    assert {path: path.stat().st_mtime_ns for path in contents(project.folder / "site")} == times


def test_a_refused_wheel_leaves_the_index_as_it_was(project):
    before, new = contents(project.folder / "site"), project.folder / "new"
    make_wheel(new, "a_good_one", "1.0")
    other = make_wheel(new, "helpers", "2.0", text="other bytes")
    assert "another version" in project.run("index", new, "--out=site", expect=2).stderr
    other.rename(new / "helpers-2.0+cu124-py3-none-any.whl")
    assert "pip would refuse it" in project.run("index", new, "--out=site", expect=4).stderr
    (new / "helpers-2.0+cu124-py3-none-any.whl").write_text("cut short")
    assert "is damaged" in project.run("index", new, "--out=site", expect=4).stderr
    assert contents(project.folder / "site") == before


def test_a_failed_write_adds_nothing(project):
    make_wheel(project.folder / "new", "big", "1.0+xpu", text="x" * 200_000)
    before = contents(project.folder / "site")
    project.command = ("sh", "-c", 'ulimit -f 100; exec "$@"', "sh", *project.command)
    assert "cannot write the index" in project.run("index", "new", "--out=site", expect=1).stderr
    assert contents(project.folder / "site") == before


def test_pages_and_wheels_each_make_up_for_the_other(project):
    site = project.folder / "site"
    before = contents(site)
    (site / "cpu/gpu-ops/index.json").unlink()
    (absent,) = site.glob("rocm6.1/gpu-ops/*.whl")
    absent.unlink()
    project.run("index", "dist/helpers-2.0-py3-none-any.whl", "--out=site")
    assert contents(site) == {path: data for path, data in before.items() if path != absent}


def test_runs_at_the_same_time_lose_no_wheel(project):
    wheels = [make_wheel(project.folder / "new", "gpu_ops", f"1.{n}+cpu") for n in range(1, 5)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda wheel: project.run("index", wheel, "--out=site"), wheels))
    assert (project.folder / "site/cpu/gpu-ops/index.html").read_text().count("<a ") == 5


def test_someone_elses_front_page_is_not_replaced(project):
    project.write({"blog/index.html": "mine"})
    assert "is not gpuwheel's" in project.run("index", "dist", "--out=blog", expect=2).stderr
    assert list(contents(project.folder / "blog").values()) == [b"mine"]


def test_a_binary_wheel_with_no_label_is_offered_to_no_vendor(project):
    make_wheel(project.folder / "pypi", "gpu_ops", "2.0", platform="manylinux_2_28_x86_64")
    project.run("index", "pypi", "--out=site")
    pages = project.folder.glob("site/*/gpu-ops/index.html")
    assert [page.parts[-3] for page in pages if "gpu_ops-2.0" in page.read_text()] == ["any"]


def test_a_wheel_with_a_stale_record_is_refused(project):
    wheel = make_wheel(project.folder / "new", "edited", "1.0")
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("added.py", "")
    assert "RECORD lacks added.py" in project.run("index", wheel, "--out=site", expect=4).stderr


@pytest.mark.parametrize(
    "name",
    [
        "a-1.0-7-cp312-cp312-linux_x86_64.whl",
        "a-1.0-7-cp311-cp311-manylinux_2_28_x86_64.whl",
        "a-1.0-7-cp311-cp311-linux_x86_64_copy.whl",
        "a-1.0-cp311-cp311-linux_x86_64.whl",
        "a-1.0-8-cp311-cp311-linux_x86_64.whl",
    ],
)
def test_a_wheel_whose_tags_were_renamed_is_refused(tmp_path, name):
    wheel = make_wheel(tmp_path, "a", "1.0", platform="linux_x86_64", tag="cp311-cp311", build="7")
    wheel.rename(tmp_path / name)
    assert "is misnamed" in Project(tmp_path).run("index", name, "--out=site", expect=4).stderr
    assert not (tmp_path / "site").exists()


def test_a_copy_that_was_cut_short_is_refused_until_it_is_added_again(project):
    before = contents(project.folder / "site")
    (copy,) = project.folder.glob("site/cpu/gpu-ops/*.whl")
    copy.write_bytes(before[copy][:-1])
    other = "dist/helpers-2.0-py3-none-any.whl"
    assert f"{copy.name} is damaged" in project.run("index", other, "--out=site", expect=4).stderr
    project.run("index", "dist", "--out=site")
    assert contents(project.folder / "site") == before


def test_a_wheel_in_the_folder_of_another_variant_is_refused(project):
    make_wheel(project.folder / "site/cpu/gpu-ops", "gpu_ops", "2.0+cu124")
    error = project.run("index", "dist", "--out=site", expect=4).stderr
    assert "belongs in the sub-index cu124" in error


def test_the_highest_build_tag_is_offered_and_installed(project, server, tmp_path):
    for build in ("7", "10"):
        make_wheel(project.folder / "new", "gpu_ops", "1.0+cpu", text=build, build=build)
    project.run("index", "new", "--out=site")
    page = (project.folder / "site/index.html").read_text()
    assert re.findall(r'title="(.*?\+cpu.*?)"', page) == ["gpu_ops-1.0+cpu-10-py3-none-any.whl"]
    installed = install("pip", tmp_path / "target", f"--index-url={server.address}cpu/", "gpu-ops")
    assert installed["gpu_ops"] == "10"
