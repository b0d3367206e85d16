"""Small projects that do what published packages were found to do."""

import pytest

from support.sdists import c_project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def house(projects):
    return projects.wheelhouse()


def test_a_provided_library_is_not_bundled_and_a_bundled_one_reads_the_hosts_etc(house):
    declarations = "int clGetPlatformIDs(), png_access_version_number();"
    files = c_project(
        "linking", "clGetPlatformIDs() + png_access_version_number()", "", declarations
    )
    files["setup.py"] = files["setup.py"].replace("['m.c']", "['m.c'], libraries=['OpenCL', 'png']")
    house.write(files, "linking")
    table = """
        [tool.pytools.packages.linking]
        conda = ["libpng", "ocl-icd"]
        provided-libraries = ["libpng*"]
    """
    house.write({"pyproject.toml": table})
    wheel = house.build("linking").wheel()
    (bundled,) = [name for name in wheel.payload if name.startswith("linking.libs/")]
    assert b"\0/etc/OpenCL/vendors\0" in wheel.members[bundled]
    assert "[libpng16.so.16]" in wheel.readelf("--dynamic", r"^linking\.cpython")


def test_a_project_that_takes_force_cuda_to_mean_nvcc_builds_for_rocm(house):
    head = """
        import os, subprocess
        compiler = "nvcc" if os.getenv("FORCE_CUDA") else "hipcc"
        subprocess.run([compiler, "-fPIC", "-c", "kernel.hip"], check=True)
    """
    files = c_project("either", head=head) | {"kernel.hip": "__global__ void kernel() {}"}
    files["kernel.hip"] = "#include <hip/hip_runtime.h>\n" + files["kernel.hip"]
    options = "extra_objects=['kernel.o'], libraries=['amdhip64']"
    options += ", library_dirs=[os.environ['ROCM_PATH'] + '/lib']"
    files["setup.py"] = files["setup.py"].replace("['m.c']", f"['m.c'], {options}")
    house.write(files, "either")
    house.write({"r.txt": "./either"})
    built = house.build("-r", "r.txt", "--config=rocm7.2", "--arch=gfx942")
    assert built.wheel().vendor_archs() == {"gfx942"}
