"""The unpacked SDKs in the cache. A folder appears whole or not at all, and never changes."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.recipe import Sdk
from gpuwheel.common.console import Report
from gpuwheel.common.errors import FetchError
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import cache_dir
from gpuwheel.common.platforms import on_platform, split_platform
from gpuwheel.fetch.network import Network


def store_dir() -> Path:
    return cache_dir() / "sdks"


@dataclass(frozen=True)
class Store:
    catalog: Catalog
    network: Network
    report: Report

    def has(self, name: str) -> bool:
        return (store_dir() / self.catalog.sdk(name).folder_name).is_dir()

    def fetch(self, name: str) -> Path:
        """Return the SDK's folder, downloading and unpacking it first if need be."""
        sdk = self.catalog.sdk(name)
        folder = store_dir() / sdk.folder_name
        if not folder.is_dir():
            try:
                self._install(sdk, folder)
            except OSError as error:
                raise FetchError(
                    f"cannot store {name} in {cache_dir()}: {error}\n"
                    "  Free some space, or set PYTOOLS_CACHE_DIR to a folder that you can write."
                ) from error
        return folder

    def _install(self, sdk: Sdk, folder: Path) -> None:
        # These are slow to import, and a warm build never gets here.
        from gpuwheel.fetch.origins import fetch_archives
        from gpuwheel.fetch.unpack import unpack

        with locked(folder.with_name(f".{folder.name}.lock")):
            if folder.is_dir():
                return
            network = self.network.at(sdk.recipe.addresses)
            archives = fetch_archives(sdk, self.catalog, network, self.report)
            self.report(f"{sdk.name}: unpacking")
            staging = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            gcc = on_platform("gcc", split_platform(sdk.name)[1])
            try:
                unpack(
                    archives,
                    sdk.recipe.layout,
                    staging,
                    gcc_sdk=lambda: staging if sdk.name == gcc else self.fetch(gcc),
                )
                if sdk.recipe.program and not (staging / sdk.recipe.program).exists():
                    raise FetchError(
                        f"it has no {sdk.recipe.program}. Check the config's `root` and packages."
                    )
                staging.rename(folder)
            except OSError:
                raise
            except Exception as error:  # each archive library has exceptions of its own
                raise FetchError(f"cannot unpack {sdk.name}: {error}") from error
            finally:
                shutil.rmtree(staging, ignore_errors=True)
