"""Describe the code of a wheel's libraries, so that two builds can be compared."""

import hashlib
import io
import re

from elftools.elf.elffile import ELFFile

from support.sdks import binutil, run, sdk

# Where a compiler has written the paths of its temporary files, or which lines made the code.
_NOT_CODE = re.compile(r"\.(nv_)?debug|\.rel.*debug|\.nv\.merc|\.(sh)?strtab|\.symtab|\.comment")


def libraries(wheel):
    return [name for name in wheel.payload if name.endswith(".so")]


def exported_functions(wheel, name):
    """The strong ones. A weak one is inline, and any object that calls it has its own copy."""
    with wheel.extension(f"^{re.escape(name)}$") as path:
        listed = run(binutil("nm"), "--dynamic", "--defined-only", "--portability", path)
    return {row[0] for row in map(str.split, listed.splitlines()) if row[1] == "T"}


def device_code(wheel, name):
    """Return the name and the hash of each section of each of a library's device images."""
    with wheel.extension(f"^{re.escape(name)}$") as path:
        elf = ELFFile(io.BytesIO(path.read_bytes()))
        if elf.get_section_by_name(".nv_fatbin"):
            cuobjdump = sdk(wheel.entry["config"]) / "bin/cuobjdump"
            run(cuobjdump, "--extract-elf", "all", path, cwd=path.parent)
            images = [each.read_bytes() for each in path.parent.glob("*.cubin")]
        else:
            bundles = elf.get_section_by_name(".hip_fatbin")
            images = (
                [b"\x7fELF" + rest for rest in bundles.data().split(b"\x7fELF")[1:]]
                if bundles
                else []
            )
    return sorted(
        (section.name, hashlib.sha256(section.data()).hexdigest())
        for image in images
        for section in ELFFile(io.BytesIO(image)).iter_sections()
        if not _NOT_CODE.match(section.name)
    )


def registered(environment, wheel):
    """Return the operators, with their kernels, and the bindings that its libraries add."""
    environment.install("--reinstall", "--no-deps", wheel.path)
    return environment.evaluate(f"""
        import ctypes, importlib.util, pathlib, re, sysconfig, torch

        def operators():
            return set(map(torch._C._dispatch_dump, torch._C._dispatch_get_all_op_names()))

        before = operators()
        for name in {libraries(wheel)}:
            path = pathlib.Path(sysconfig.get_path("platlib"), name)
            module = path.name.partition(".")[0]
            library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
            if b"pybind11_internals" in path.read_bytes() and hasattr(library, "PyInit_" + module):
                spec = importlib.util.spec_from_file_location(module, path)
                bound = vars(importlib.util.module_from_spec(spec))
                print(*sorted(bound[key].__doc__ or key for key in bound if key[0] != "_"))
        print(*sorted(operators() - before))
    """)


def symbols(option, *libraries):
    listing = run(binutil("nm"), "--dynamic", option, *libraries)
    return set(re.findall(r"^[ \w]{16} [^wv] (\S+)", listing, re.MULTILINE))
