import io
import tarfile

import pytest

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Layout
from gpuwheel.common.limits import RefusedArchive
from gpuwheel.fetch.unpack import unpack


def unpacked(folder, members, **layout):
    """A member's value is its bytes, or as a string the target of a link."""
    archive, root = folder / "a.tar.gz", folder / "root"
    with tarfile.open(archive, "w:gz") as tar:
        for name, value in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(value, str):
                info.type, info.linkname = tarfile.SYMTYPE, value
                tar.addfile(info)
            else:
                info.size = len(value)
                tar.addfile(info, io.BytesIO(value))
    root.mkdir()
    package = Package("debian", "a", "1", "", archive.name, 0, "0" * 64)
    unpack({package: archive}, Layout(**layout), root, gcc_sdk=pytest.fail)
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


def test_a_layout_keeps_drops_moves_and_writes(tmp_path):
    members = dict.fromkeys(["./usr/bin/tool", "usr/bin/other", "usr/share/doc", "bin/kept"], b"")
    layout = {"keep": ["*bin"], "drop": ["*/other"], "move": {"usr/b*": "bin"}, "write": {"v": "1"}}
    assert unpacked(tmp_path, members, **layout) == ["bin/kept", "bin/tool", "v"]


def test_links_that_dangle_loop_or_leave_are_removed(tmp_path):
    members = {"lib/a": b"", "lib/b": "a", "dangling": "x", "lib/loop": "..", "host": "/bin/sh"}
    assert unpacked(tmp_path, members) == ["lib/a", "lib/b"]
    assert not (tmp_path / "root/lib/loop").is_symlink()


@pytest.mark.parametrize(
    "members", [{"../escaped": b""}, {"a/../../escaped": b""}, {"up": "..", "up/escaped": b""}]
)
def test_a_member_that_escapes_is_refused(tmp_path, members):
    with pytest.raises(RefusedArchive, match="outside its folder"):
        unpacked(tmp_path, members)
    assert not (tmp_path / "escaped").exists()
