"""gpu_library and py_extension."""

import json

import pytest

from gpuwheel.catalog.catalog import lock_path
from support.marks import slow_except
from support.sdks import ROOT
from support.small_wheels import (
    EXTENSION,
    KERNEL,
    LIBRARY,
    PRINT_ANSWER,
    WHEEL,
    add_wheel,
    package_of,
)

WITH_KERNEL = 'gpu_library(name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"], {})\n'


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def sycl_answer(text):
    return f"""
        #include <sycl/sycl.hpp>
        extern "C" const char* answer() {{
          sycl::queue queue;
          char* text = sycl::malloc_shared<char>(3, queue);
          queue.single_task([=] {{ text[0] = '4'; text[1] = '2'; text[2] = 0; }}).wait();
          return (new std::string(std::string(text) + {text}))->c_str();
        }}
    """


@pytest.mark.parametrize("config", slow_except(["cpu", "cu124", "rocm6.1", "xpu"], "cu124"))
def test_text_in_defines_and_file_names_stays_text(project, environment, config):
    text = "a b, Åà $HOME `id` 'q' \"d\" \\ ;*"
    answer = (
        '#include "my header Åà.h"\nextern "C" const char* answer() { return "42" TEXT SUFFIX; }'
    )
    library = f"""
        gpu_library(
            name = "lib",
            srcs = select({{"@gpuwheel//:is_cpu": ["a b/Åà.cc"], "//conditions:default": []}}),
            cuda_srcs = ["a b/Åà.cu", "c/Åà.cu"],
            sycl_srcs = ["a b/Åà sycl.cc"],
            hdrs = ["in clude/my header Åà.h"],
            includes = ["in clude"],
            defines = [{quoted("TEXT=" + quoted(text))}],
            copts = ['-DCOMPILER="cpu"'],
            cuda_copts = ['-DCOMPILER="cu124"'],
            hip_copts = ['-DCOMPILER="rocm6.1"'],
            sycl_copts = ['-DCOMPILER="xpu"'],
        )
    """
    files = {
        "in clude/my header Åà.h": "#define SUFFIX COMPILER",
        "a b/Åà.cc": answer,
        "a b/Åà.cu": answer,
        "c/Åà.cu": KERNEL,
        "a b/Åà sycl.cc": '#include "my header Åà.h"\n' + sycl_answer("TEXT SUFFIX"),
    }
    wheel = project.build(add_wheel(project, library, files=files), f"--config={config}").wheel()
    if config == "xpu":
        environment.offer_cpu_as_sycl_device()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == f"42{text}{config}"


def test_a_sycl_kernel_two_libraries_down_runs(project, environment):
    libraries = """
        gpu_library(name = "deep", sycl_srcs = ["deep.cc"])
        cc_library(name = "middle", deps = [":deep"])
        gpu_library(name = "lib", deps = [":middle"])
    """
    target = add_wheel(project, libraries, files={"deep.cc": sycl_answer('"!"')})
    environment.offer_cpu_as_sycl_device().install_wheel(
        project.build(target, "--config=xpu").wheel()
    )
    assert environment.evaluate(PRINT_ANSWER) == "42!"


def test_nested_cuda_headers_are_translated_and_the_sources_are_untouched(project):
    files = {
        "kernel.cu": '#include "outer.cuh"\n' + KERNEL + "int wait() { return synchronise(); }",
        "outer.cuh": "#include <inner/inner.cuh>",
        "include/inner/inner.cuh": """
            #include <cuda_runtime.h>
            inline int synchronise() { return cudaDeviceSynchronize() == cudaSuccess; }
        """,
    }
    libraries = 'cc_library(name = "inner", hdrs = glob(["include/**"]), includes = ["include"])\n'
    libraries += WITH_KERNEL.format('hdrs = ["outer.cuh"], deps = [":inner"]')
    target = add_wheel(project, libraries, files=files)
    sources = [path for path in (project.folder / package_of(target)).rglob("*") if path.is_file()]
    before = [(path.chmod(0o444), path.read_bytes()) for path in sources]
    wheel = project.build(target, "--config=rocm6.1").wheel()
    assert "hipDeviceSynchronize" in wheel.readelf("--dyn-syms")
    assert [(None, path.read_bytes()) for path in sources] == before


@pytest.mark.slow
def test_hip_sources_take_the_place_of_cuda_sources(project):
    files = {"kernel.cu": "#error only for nvcc", "kernel.hip": KERNEL}
    target = add_wheel(project, WITH_KERNEL.format('hip_srcs = ["kernel.hip"]'), files=files)
    assert project.build(target, "--config=rocm5.7", "--arch=gfx90a").wheel().vendor_archs() == {
        "gfx90a"
    }


@pytest.mark.slow
def test_a_library_may_have_architectures_of_its_own(project):
    libraries = 'gpu_library(name = "hopper", cuda_srcs = ["hopper.cu"], archs = ["9.0a;10.0a"])\n'
    libraries += WITH_KERNEL.format('deps = [":hopper"]')
    hopper = """
        #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 900
        #error only for Hopper
        #endif
        __global__ void hopper(int* x) { *x = 9; }
    """
    target = add_wheel(project, libraries, files={"hopper.cu": hopper})
    built = project.build(target, "--config=cu124,rocm6.1", "--arch=8.0,gfx942")
    assert built.wheel(config="cu124").vendor_archs() == {"sm_80", "sm_90a"}
    assert built.wheel(config="cu124").entry["archs"] == ["sm_80", "sm_90a"]
    assert built.wheel(config="rocm6.1").entry["archs"] == ["gfx942"]


@pytest.mark.slow
def test_family_specific_code_is_told_apart(project):
    target = add_wheel(project, WITH_KERNEL.format(""))
    wheel = project.build(target, "--config=cu130", "--arch=10.0f,10.3a,compute_120").wheel()
    assert wheel.entry["archs"] == ["sm_100f", "sm_103a", "compute_120"]


def test_a_requested_architecture_that_no_library_has_fails(project):
    target = add_wheel(project, WITH_KERNEL.format('archs = ["9.0a"]'))
    assert (
        "no code for sm_80"
        in project.build(target, "--config=cu124", "--arch=8.0", expect=1).stderr
    )


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ('copts = ["-march=native"]', "must not depend on the host"),
        ('memory = {"kernel.cu": "lots"}', "Write it like 6GB"),
        ('memory = {"kernal.cu": "6GB"}', "kernal.cu, which is not one of its sources"),
        ('archs = ["10.0"]', "cu124 cannot compile for 10.0"),
        ('archs = ["hoper"]', "unknown architecture 'hoper'"),
        (
            'archs = select({"@gpuwheel//:is_cuda": ["9.0"], "//conditions:default": []})',
            "cannot be a select",
        ),
    ],
)
def test_bad_attributes_are_explained(project, attribute, message):
    target = add_wheel(project, WITH_KERNEL.format(attribute))
    assert message in project.build(target, "--config=cu124", expect=1).stderr


@pytest.mark.slow
def test_debug_overrides_optimisation_in_copts(project):
    files = dict.fromkeys(
        ["answer.c", "kernel.cu"], "#ifdef __OPTIMIZE__\n#error optimised\n#endif\n"
    )
    files["answer.c"] += "int answer;"
    files["kernel.cu"] += KERNEL
    copts = 'copts = ["-O3"], cuda_copts = ["-O3", "-Xptxas", "-O3", "-Xcompiler=-O3"]'
    arguments = (
        add_wheel(project, WITH_KERNEL.format(copts), files=files),
        "--config=cu124",
        "--arch=9.0",
    )
    assert project.build(*arguments, "--debug").wheel().metadata["Version"] == "1.0+cu124.debug"
    assert "#error optimised" in project.build(*arguments, expect=1).stderr


def test_a_shared_library_can_be_shipped_beside_the_extension(project, environment):
    libraries = """
        cc_binary(name = "libhelper.so", srcs = ["answer.c"], linkshared = True, linkopts = SONAME)
        cc_import(name = "lib", shared_library = ":libhelper.so")
    """.replace("SONAME", '["-Wl,-soname,libhelper.so"]')
    extension = EXTENSION.replace("deps", 'linkopts = ["-Wl,-rpath,$ORIGIN"], deps')
    left_out = project.build(add_wheel(project, libraries, extension), expect=4)
    assert "needs libhelper.so" in left_out.stderr
    wheel = WHEEL.replace('":native"', '":native", ":libhelper.so"')
    built = project.build(add_wheel(project, libraries, extension, wheel)).wheel()
    assert environment.install_wheel(built).evaluate(PRINT_ANSWER) == "42"


def test_a_bundled_driver_fails_the_audit(project):
    driver = 'cc_binary(name = "libcuda.so.1", srcs = ["answer.c"], linkshared = True)\n'
    wheel = WHEEL.replace('":native"', '":native", ":libcuda.so.1"')
    failed = project.build(add_wheel(project, LIBRARY + driver, wheel=wheel), expect=4)
    assert "libcuda.so.1 is a driver or its stub" in failed.stderr


def test_a_label_with_no_device_code_fails_before_any_compile(project):
    failed = project.build(add_wheel(project), "--config=cu124", expect=1)
    assert "labelled cu124 with no device code" in failed.stderr
    assert failed.json["compiles"] == 0


@pytest.mark.parametrize(
    ("config", "attributes", "files", "message"),
    [
        ("cu124", 'cuda_copts = ["-gencode=arch=compute_86,code=sm_86"]', {}, "for sm_86, sm_90"),
        ("rocm6.1", "", {"kernel.cu": "void no_kernel() {}"}, "holds it for none"),
        ("cpu", 'linkopts = ["-Wl,-rpath,/opt/lib"]', {}, "looks for libraries in '/opt/lib'"),
        (
            "cpu",
            'linkopts = ["-fopenmp"]',
            {"answer.c": "#include <omp.h>\nint answer() { return omp_in_parallel(); }"},
            "needs libgomp.so.1",
        ),
        ("cu124", "", {"answer.c": "int other;"}, "nothing defines answer."),
        ("cpu", "", {"module.c": "int PyInit_other;"}, "does not define PyInit_small"),
    ],
    ids=[
        "extra architecture",
        "no kernel",
        "absolute runpath",
        "library left out",
        "source left out",
        "wrong module name",
    ],
)
def test_a_wheel_that_fails_the_audit_exits_4(project, config, attributes, files, message):
    target = add_wheel(project, WITH_KERNEL.format(attributes), files=files)
    failed = project.build(
        target, f"--config={config}", "--arch=9.0,gfx942", "--out=audit", expect=4
    )
    assert message in failed.stderr
    assert not (project.folder / "audit").exists()


@pytest.mark.slow
def test_the_label_is_checked_against_the_sdk_that_really_ran(projects):
    project = projects.empty()
    shipped = json.loads(lock_path(ROOT).read_text())
    swapped = {"format": 1, "sdks": {"cu124": shipped["sdks"]["cu121"]}}
    project.write({"pytools.lock": json.dumps(swapped)})
    failed = project.build(add_wheel(project, WITH_KERNEL.format("")), "--config=cu124", expect=4)
    assert "labelled cu124, but cuda 12.1 compiled it" in failed.stderr


def test_a_cc_library_below_both_rules_is_linked_once(project, environment):
    libraries = """
        cc_library(name = "shared", srcs = ["answer.c"], alwayslink = True)
        gpu_library(name = "lib", deps = [":shared"])
    """
    extension = EXTENSION.replace('":lib"', '":lib", ":shared"')
    wheel = project.build(add_wheel(project, libraries, extension)).wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


def test_a_header_edit_recompiles_only_the_files_that_include_it(project):
    library = 'gpu_library(name = "lib", srcs = ["answer.c", "other.c", "answer.h"])\n'
    files = {
        "answer.h": '#define ANSWER "1"',
        "answer.c": '#include "answer.h"\nconst char* answer(void) { return ANSWER; }',
        "other.c": "int other;",
    }
    target = add_wheel(project, library, files=files)
    project.build(target)
    project.write({"answer.h": '#define ANSWER "2"'}, package_of(target))
    assert project.build(target).json["compiles"] == 1
    # A header that was unused counts again once it is included.
    project.write({"other.c": '#include "answer.h"\nchar other[] = ANSWER;'}, package_of(target))
    assert project.build(target).json["compiles"] == 1
    project.write({"answer.h": '#define ANSWER "3"'}, package_of(target))
    assert project.build(target).json["compiles"] == 2


def test_host_sources_of_every_kind_get_bazels_own_flags(project, environment):
    library = 'gpu_library(name = "lib", srcs = ["answer.c", "first.S", "second.s", "third.cc"])\n'
    data = '.data\n.globl {0}\n{0}: .byte {1}\n.section .note.GNU-stack,"",@progbits\n'
    files = {
        "first.S": data.format("first", "BOTH"),
        "second.s": data.format("second", "50"),
        "third.cc": "char third = ONLY;",
        "answer.c": """
            extern char first, second, third;
            const char* answer(void) {
              static char text[5] = {0, 0, 0, ONLY};
              text[0] = first, text[1] = second, text[2] = third;
              return text;
            }
        """,
    }
    flags = ["--copt=-DBOTH=49", "--cxxopt=-DONLY=51", "--conlyopt=-DONLY=52"]
    wheel = project.build(add_wheel(project, library, files=files), "--", *flags).wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "1234"


def test_a_header_of_this_host_is_refused(project, tmp_path):
    (tmp_path / "host.h").write_text("int answer;")
    target = add_wheel(project, files={"answer.c": f'#include "{tmp_path}/host.h"'})
    assert "host.h, a file of this host" in project.build(target, expect=1).stderr


def test_a_generated_folder_of_sources_is_compiled(project, environment):
    rule = """
        def _generate(ctx):
            folder = ctx.actions.declare_directory("generated.c")
            command = "echo 'const char* answer(void) { return TEXT; }' > %s/a.c" % folder.path
            ctx.actions.run_shell(outputs = [folder], command = command)
            return DefaultInfo(files = depset([folder]))
        generate = rule(_generate)
    """
    library = """
        load(":generate.bzl", "generate")
        generate(name = "generated")
        gpu_library(name = "lib", srcs = [":generated"], defines = ['TEXT="42"'])
    """
    wheel = project.build(add_wheel(project, library, files={"generate.bzl": rule})).wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


def test_a_library_links_into_a_plain_cc_test(project):
    test = 'cc_test(name = "test", srcs = ["main.c"], deps = [":lib"])\n'
    main = "const char* answer(void);\nint main(void) { return answer()[0] != '4'; }"
    target = add_wheel(project, wheel=test, files={"main.c": main}).replace(":wheel", ":test")
    project.run("bazel", "run", target)
