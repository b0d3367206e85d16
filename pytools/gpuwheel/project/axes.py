"""Settings, checked against the catalog and spelled as Bazel's flags spell them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.python import Python
from gpuwheel.common.errors import UsageError
from gpuwheel.common.platforms import HOST
from gpuwheel.project import archs, names
from gpuwheel.project.settings.model import Settings


@dataclass(frozen=True)
class Axes:
    #: Empty means each target's default config.
    configs: tuple[str, ...]
    pythons: tuple[Python, ...]
    #: Empty means the newest locked torch that fits each cell.
    torches: tuple[str, ...]
    arch_words: tuple[str, ...]
    platforms: tuple[str, ...]

    @classmethod
    def parse(
        cls,
        settings: Settings,
        catalog: Catalog,
        environment: Mapping[str, str],
        default_configs: Sequence[str] = (),
    ) -> "Axes":
        """Check the settings. `default_configs` are built if the settings name none."""
        if settings.debug and settings.debug_symbols:
            raise UsageError(
                "--debug keeps the symbols in wheels that are not optimised, and --debug-symbols "
                "takes them out of those that are. Give one of the two."
            )
        every = list(catalog.configs.values())
        configs = tuple(dict.fromkeys(names.config_name(w, catalog) for w in settings.config))
        pythons = settings.python or [names.running_python()]
        building = [catalog.configs[name] for name in configs or default_configs]
        words = archs.requested_words(settings, environment, building, every)
        for config in building:
            archs.archs_for(config, words, every)
        return cls(
            configs,
            tuple(dict.fromkeys(names.locked_python(word, catalog) for word in pythons)),
            tuple(dict.fromkeys(names.locked_torch(word, catalog) for word in settings.torch)),
            tuple(words),
            settings.platform or (HOST,),
        )


def bazel_flags(axes: Axes, settings: Settings) -> list[str]:
    flags = [
        f"--@gpuwheel//:config={','.join(axes.configs)}",
        f"--@gpuwheel//:python={','.join(python.name for python in axes.pythons)}",
        f"--@gpuwheel//:torch={','.join(axes.torches)}",
        f"--@gpuwheel//:platform={','.join(axes.platforms)}",
        f"--@gpuwheel//:torch_headers={settings.torch_headers}",
        f"--@gpuwheel//:arch={','.join(axes.arch_words)}",
        f"--@gpuwheel//:local_version={settings.local_version}",
        f"--@gpuwheel//:version_tag={settings.version_tag}",
        f"--@gpuwheel//:manylinux={settings.manylinux}",
        f"--compilation_mode={'dbg' if settings.debug else 'opt'}",
    ]
    if settings.debug_symbols:
        flags.append("--@gpuwheel//toolchains/cc:keep_symbols")
    if settings.row_env:
        flags.append(f"--@gpuwheel//toolchains/source:env={json.dumps(settings.row_env)}")
    if settings.jobs:
        flags.append(f"--jobs={settings.jobs}")
    if settings.keep_going:
        flags.append("--keep_going")
    return flags + settings.remote.flags()
