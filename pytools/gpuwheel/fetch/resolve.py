"""Resolve recipes into pins, and add them to a project's lock."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gpuwheel.catalog import build_inputs
from gpuwheel.catalog.lock import Package, Pins, TorchFacts, read_lock, write_lock
from gpuwheel.catalog.recipe import Wants
from gpuwheel.catalog.release import sdk_mismatch
from gpuwheel.catalog.upstream import is_release
from gpuwheel.common.errors import FetchError, UsageError
from gpuwheel.common.paths import cache_dir
from gpuwheel.common.platforms import HOST, split_platform
from gpuwheel.fetch import apt, conda, debian, git, github, pypi, solver, torch, url
from gpuwheel.fetch.downloads import download_all
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.revisions import hash_used_files
from gpuwheel.fetch.store import Store


def lock(store: Store, path: Path, names: Iterable[str]) -> None:
    """Pin the named lock entries afresh. The lock changes only if all of them resolve."""
    catalog, network, report = store.catalog, store.network, store.report
    if network.offline:
        raise FetchError("locking needs the network. Unset `offline`.")
    resolved = {}
    for name in names:
        report(f"{name}: resolving")
        if is_release(name):
            index = network.at(catalog.index_of(name))
            resolved[name] = Pins(tuple(pypi.find_all_wheels(name, index)))
            continue
        recipe = catalog.recipe(name)
        wants, sources = recipe.wants, network.at(recipe.addresses)
        if split_platform(name)[0].startswith("torch-") and name not in catalog.table.recipes:
            resolved[name] = _pin_torch(name, wants, replace(store, network=sources))
        else:
            resolved[name] = _with_file_hashes(name, _pin(wants, sources), store)
    _check_releases(store, resolved)
    write_lock(path, read_lock(path) | resolved)


def _check_releases(store: Store, resolved: dict[str, Pins]) -> None:
    """Fetch each config's newly pinned SDK, and refuse one of another release."""
    catalog = replace(store.catalog, lock=store.catalog.lock | resolved)
    for name, config in catalog.configs.items():
        if name in catalog.table.recipes and catalog.table.recipes[name].pins in resolved:
            folder = replace(store, catalog=catalog).fetch(name)
            if fault := sdk_mismatch(config, folder):
                raise UsageError(fault)


def lock_build_inputs(store: Store, path: Path, wanted: dict[str, list[str]]) -> None:
    """Pin each entry of a source_wheel for its requirements, or its conda specs."""
    resolved: dict[str, Pins] = {}
    for entry, texts in wanted.items():
        if store.network.offline:
            raise FetchError(
                f"the build requires {', '.join(texts)}, which must be locked, and is offline.\n"
                "  Run `pytools fetch` with the same options while online."
            )
        if entry.startswith(build_inputs.CONDA):
            if build_inputs.for_every_config(entry) not in resolved:
                resolved |= _pin_conda(entry, texts, store)
        else:
            store.report(f"{entry}: resolving")
            plain, platform = build_inputs.split_entry(entry)
            python = store.catalog.pythons[plain.rpartition(" ")[2]]
            resolved[entry] = Pins(tuple(solver.solve(texts, python, platform, store.network)))
    write_lock(path, read_lock(path) | resolved)


def lock_whole_torch(store: Store, path: Path, entry: str, afresh: bool = False) -> None:
    """Pin a whole torch, and give the same pins to the lock's other wheels that have that torch.

    They share one SDK. Unless `afresh`, pins that any lock has for it are taken as they are.
    """
    catalog, whole = store.catalog, build_inputs.whole_torch_of(entry)
    assert whole
    python, build, platform = whole
    known = [pins for e, pins in catalog.lock.items() if build_inputs.whole_torch_of(e) == whole]
    if known and not afresh:
        pins = known[-1]
    elif store.network.offline:
        raise FetchError(
            f"the build needs the whole torch {build} for Python {python}, which must be locked, "
            "and is offline.\n  Run `pytools fetch` with the same options while online."
        )
    else:
        network = store.network.at(catalog.index_of(build))
        pins = Pins(tuple(solver.solve_torch(build, catalog.pythons[python], platform, network)))
    locked = read_lock(path)
    sharing = [each for each in locked if build_inputs.whole_torch_of(each) == whole]
    write_lock(path, locked | dict.fromkeys([*sharing, entry], pins))


def _pin_conda(entry: str, specs: list[str], store: Store) -> dict[str, Pins]:
    """Pin conda specs once for every config, or for this one if they bring a CUDA release."""
    # conda would otherwise take the newest CUDA.
    store.report(f"{entry}: resolving")
    plain, platform = build_inputs.split_entry(entry)
    pins = _pin(Wants(conda=specs, platform=platform), store.network)
    if all(package.name != "cuda-version" for package in pins.packages):
        return {build_inputs.for_every_config(entry): pins}
    config = store.catalog.configs[plain.rpartition(" ")[2]]
    if config.vendor == "cuda":
        specs = [*specs, f"cuda-version {config.version}.*"]
        pins = _pin(Wants(conda=specs, platform=platform), store.network)
    return {entry: pins}


def _pin(wants: Wants, network: Network) -> Pins:
    indexes = cache_dir() / "indexes"
    packages = conda.resolve(wants, network, indexes) if wants.conda or wants.conda_alone else []
    for suite, names in wants.debian.items():
        packages += debian.resolve(suite, names, network, indexes)
    for suite, names in wants.debian_sources.items():
        packages += debian.resolve_sources(suite, names, network, indexes)
    for suite, names in wants.debian_folders.items():
        packages += debian.resolve_sources(suite, names, network, indexes, "debian")
    for suite, names in wants.apt.items():
        packages += apt.resolve(suite, names, network, indexes)
    packages += [github.to_package(name, **archive) for name, archive in wants.github.items()]
    packages += [url.resolve(wants.archive, network)] if wants.archive else []
    packages += [git.resolve(wants.git[0], wants.git[1], network)] if wants.git else []
    packages += [
        pypi.find_wheel(wheel, wants.python, network, wants.platform) for wheel in wants.wheels
    ]
    packages += [pypi.find_sdist(sdist, network) for sdist in wants.sdists]
    return Pins(tuple(packages))


def _with_file_hashes(name: str, pins: Pins, store: Store) -> Pins:
    """Download Debian's binary packages, to hash the files that a new revision must keep."""
    debs = [p for p in pins.packages if p.ecosystem == "debian" and p.file.endswith(".deb")]
    hashes = {
        package: hash_used_files(archive, store.catalog.layouts(name, package))
        for package, archive in download_all(name, debs, store.network, store.report).items()
    }
    return Pins(tuple(replace(p, files_sha256=hashes.get(p, "")) for p in pins.packages))


def _pin_torch(name: str, wants: Wants, store: Store) -> Pins:
    """Pin one wheel for every Python: the headers are the same, so kernels compile once."""

    def pin(platform: str) -> tuple[Package, TorchFacts]:
        network, is_own = store.network, "+" in name
        package, abi_tags = pypi.find_for_any_python(wants.wheels[0], network, is_own, platform)
        wheel = download_all(name, [package], network, store.report)[package]
        return package, torch.read_facts(wheel, abi_tags)

    package, facts = pin(wants.platform)
    shipped = store.catalog.on(wants.platform).shipped.of(package.version)
    # Only PyTorch's own index has the CUDA build for aarch64 of some releases. What that adds to
    # the CPU's has the same headers and symbols as on x86-64.
    if wants.platform != HOST and shipped and not (facts.cuda or "+" in name):
        lender, theirs = pin(HOST)
        return Pins((package, lender), replace(facts, cuda=theirs.cuda))
    return Pins((package,), facts)
