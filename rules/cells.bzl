"""Turns the public list flags into single cells: config × Python × torch × platform."""

load("//toolchains:catalog.bzl", "CONFIGS", "PYTHONS", "TORCHES_BY_PLATFORM", "UPSTREAMS")
load("//toolchains:platforms.bzl", "HOST_PLATFORM", "PLATFORMS_OPTION", "PLATFORM_NAMES", "PLATFORM_OPTIONS", "platform_in", "to_platform")
load(":built_torch.bzl", "NO_BUILT_TORCH", "built_torch_settings")
load(":lookup.bzl", "archs_for", "fitting_torches", "known", "platform_conflict")

visibility("private")

def _setting(name):
    return str(Label(name))

_ARCH = _setting("//:arch")
_CONFIG = _setting("//:config")
_PLATFORM = _setting("//:platform")
_PYTHON = _setting("//:python")
_TORCH = _setting("//:torch")
_CELL_ARCHS = _setting("//toolchains:cell_archs")
_CELL_CONFIG = _setting("//toolchains:cell_config")
_CELL_PYTHON = _setting("//toolchains:cell_python")
_CELL_STABLE_TORCH = _setting("//toolchains:cell_stable_torch")
_CELL_STRING_ABI = _setting("//toolchains:cell_string_abi")
_CELL_TORCH = _setting("//toolchains:cell_torch")
_CELL_VENDOR = _setting("//toolchains:cell_vendor")
_IN_BUNDLE = _setting("//toolchains:is_in_bundle")
_LIBRARY_ARCHS = _setting("//toolchains:library_archs")

_OWN_CELL = [_CELL_ARCHS, _CELL_CONFIG, _CELL_PYTHON, _CELL_STABLE_TORCH, _CELL_STRING_ABI, _CELL_TORCH, _CELL_VENDOR]
_CELL = _OWN_CELL + [PLATFORMS_OPTION]
_INPUTS = [_ARCH, _CONFIG, _PLATFORM, _PYTHON, _TORCH] + _OWN_CELL + PLATFORM_OPTIONS

def _current_cell(settings):
    return {name: settings[name] for name in _OWN_CELL} | to_platform(settings, platform_in(settings))

def _platforms(settings):
    return known("platform", settings[_PLATFORM], PLATFORM_NAMES) or [HOST_PLATFORM]

def _pythons(settings):
    return known("Python", settings[_PYTHON], PYTHONS) or fail("set --@gpuwheel//:python")

def _served(pythons, upstream):
    """Returns those of the Pythons that a repacked wheel's upstream has a wheel for."""
    if not upstream:
        return pythons
    if upstream not in UPSTREAMS:
        fail("{0} is not locked. Run `pytools lock --upstream={0}`.".format(upstream))
    served = [python for python in pythons if python in UPSTREAMS[upstream]]
    return served or fail("{} has wheels only for Python {}".format(upstream, ", ".join(UPSTREAMS[upstream].keys())))

def _cell(settings, config, python, platform, torch, stable_torch = ""):
    if CONFIGS[config].lacks_sdk:
        fail(CONFIGS[config].lacks_sdk)
    if platform_conflict(config, python, platform):
        fail(platform_conflict(config, python, platform))
    return to_platform(settings, platform) | {
        _CELL_ARCHS: archs_for(CONFIGS[config], settings[_ARCH]) or CONFIGS[config].default_archs,
        _CELL_CONFIG: config,
        _CELL_PYTHON: python,
        _CELL_STABLE_TORCH: stable_torch if torch else "",
        _CELL_STRING_ABI: str(int(TORCHES_BY_PLATFORM[platform][torch].cxx11_abi)) if torch else "",
        _CELL_TORCH: torch,
        _CELL_VENDOR: CONFIGS[config].vendor,
    }

def _has_torch(config, python, platform, build, in_bundle):
    if in_bundle and CONFIGS[config].config_for_bundled_torch != config:
        return False
    release, _, label = build.partition("+")
    return label in ["", config] and bool(fitting_torches(config, python, platform, [release]))

def _same_cell(settings, supported, stable_torch):
    """Returns the current cell, for a wheel in another's `deps` or in a bundle.

    A wheel that cannot have the cell's config gets its default config.
    """
    python, platform, torch = settings[_CELL_PYTHON], platform_in(settings), settings[_CELL_TORCH]
    configs = [config for config in [settings[_CELL_CONFIG]] if config in supported] + supported[:1]
    fitting = [config for config in configs if not torch or _has_torch(config, python, platform, torch, settings[_IN_BUNDLE])]
    cells = {"none": _cell(settings, configs[0], python, platform, "")}
    return cells | ({torch: _cell(settings, (fitting or configs)[0], python, platform, torch, stable_torch)} if torch else {})

def _supported_configs(attr):
    return known("config", attr.configs, CONFIGS) or CONFIGS.keys()

def _requested_configs(settings, attr):
    supported = _supported_configs(attr)
    requested = known("config", settings[_CONFIG], CONFIGS) or supported[:1]
    configs = [config for config in requested if config in supported]
    return configs or fail("'{}' supports {}, and not {}".format(attr.name, ", ".join(supported), ", ".join(requested)))

def wheel_platform_conflict(attr, config, python, platform):
    """Returns why a wheel_matrix cannot have that platform, or None."""
    if attr.upstream and platform != HOST_PLATFORM:
        return "a repacked_wheel is only for " + HOST_PLATFORM
    return platform_conflict(config, python, platform)

def _wheel_cells(settings, attr):
    if settings[_CELL_CONFIG]:
        return _same_cell(settings, _supported_configs(attr), attr.stable_torch)
    conflicts = {
        (config, python, platform): wheel_platform_conflict(attr, config, python, platform)
        for config in _requested_configs(settings, attr)
        for python in _served(_pythons(settings), attr.upstream)
        for platform in _platforms(settings)
    }

    # A transition cannot see whether the wheel uses torch. So Bazel analyses the cells both with
    # and without it, and the matrix rule builds one kind.
    return {
        "/".join([config, python, platform, torch]): _cell(settings, config, python, platform, torch, attr.stable_torch)
        for (config, python, platform), conflict in conflicts.items()
        if not conflict
        for torch in [""] + fitting_torches(config, python, platform, settings[_TORCH], attr.stable_torch)
    } or fail("no cell of '{}' can exist: {}".format(attr.name, conflicts.values()[0]))

def _split_impl(settings, attr):
    return {
        # A wheel has the same actions in a bundle as alone.
        name: cell | {_IN_BUNDLE: False} | built_torch_settings(attr.built_torch, cell[_CELL_PYTHON])
        for name, cell in _wheel_cells(settings, attr).items()
        if not (attr.built_torch and cell[_CELL_TORCH])
    }

split_into_cells = transition(implementation = _split_impl, inputs = _INPUTS + [_IN_BUNDLE], outputs = _CELL + [_IN_BUNDLE] + NO_BUILT_TORCH.keys())

def _bundle_split_impl(settings, attr):
    if HOST_PLATFORM not in _platforms(settings):
        fail("'{}' is a bundle, which is only for {}".format(attr.name, HOST_PLATFORM))
    requested = settings[_TORCH] or ([attr.torch] if attr.torch else [])
    cells = {
        "/".join([config, python, torch]): _cell(settings, config, python, HOST_PLATFORM, torch) | {_IN_BUNDLE: True}
        for config in _requested_configs(settings, attr)
        for python in _pythons(settings)
        for torch in ([] if attr.torch else [""]) + fitting_torches(CONFIGS[config].config_for_bundled_torch, python, HOST_PLATFORM, requested)
        if not (attr.torch and CONFIGS[config].torch_builds[HOST_PLATFORM][torch]["bundle_conflict"])
    }
    return cells or fail("no cell of '{}' can have torch {}. See `pytools configs`.".format(attr.name, ", ".join(requested)))

split_into_bundles = transition(implementation = _bundle_split_impl, inputs = _INPUTS, outputs = _CELL + [_IN_BUNDLE])

def _first_cell(settings, attr):
    """Returns the cell of a library or extension that is built on its own, outside a wheel."""
    config = (known("config", settings[_CONFIG], CONFIGS) or CONFIGS.keys())[0]
    python, platform = _pythons(settings)[0], _platforms(settings)[0]
    wants_torch = settings[_TORCH] or Label("//:torch") in getattr(attr, "deps", [])
    torches = fitting_torches(config, python, platform, settings[_TORCH]) if wants_torch else []
    return _cell(settings, config, python, platform, torches[0] if torches else "")

def _non_select_attr(attr, name):
    if not hasattr(attr, name):
        hint = " List every vendor's; each takes its own." if name == "archs" else ""
        fail("`{}` of '{}' cannot be a select.{}".format(name, attr.name, hint))
    return getattr(attr, name)

def _own_cell(settings, attr):
    cell = _current_cell(settings)
    if not cell[_CELL_CONFIG]:
        cell = _first_cell(settings, attr)
    elif not cell[_CELL_PYTHON]:
        cell[_CELL_PYTHON] = _pythons(settings)[0]
    return cell | {_LIBRARY_ARCHS: archs_for(CONFIGS[cell[_CELL_CONFIG]], _non_select_attr(attr, "archs"), need_all = False)}

def _extension_cell_impl(settings, attr):
    cell = _own_cell(settings, attr)
    oldest = _non_select_attr(attr, "abi3")
    if not oldest:
        return cell
    series = [name for name, python in PYTHONS.items() if name in python.abi3]
    if oldest not in series:
        fail("abi3 = '{}' of '{}' must be one of {}".format(oldest, attr.name, ", ".join(series)))

    if oldest not in PYTHONS[cell[_CELL_PYTHON]].abi3:
        return cell

    # Every Python that can load it gets the one build, against the oldest headers that the platform has.
    locked = [name for name in series if not platform_conflict("cpu", name, platform_in(settings))]
    return cell | {_CELL_PYTHON: [name for name in locked if oldest in PYTHONS[name].abi3][0]}

def _library_cell_impl(settings, attr):
    # A library is compiled once for all values of an axis that its configuration lacks.
    return _own_cell(settings, attr) | {_CELL_PYTHON: ""} | ({} if _non_select_attr(attr, "uses_torch") else {_CELL_STABLE_TORCH: "", _CELL_TORCH: ""})

def _source_cell_impl(settings, attr):
    """Keeps the cell, but moves a pure project to one cell for all, which needs no vendor's SDK."""
    if not _non_select_attr(attr, "pure"):
        return _current_cell(settings)
    python = _pythons(settings)[0]
    torches = fitting_torches("cpu", python, HOST_PLATFORM, settings[_TORCH]) if settings[_CELL_TORCH] else []
    return _cell(settings, "cpu", python, HOST_PLATFORM, torches[0] if torches else "")

def recorded_name(config, python, torch, platform):
    """Returns the name of a cell among the recordings. gpuwheel.actions.pep517.round has it too."""
    return "/".join([config, python, torch] + ([] if platform == HOST_PLATFORM else [platform]))

def _recorded_cell_impl(settings, attr):
    # A recorded compile has its Python's headers among its files, so all Pythons share the action.
    # So has it those of a built torch.
    return NO_BUILT_TORCH | {_CELL_PYTHON: "", _CELL_TORCH: settings[_CELL_TORCH] if attr.uses_torch else ""}

recorded_cell = transition(implementation = _recorded_cell_impl, inputs = [_CELL_TORCH], outputs = [_CELL_PYTHON, _CELL_TORCH] + NO_BUILT_TORCH.keys())

source_cell = transition(implementation = _source_cell_impl, inputs = _INPUTS, outputs = _CELL)

extension_cell = transition(
    implementation = _extension_cell_impl,
    inputs = _INPUTS,
    outputs = _CELL + [_LIBRARY_ARCHS],
)

library_cell = transition(
    implementation = _library_cell_impl,
    inputs = _INPUTS,
    outputs = _CELL + [_LIBRARY_ARCHS],
)
