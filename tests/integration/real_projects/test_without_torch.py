"""Published projects whose builds need no torch, built unchanged."""

import pytest

from support.recordings import NOT_REPLAYED
from support.sdks import archive

pytestmark = pytest.mark.slow


def test_sphericart_builds_through_cmake(projects, environment):
    project = projects.existing(archive("sphericart", "sphericart"))
    # It clones a library that only its CUDA code needs.
    assert "It wants the network" in project.build(project.path, expect=1).stderr
    defines = "-DFETCHCONTENT_FULLY_DISCONNECTED=ON -DSPHERICART_ENABLE_CUDA=OFF"
    built = project.build(project.path, f"--env=CMAKE_ARGS={defines}", "--python=3.11,3.12")
    assert NOT_REPLAYED not in built.stderr
    assert built.wheel().name.startswith("sphericart-2.0.4+cpu-py3-none-manylinux")
    error = environment.install_wheel(built.wheel(), "scipy").evaluate("""
        import numpy as np, sphericart
        from scipy.special import sph_harm_y

        xyz = np.random.default_rng(0).normal(size=(200, 3))
        polar = np.arccos(xyz[:, 2] / np.linalg.norm(xyz, axis=1))
        azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])

        def real_harmonic(l, m):
            y = sph_harm_y(l, abs(m), polar, azimuth)
            return y.real if m == 0 else (-1) ** m * np.sqrt(2) * (y.real if m > 0 else y.imag)

        expected = [real_harmonic(l, m) for l in range(9) for m in range(-l, l + 1)]
        print(abs(sphericart.SphericalHarmonics(8).compute(xyz) - np.stack(expected, 1)).max())
    """)
    assert float(error) < 1e-10


def test_timm_is_one_pure_wheel_for_all_cells(projects):
    project = projects.existing(archive("timm"))
    built = project.build(project.path, "--config=cpu,cu124,xpu", "--python=3.10,3.11,3.12")
    assert (built.wheel().name, built.json["compiles"]) == ("timm-1.0.32-py3-none-any.whl", 0)
    assert "timm/models/resnet.py" in built.wheel().payload


USES = {
    # Cython and numpy.
    "pycocotools": """
        import numpy as np
        from pycocotools import mask
        print(mask.area(mask.encode(np.ones((6, 7), np.uint8, order="F"))))
    """,
    # Its own build_ext, with OpenMP and -march=native.
    "hnswlib": """
        import hnswlib, numpy as np
        index = hnswlib.Index("l2", 1)
        index.init_index(100)
        index.add_items(np.arange(100).reshape(-1, 1))
        print(index.knn_query([[42.2]])[0].item())
    """,
    # Meson.
    "contourpy": """
        import contourpy
        lines = contourpy.contour_generator(x=[0, 84], y=[0, 1], z=[[0, 2], [0, 2]]).lines(1)
        print(int(lines[0][0, 0]))
    """,
}


@pytest.mark.parametrize("name", USES)
def test_other_native_projects_are_as_their_own_builds_make_them(projects, environment, name):
    project = projects.existing(archive(name))
    built = project.build(project.path)
    assert NOT_REPLAYED not in built.stderr
    replayed, own = built.wheel(), project.build(project.path, "--way=general").wheel()
    assert (replayed.name, replayed.modes) == (own.name, own.modes)
    assert replayed.dist_info("METADATA") == own.dist_info("METADATA")
    assert environment.install_wheel(own).evaluate(USES[name]) == "42"
    replayed.path.write_bytes(replayed.bytes)
    assert environment.install_wheel(replayed).evaluate(USES[name]) == "42"
