import pytest

from gpuwheel.catalog.sources import read_sources
from gpuwheel.common.errors import UsageError


def read(folder, attributes, pin=None):
    (folder / "MODULE.bazel").write_text(
        'sdks = use_extension("@gpuwheel//:extensions.bzl", "sdks")\n'
        f'sdks.source(name = "it", {attributes})\n'
    )
    if pin is not None:
        (folder / "pin.txt").write_bytes(pin.encode())
    sources, recipes = read_sources(folder)
    return sources["it"], recipes.get("source-it")


@pytest.mark.parametrize("text", ["1.2", "v1.2\n", "\ufeff1.2\r\n", "# why\n 1.2 # so\n\n"])
def test_a_pin_file_gives_the_version(tmp_path, text):
    assert read(tmp_path, 'wheel = "A_b", pin = "pin.txt"', text)[0].release == "a-b==1.2"
    assert read(tmp_path, 'sdist = "a", pin = "pin.txt"')[1].wants.sdists == ["a==1.2"]


def test_a_pin_file_is_as_good_as_the_ref_itself(tmp_path):
    address = 'git = "https://user:secret@example.com/a"'
    source, recipe = read(tmp_path, f'{address}, pin = "pin.txt"', "v1.2\n")
    assert recipe == read(tmp_path, f'{address}, ref = "v1.2"')[1]
    assert source.repository == "https://example.com/a"


@pytest.mark.parametrize(
    ("attributes", "pin", "message"),
    [
        ('sdist = "a", pin = "pin.txt"', None, "cannot read the `pin` of the source 'it'"),
        ('sdist = "a", pin = "pin.txt"', "", "must hold one version"),
        ('sdist = "a", pin = "pin.txt"', "1.0 2.0", "must hold one version"),
        ('git = "a", pin = "pin.txt"', "--upload-pack=x", "must hold one version"),
        ('sdist = "a==1", pin = "pin.txt"', "1", "both in `sdist` and in `pin`"),
        ('git = "a", ref = "1", pin = "pin.txt"', "1", "needs `git` and `ref`"),
        ('wheel = "a"', None, "must name one release"),
    ],
)
def test_a_bad_source_is_refused(tmp_path, attributes, pin, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, attributes, pin)
