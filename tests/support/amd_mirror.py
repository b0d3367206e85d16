"""An apt repository and a torch index that are laid out like AMD's and PyTorch's.

They hold the parts of gpuwheel's own ROCm 5.7 SDK, and of PyPI's torch.
"""

import hashlib
import re
import shutil
import sys
import zipfile

from gpuwheel.catalog.catalog import Catalog
from support.sdks import ROOT, binutil, run, sdk

PREFIX = "opt/rocm-5.6.0"
UNNEEDED = "rocblas"


def write_packages(folder):
    """Each package's tree, as `folder/NAME/opt/rocm-5.6.0`."""
    parts = sdk("rocm5.7")
    copies = {
        "rocm-llvm": {"bin": "llvm/bin", "lib": "llvm/lib"},
        "rocm-device-libs": {"amdgcn": "amdgcn"},
        "hip-dev": {"include": "include", "share": "share", "bin/hipcc.pl": "bin/hipcc"},
        "hip-runtime-amd": {"runtime/libamdhip64.so": "lib/libamdhip64.so.5"},
        "hipify-clang": {"bin/hipify-perl": "libexec/hipify/hipify-perl"},
    }
    links = {
        "rocm-llvm": ("llvm/bin/clang", "clang-17"),
        "hip-runtime-amd": ("lib/libamdhip64.so", "libamdhip64.so.5"),
        "hipify-clang": ("bin/hipify-perl", "../libexec/hipify/hipify-perl"),
    }
    (wanted,) = Catalog.load(ROOT).recipe("rocm5.6").wants.apt.values()
    for name in [*wanted, UNNEEDED]:
        root = folder / name / PREFIX
        for below in ("bin", "lib", "libexec/hipify"):
            (root / below).mkdir(parents=True)
        for source, place in copies.get(name, {}).items():
            if (parts / source).is_dir():
                no_perl = shutil.ignore_patterns("perl*", "*.pl", "*.pm", "hipify-perl")
                shutil.copytree(parts / source, root / place, symlinks=True, ignore=no_perl)
            else:
                shutil.copy(parts / source, root / place)
        if name in links:
            (root / links[name][0]).symlink_to(links[name][1])
    headers = sdk("rocm-library-headers") / "include"
    shutil.copytree(headers, folder / "rocthrust-dev" / PREFIX / "include", symlinks=True)


def write_repository(packages, folder):
    (folder / "pool").mkdir(parents=True)
    records = ""
    for tree in sorted(packages.iterdir()):
        control = f"Package: {tree.name}\nVersion: 5.6.0\nArchitecture: amd64\n"
        control += "Maintainer: test\nDescription: test\n"
        (tree / "DEBIAN").mkdir()
        (tree / "DEBIAN/control").write_text(control)
        deb = folder / f"pool/{tree.name}.deb"
        run("dpkg-deb", "--build", "-Zzstd" if tree.name == "hip-dev" else "-Znone", tree, deb)
        shutil.rmtree(tree / "DEBIAN")
        records += f"{control}Filename: pool/{deb.name}\nSize: {deb.stat().st_size}\n"
        records += f"SHA256: {sha256(deb)}\n\n"
    listing = folder / "dists/focal/main/binary-amd64/Packages"
    listing.parent.mkdir(parents=True)
    listing.write_text(records)
    (folder / "dists/focal/Release").write_text(
        "Suite: focal\nComponents: main\nArchitectures: amd64\n"
        "Date: Thu, 29 Jun 2023 00:00:00 UTC\n"
        f"SHA256:\n {sha256(listing)} {len(records)} main/binary-amd64/Packages\n"
    )


def write_torch_index(folder, scratch):
    """torch 2.5.0+rocm5.6. It can be compiled and linked against, and not loaded."""
    cuda, added = sdk("torch-2.5.0"), scratch / "rocm-torch"
    translator = ROOT / "toolchains/rocm/translate.py"
    run(sys.executable, "-B", translator, "headers", cuda, added / "include")
    (added / "include/c10/hip/from_the_index.h").touch()
    (added / "version.py").write_text("cuda = None\nhip = '5.6'\n")
    (added / "lib").mkdir()
    (scratch / "mark.c").write_text("void torch_from_the_index(void) {}")
    for name in ("libc10_hip.so", "libtorch_hip.so"):
        link = ["-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", added / "lib" / name]
        run(binutil("gcc"), scratch / "mark.c", *link)
    wheel = folder / "torch/torch-2.5.0+rocm5.6-cp311-cp311-linux_x86_64.whl"
    wheel.parent.mkdir(parents=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("torch/share/cmake/Torch/TorchConfig.cmake", "")
        files = {str(p.relative_to(root)): p for root in (cuda, added) for p in root.rglob("*")}
        for name, path in files.items():
            if name == "METADATA":
                archive.write(path, "torch-2.5.0+rocm5.6.dist-info/METADATA")
            elif path.is_file() and not name.endswith("_cuda.so"):
                archive.write(path, "torch/" + re.sub("^pybind11/", "include/", name))
    link = f"{wheel.name.replace('+', '%2B')}#sha256={sha256(wheel)}"
    (wheel.parent / "index.html").write_text(f'<a href="{link}">{wheel.name}</a>')


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()
