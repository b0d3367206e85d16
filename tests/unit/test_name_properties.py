"""Properties of architecture lists, names, settings and versions."""

import json
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from packaging.version import Version

from gpuwheel.actions.wheel.core_metadata import with_local
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.project import names
from gpuwheel.project.archs import archs_for
from gpuwheel.project.axes import Axes
from gpuwheel.project.settings.load import load_settings
from gpuwheel.project.settings.model import SETTINGS
from gpuwheel.project.settings.values import split_words
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)
CONFIGS = list(CATALOG.configs.values())
NO_PROJECT = ROOT / "docs"

cases = st.sampled_from([str, str.upper, str.title])
separators = st.sampled_from([" ", ";", ",", ", ", " ; ", "\t", "\r\n", ";;", "\xa0"])
gpu_configs = st.sampled_from([config for config in CONFIGS if config.archs])


def made_of(*pieces):
    """Text that comes near enough to a grammar to get past its first check."""
    return st.lists(st.sampled_from([*pieces, "é", "٣", "\0"]), max_size=6).map("".join)


def archs(config, environment=None, **flags):
    """The architectures, or the error."""
    flags |= {"config": config.name, "python": "3.11"}
    environment = environment or {}
    try:
        axes = Axes.parse(load_settings(NO_PROJECT, environment, flags), CATALOG, environment)
    except UsageError as error:
        return str(error)
    return archs_for(config, axes.arch_words, CONFIGS)


@given(gpu_configs, st.data())
def test_equal_architecture_lists_give_one_result_however_they_are_typed(config, data):
    words = data.draw(st.lists(st.sampled_from(list(config.spellings)), min_size=1, max_size=4))
    meant = {arch for word in words for arch in config.spellings[word]}
    shuffled = data.draw(st.permutations(words + words[:1]))
    typed = "".join(data.draw(cases)(word) + data.draw(separators) for word in shuffled)
    found = archs(config, arch=typed)
    assert found == archs(config, {config.arch_variable: typed})
    assert found == archs(config, arch=tuple(sorted(meant)))
    if isinstance(found, str):
        assert "cannot be in one wheel" in found
        assert len({arch.partition(":")[0] for arch in meant}) < len(meant)
    else:
        assert found == [arch for arch in config.archs if arch in meant]


@given(gpu_configs, made_of("sm_", "gfx", "8", "9", "0", "a", ".", "+PTX", ":xnack", "-", ";"))
def test_any_architecture_list_is_understood_or_its_fault_is_named(config, typed):
    found = archs(config, arch=typed)
    if isinstance(found, str):
        assert any(f"'{word}'".lower() in found.lower() for word in split_words(typed))
    else:
        assert found
        assert set(found) <= set(config.archs)


@given(st.sampled_from(CONFIGS), cases, st.sampled_from(["", "-", "_"]), st.booleans())
def test_every_spelling_of_a_config_names_it(config, case, joint, is_long):
    spelled = config.name
    if is_long and config.vendor in ("cuda", "rocm"):
        spelled = config.vendor + joint + config.version
    assert names.config_name(case(spelled), CATALOG) == config.name


@given(
    st.sampled_from(list(CATALOG.pythons.values())),
    st.sampled_from(["", "cp", "py", "python", "cpython-"]),
    st.sampled_from(["", "."]),
    cases,
)
def test_every_spelling_of_a_python_names_it(python, prefix, dot, case):
    spelled = case(f"{prefix}3{dot}{python.minor}{python.patch}{python.threading}")
    assert names.locked_python(spelled, CATALOG) == python
    assert names.locked_python(python.abi_tag, CATALOG).series == python.series


@given(made_of("cu", "rocm", "cp", "3.", "2.", "1", "11", "5", "0", ".", "t", "rc1", "+", "v"))
@example("2.5rc1")
@example("3.11.07")
def test_any_name_becomes_a_canonical_one_or_is_refused_by_name(word):
    for parse, canonical in [
        (names.config_name, lambda name: CATALOG.configs[name].name),
        (lambda *given: names.parse_python(*given).name, lambda name: re.sub(r"\b0\B", "", name)),
        (names.parse_torch, lambda name: str(Version(name))),
    ]:
        try:
            name = parse(word, CATALOG)
        except UsageError as error:
            name, message = None, str(error)
        assert word in message if name is None else name == canonical(name) == parse(name, CATALOG)


texts = made_of("a", "1", "=", " ", "'", "\\", "~", "/", ":", "[", "grpc://", "{version}", "\n")
scalars = texts | st.booleans() | st.integers(-1, 10**5) | st.just(3.1)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_toml(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


@settings(max_examples=20)
@given(values)
@example("~\0/")
def test_any_value_of_any_setting_is_taken_or_refused_with_its_key_and_file(tmp_path, value):
    path = tmp_path / "pyproject.toml"
    for key in SETTINGS:
        path.write_text(f"[tool.pytools]\n{key} = {as_toml(value)}\n")
        try:
            loaded, message = load_settings(tmp_path, {}, {}), ""
        except UsageError as error:
            message = str(error)
        # No command line can carry a NUL.
        assert (
            message.startswith(f"`{key}` in {path} ")
            if message
            else (key in ("config", "python", "torch", "arch") or "\\x00" not in repr(loaded))
        )


@given(made_of("{config}", "{torch}", "{git}", "{", "}", "torch", "A", "1", ".", "-", "_", "+"))
def test_a_version_template_is_taken_just_if_it_gives_a_valid_version(typed):
    def filled(template):
        for name, value in {"{config}": "rocm6.1", "{torch}": "2.5", "{git}": "1a2b3c4"}.items():
            template = template.replace(name, value)
        return template

    def result(function):
        try:
            return function()
        except UsageError:
            return None

    loaded = result(lambda: load_settings(NO_PROJECT, {}, {"local_version": typed}))
    version = result(lambda: with_local(Version("1"), filled(typed.removeprefix("+"))))
    assert (loaded and with_local(Version("1"), filled(loaded.local_version))) == version


local_parts = st.lists(st.sampled_from(["ROCm", "cu124", "5", "6", "torch2", "Dev"]), max_size=3)


@given(
    st.sampled_from([("v1.2", "1.2"), ("1.0-RC1", "1.0rc1"), ("2!01.0-1", "2!1.0.post1")]),
    local_parts,
    local_parts,
    st.sampled_from(".-_"),
)
def test_a_version_is_normalised_and_loses_no_local_part(public, own, added, joint):
    typed = "+".join(filter(None, [public[0], joint.join(own)]))
    expected = "+".join(filter(None, [public[1], ".".join(own + added).lower()]))
    assert str(with_local(Version(typed), joint.join(added))) == expected
