from gpuwheel.actions.pep517.excerpt import excerpt

NOISE = [f"-- line {number}" for number in range(400)]


def test_an_early_error_is_shown_before_the_end():
    error = ["CMake Error at /root/project/CMakeLists.txt:3 (find_package):", "  It lacks Foo."]
    shown = excerpt("\n".join(NOISE + error + NOISE), "/root")
    assert shown[:3] == [
        "(its earlier lines are left out)",
        "CMake Error at CMakeLists.txt:3 (find_package):",
        "  It lacks Foo.",
    ]
    assert shown[-151:] == ["(further lines are left out)", *NOISE[-150:]]


def test_a_short_output_is_shown_whole():
    assert excerpt("a.c:1:2: error: no\nstopped", "/root") == ["a.c:1:2: error: no", "stopped"]
    assert excerpt("", "/root") == []
