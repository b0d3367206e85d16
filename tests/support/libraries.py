"""Small shared libraries, linked with the locked gcc."""

from support.sdks import binutil, run


def link_library(folder, name, *options, code="int f(void) { return 1; }"):
    """Returns its bytes. It stays in the folder, where later links find it."""
    path = folder / name
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}", f"-L{folder}", "-o", path]
    run(binutil("gcc"), "-xc", "-", *flags, *options, input=code)
    return path.read_bytes()


def calling(*symbols):
    """C code that calls each, by its name in the symbol table."""
    declared = "".join(f'void f{n}(void) __asm__("{name}");\n' for n, name in enumerate(symbols))
    return declared + "void call(void) {" + "".join(f"f{n}();" for n in range(len(symbols))) + "}\n"


def needing(folder, *sonames):
    """Options for a link that needs such libraries, whether it uses them or not."""
    for soname in sonames:
        link_library(folder, soname, code="")
    return ["-Wl,--no-as-needed", *(f"-l:{soname}" for soname in sonames), "-Wl,--as-needed"]
