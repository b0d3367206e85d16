"""Reads from `cuda_copts` what changes the actions, and not only nvcc's work."""

visibility("private")

_DEVICE_C = ["-dc", "--device-c"]
_NVLINK = ["-Xnvlink", "--nvlink-options"]
_RDC = ["-rdc", "--relocatable-device-code"]
_THREADS = ["-t", "--threads"]

def _options(copts):
    """Returns each name with its value, which may be the next word."""
    options = []
    waiting = None
    for word in copts:
        name, equals, value = word.partition("=")
        if waiting:
            options.append((waiting, word))
            waiting = None
        elif not equals and (name in _RDC + _THREADS or name.startswith("-X") or name.endswith("-options")):
            waiting = name
        elif name.startswith("-t") and name[2:].isdigit():
            options.append(("-t", name[2:]))
        else:
            options.append((name, value))
    return options

def nvcc_options(copts):
    """Reads the flags, of which the last wins.

    Args:
      copts: a rule's `cuda_copts`.

    Returns:
      A struct of `relocatable`, the device link's `link_flags`, and `threads`, with 0 for all.
    """
    relocatable, link_flags, threads = False, [], 1
    for name, value in _options(without_phase(copts)):
        if name in _RDC:
            relocatable = value == "true"
        elif name in _NVLINK:
            link_flags += [name, value]
        elif name in _THREADS and value.isdigit():
            threads = int(value)
    return struct(link_flags = link_flags, relocatable = relocatable, threads = threads)

def without_phase(copts):
    """Replaces -dc by -rdc=true. It also means -c, which the command line has already."""
    return ["-rdc=true" if flag in _DEVICE_C else flag for flag in copts]
