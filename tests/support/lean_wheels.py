"""Compare a project's wheel from lean torch headers with that from the full ones."""

from support.native_code import device_code, exported_functions, libraries, registered

CUDA = ["--config=cu124", "--arch=8.0"]
TORCH = "--torch=2.5.0"


def built_both_ways(project, *arguments):
    """Return the lean wheel and the full one, once their code is seen to be the same."""
    lean = project.build(*arguments)
    assert "needed torch's full headers" not in lean.stderr
    wheel = lean.wheel()
    full = project.build(*arguments, "--torch-headers=full", "--out=full").wheel()
    assert wheel.payload == full.payload
    assert any(device_code(full, name) for name in libraries(full))
    for name in libraries(full):
        assert device_code(wheel, name) == device_code(full, name)
        assert exported_functions(wheel, name) == exported_functions(full, name)
    return wheel, full


def assert_the_same_is_registered(environment, wheels, example):
    lean, full = (registered(environment, wheel) for wheel in wheels)
    assert example in full
    assert lean == full
