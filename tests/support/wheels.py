"""Open a wheel, and read it with the vendors' own tools and not with ours."""

import base64
import csv
import email
import hashlib
import json
import re
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pyzstd
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from support.sdks import binutil, run, sdk


class Wheel:
    def __init__(self, path, entry=None):
        self.path = path
        self.entry = entry
        self.name = path.name
        # Read now, since a later build may replace the file.
        self.bytes = path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
            self.modes = {i.filename: (i.external_attr >> 16) & 0o777 for i in archive.infolist()}

    @property
    def payload(self):
        return sorted(name for name in self.members if ".dist-info/" not in name)

    def dist_info(self, name):
        (found,) = [
            data for path, data in self.members.items() if path.endswith(f".dist-info/{name}")
        ]
        return found.decode()

    @property
    def metadata(self):
        return email.message_from_string(self.dist_info("METADATA"))

    def sbom(self, role):
        """Name -> sha256, of the components of that role in an SBOM that is valid."""
        text = self.dist_info("sboms/gpuwheel.cdx.json")
        assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
        document = json.loads(text)
        assert document["metadata"]["component"]["version"] == self.metadata["Version"]
        return {
            each["name"]: each["hashes"][0]["content"]
            for each in document["components"]
            if {"name": "gpuwheel:role", "value": role} in each["properties"]
        }

    def check_record(self):
        rows = csv.reader(self.dist_info("RECORD").splitlines())
        recorded = {name: (digest, size) for name, digest, size in rows}
        assert recorded.keys() == self.members.keys()
        for name, data in self.members.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            if not name.endswith(".dist-info/RECORD"):
                assert recorded[name] == (f"sha256={digest}", str(len(data)))

    @contextmanager
    def extension(self, pattern=r"\.so$"):
        (name,) = [name for name in self.members if re.search(pattern, name)]
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "extension.so")
            path.write_bytes(self.members[name])
            yield path

    def readelf(self, option, pattern=r"\.so$"):
        with self.extension(pattern) as path:
            return run(binutil("readelf"), "--wide", option, path)

    def vendor_archs(self, pattern=r"\.so$"):
        config = self.entry["config"]
        reader = {"cu": _cuobjdump, "ro": _offload_bundler, "xp": _offload_extract}[config[:2]]
        with self.extension(pattern) as path:
            return reader(sdk(config), path)


def _cuobjdump(tools, path):
    listing = run(tools / "bin/cuobjdump", "--list-elf", "--list-ptx", path)
    found = re.findall(r"\.sm_(\w+)\.(cubin|ptx)$", listing, re.MULTILINE)
    return {("sm_" if kind == "cubin" else "compute_") + number for number, kind in found}


def _offload_bundler(tools, path):
    bundle = path.with_name("bundle")
    run(binutil("objcopy"), "-O", "binary", "--only-section=.hip_fatbin", path, bundle)
    (bundler,) = tools.glob("**/bin/clang-offload-bundler")
    listing = run(bundler, "--list", "--type=o", f"--input={bundle}")
    return set(re.findall(r"amdhsa--(\S+)", listing))


def _offload_extract(tools, path):
    # Intel's tool cannot extract a compressed image, so this takes the first of each target.
    for target in ("spir64", "spir64_gen"):
        section = path.with_name("section")
        only = f"--only-section=__CLANG_OFFLOAD_BUNDLE__sycl-{target}"
        run(binutil("objcopy"), "-O", "binary", only, path, section)
        if section.read_bytes().startswith(b"\x28\xb5\x2f\xfd"):
            image = pyzstd.ZstdDecompressor().decompress(section.read_bytes())
            path.with_name(f"image.{target}").write_bytes(image)
    if not any(path.parent.glob("image.*")):
        run(tools / "bin/compiler/clang-offload-extract", "--stem=image", path, cwd=path.parent)
    return {_intel_target(image) for image in path.parent.glob("image.*")}


def _intel_target(image):
    if image.read_bytes().startswith(b"\x03\x02\x23\x07"):  # SPIR-V's magic number
        return "spir64"
    notes = run(binutil("readelf"), "--hex-dump=.note.intelgt.compat", image)
    (version,) = re.findall(r"(\d+)\.(\d+)\.(\d+)", run(sdk("ocloc") / "bin/ocloc", "ids", "pvc"))
    pvc = int(version[0]) << 22 | int(version[1]) << 14 | int(version[2])
    return "pvc" if pvc.to_bytes(4, "little").hex() in notes else "unknown"
