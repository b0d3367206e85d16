import pytest

from gpuwheel.bazel.catalog_export import catalog_json
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.project.names import config_name

OWN = "[tool.pytools.configs.own]\n"
APT = OWN + 'like = "rocm5.6"\napt = "https://user:secret@example.com/{} jammy main"\n'


def load(folder, settings):
    (folder / "pyproject.toml").write_text(settings)
    return Catalog.load(folder)


@pytest.mark.parametrize("version", ["5.6", "6.2", "6.3", "7.0", "7.1"])
def test_amds_own_releases_ship_without_a_lock(tmp_path, version):
    catalog, name = load(tmp_path, ""), f"rocm{version}"
    assert f"`pytools lock --config={name}`" in catalog.lacks_sdk(catalog.configs[name])
    assert catalog.recipe(name).addresses["apt"].endswith(f"/apt/{version}")
    assert catalog.configs[name].torch_index.endswith(f"/whl/{name}")


def test_a_project_keeps_its_own_config_of_a_shipped_name(tmp_path):
    settings = '[tool.pytools.configs.cu126]\nlike = "cu124"\nversion = "12.6"\n'
    settings += '[tool.pytools.configs."rocm7.1"]\nlike = "rocm6.1"\nversion = "7.1"\nfolder = "x"'
    catalog = load(tmp_path, settings)
    # The name under which the first release locked it.
    assert catalog.recipe("cu126").pins == "cu126-c4e67883"
    own = catalog.configs["rocm7.1"]
    assert (own.folder, own.torch_index) == (str(tmp_path / "x"), "")


def test_a_name_for_another_release_is_refused(tmp_path):
    catalog = load(tmp_path, '[tool.pytools.configs.cu125]\nlike = "cu124"')
    assert "or name it cu124" in catalog.lacks_sdk(catalog.configs["cu125"])


@pytest.mark.parametrize("name", ["cu12", "cu1241", "cuda"])
def test_a_name_that_claims_no_other_release_is_accepted(tmp_path, name):
    catalog = load(tmp_path, f'[tool.pytools.configs.{name}]\nlike = "cu124"')
    assert catalog.lacks_sdk(catalog.configs[name]) is None


def test_a_folder_of_another_release_is_refused(tmp_path):
    for name in ("llvm/bin/clang", "include/hip/hip_version.h"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 4\n")
    catalog = load(tmp_path, OWN + 'like = "rocm7.2"\nfolder = "."')
    assert "of the release 6.4, and not 7.2" in catalog.lacks_sdk(catalog.configs["own"])


def test_other_packages_need_a_new_lock_and_another_address_does_not(tmp_path):
    def pins(settings):
        return load(tmp_path, settings).recipe("own").pins

    assert pins(APT.format("a")) == pins(APT.format("b")) != pins(APT + 'packages = ["hip-dev"]')


def test_bazel_is_given_no_address(tmp_path):
    catalog = load(tmp_path, APT + 'torch-index = "https://user:secret@example.com"')
    assert "secret" not in catalog_json(catalog)


def test_a_missing_folder_matters_only_to_its_config(tmp_path):
    catalog = load(tmp_path, OWN + 'like = "cu124"\nfolder = "sdk"')
    assert f"{tmp_path / 'sdk'} has no bin/nvcc" in catalog.lacks_sdk(catalog.configs["own"])
    assert not catalog.lacks_sdk(catalog.configs["cu124"])


def test_a_flat_repository_and_fewer_architectures_can_be_declared(tmp_path):
    settings = 'like = "cu124"\napt = "https://example.com /"\npackages = ["x"]\narchs = ["sm_89"]'
    catalog = load(tmp_path, OWN + settings)
    assert catalog.recipe("own").wants.apt == {"/": ["x"]}
    assert catalog.configs["own"].default_archs == ["sm_89"]


def test_a_name_like_a_shipped_one_means_the_projects(tmp_path):
    catalog = load(tmp_path, '[tool.pytools.configs.cuda124]\nlike = "cu124"')
    assert config_name("cuda124", catalog) == "cuda124"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (OWN + 'folder = "x"', "needs `like`"),
        (OWN + 'like = "cu142"', "Did you mean 'cu124'?"),
        (OWN + 'like = "cu124"\nversion = 12.6', 'must be a string like "12.6"'),
        (OWN + 'like = "cu124"\nfolder = "x"\nconda = ["y"]', "has conda and folder"),
        (OWN + 'like = "cu124"\narchive = "https://example.com/a.zip"', "needs `sha256`"),
        (OWN + 'like = "cu124"\ndefault-archs = ["12.0"]', "in `default-archs` of own"),
        (OWN + 'like = "cu124"\narchs = ["8.0"]', "`archs` of the config own has '8.0'"),
        (OWN + 'like = "cu124"\nversion = "13.0"', "the same major version"),
        (OWN + 'like = "cu124"\nfolder = "x"\nroot = "y"', "goes only with apt or archive"),
        (OWN + 'like = "xpu"\nfolder = "x"', "SYCL from `conda`"),
        ('[tool.pytools.configs.rocm6.2]\nlike = "rocm5.6"', "Quote a name that has a dot"),
        ('[tool.pytools.configs."My SDK"]', "needs a name of small letters"),
        ('[tool.pytools.configs.gcc]\nlike = "cu124"', "cannot be named gcc"),
    ],
)
def test_a_mistake_names_its_fix(tmp_path, settings, message):
    with pytest.raises(UsageError) as raised:
        load(tmp_path, settings)
    assert message in str(raised.value)
