"""Lean headers never change a program: small libraries and sources, written to break them.

In each case the source compiles without the library's last declaration too, and gives 1 and not 2.
"""

import textwrap

import pytest

from support.lean import Compiler
from support.sdks import binutil, run

#: It fails every compile with -DLEAN, unless it is left out.
TRAP = """
namespace at { inline int never_named() {
#ifdef LEAN
  return no_such_variable;
#endif
  return 0;
} }
"""
BASE = """
#pragma once
#include <cstdio>
#include <type_traits>
#include <utility>
namespace at { struct Tensor { int size = 0; }; extern int counter; }
"""
ANY = "template <class T> int {}(const T&) {{ return 1; }}\n"
DETECT = """
template <class T> auto detect(T t, int) -> decltype((void)({}), 0) {{ return 2; }}
template <class T> int detect(T, long) {{ return 1; }}
int answer() {{ return detect({}, 0); }}
"""
BIG = "".join(f"int padding{number}() const {{ return {number}; }}\n" for number in range(80))

CASES = {
    "an overload of a name that is spelled": (
        "namespace at { inline int pick(long) { return 1; } }",
        "namespace at { inline int pick(int) { return 2; } }",
        "int answer() { return at::pick(0); }",
    ),
    "an overload behind a using-directive": (
        "namespace c10 {} namespace torch { using namespace c10; "
        "inline int f(long) { return 1; } }",
        "namespace c10 { inline int f(int) { return 2; } }",
        "using namespace torch; int answer() { return f(0); }",
    ),
    "an overload behind a namespace's alias": (
        "namespace inner { inline int f(long) { return 1; } } namespace py = inner;",
        "namespace inner { inline int f(int) { return 2; } }",
        "int answer() { return py::f(0); }",
    ),
    "a function found through its argument": (
        "namespace hidden { struct Tag {}; }"
        "namespace at { inline hidden::Tag tag() { return {}; } }",
        "namespace hidden { inline int weigh(const Tag&) { return 2; } }",
        ANY.format("weigh") + "int answer() { return weigh(at::tag()); }",
    ),
    "a function found through a class that has only a specialisation": (
        "namespace hidden { template <class> struct Tag; template <> struct Tag<int> {}; }"
        "namespace at { inline hidden::Tag<int> tag() { return {}; } }",
        "namespace hidden { inline int weigh(const Tag<int>&) { return 2; } }",
        ANY.format("weigh") + "int answer() { return weigh(at::tag()); }",
    ),
    "a function that a template of an earlier header finds": (
        "namespace at {"
        + ANY.format("weigh")
        + "template <class T> int call(T t) { return weigh(t); } }",
        "namespace at { inline int weigh(const Tensor&) { return 2; } }",
        "int answer() { return at::call(at::Tensor()); }",
    ),
    "a function that such a template finds through a pointer": (
        "namespace at {"
        + ANY.format("weigh")
        + "template <class T> int call(T t) { return weigh(t); } }",
        "namespace at { inline int weigh(Tensor*) { return 2; } }",
        "int answer() { at::Tensor t; return at::call(&t); }",
    ),
    "a function found through a class that is never defined": (
        "namespace hidden { struct Tag; } namespace at { inline hidden::Tag* tag() { return 0; } }",
        "namespace hidden { inline int weigh(Tag*) { return 2; } }",
        ANY.format("weigh") + "int answer() { return weigh(at::tag()); }",
    ),
    "an overload that the library adds to std": (
        "namespace std {" + ANY.format("rsqrt") + "}",
        "namespace std { inline int rsqrt(const at::Tensor&) { return 2; } }",
        "int answer() { return std::rsqrt(at::Tensor()); }",
    ),
    "a function that the standard library finds": (
        "#include <algorithm>",
        "namespace at { inline void swap(Tensor&, Tensor&) { ++counter; } }",
        "int answer() { at::Tensor t[2]; std::reverse(t, t + 2); return at::counter; }",
    ),
    "an operator": (
        "namespace at { template <class T> int operator+(const T&, int) { return 1; } }",
        "namespace at { inline int operator+(const Tensor&, int) { return 2; } }",
        "int answer() { return at::Tensor() + 0; }",
    ),
    "an operator of a class that a value converts to": (
        "",
        """namespace at { struct Value { Value(Tensor) {} };
        inline int operator!(const Value&) { return 2; } }""",
        DETECT.format("!t", "at::Tensor()"),
    ),
    "an operator of a class that a number converts to": (
        "",
        """namespace at { struct Scalar { Scalar(double, int = 0) {} };
        inline int operator*(const Tensor&, const Scalar&) { return 2; } }""",
        DETECT.format("t * 0.5", "at::Tensor()"),
    ),
    "a stream operator that only its argument's namespace has": (
        "namespace hidden { struct Tag {}; }"
        "namespace at { inline hidden::Tag tag() { return {}; } }",
        "namespace hidden { inline int operator<<(int, const Tag&) { return 2; } }",
        DETECT.format("0 << t", "at::tag()"),
    ),
    "the operator of a literal": (
        'namespace at { template <class C, C...> int operator""_n() { return 1; } }',
        'namespace at { inline int operator""_n(const char*, size_t) { return 2; } }',
        'using namespace at; int answer() { return "text"_n; }',
    ),
    "an operator that a macro declares": (
        "#define OPERATOR(op) inline int operator op(const Tensor&) { return 2; }",
        "namespace at { OPERATOR(~) }",
        DETECT.format("~t", "at::Tensor()"),
    ),
    "an operator of a class whose specialisation converts": (
        "",
        """namespace at { template <class T> struct Box {};
        template <> struct Box<int> { Box(Tensor) {} };
        inline int operator!(const Box<int>&) { return 2; } }""",
        DETECT.format("!t", "at::Tensor()"),
    ),
    "a specialisation of a template of the library": (
        "namespace at { template <class T> struct caster { enum { value = 1 }; }; }",
        "namespace at { template <> struct caster<Tensor> { enum { value = 2 }; }; }",
        "int answer() { return at::caster<at::Tensor>::value; }",
    ),
    "a specialisation for an alias that nothing else names": (
        "namespace at { template <class T> struct caster { enum { value = 1 }; };using Id = int; }",
        "namespace at { template <> struct caster<Id> { enum { value = 2 }; }; }",
        "int answer() { return at::caster<int>::value; }",
    ),
    "a specialisation for all types but one": (
        """namespace at { struct Other {};
        template <class T, class = void> struct caster { enum { value = 1 }; }; }""",
        """namespace at { template <class T>
        struct caster<T, std::enable_if_t<!std::is_same_v<T, Other>>> { enum { value = 2 }; }; }""",
        "int answer() { return at::caster<int>::value; }",
    ),
    "a specialisation for a type of std that has the name of one of the library's": (
        """#include <array>
        namespace at { struct array {}; template <class T> struct caster { enum { value = 1 }; }; }
        """,
        "namespace at { template <> struct caster<std::array<int, 1>> { enum { value = 2 }; }; }",
        "int answer() { return at::caster<std::array<int, 1>>::value; }",
    ),
    "a specialisation that only the standard library names": (
        "#include <unordered_map>",
        """template <> struct std::hash<at::Tensor> {
          size_t operator()(const at::Tensor&) const { return 2; } };""",
        "using Hash = std::unordered_map<at::Tensor, int>::hasher;\n"
        "int answer() { return 1 + std::is_default_constructible_v<Hash>; }",
    ),
    "a specialisation of a function": (
        "namespace at { template <class T> int id() { return 1; } }",
        "namespace at { template <> inline int id<Tensor>() { return 2; } }",
        "int answer() { return at::id<at::Tensor>(); }",
    ),
    **{
        f"the initialiser of {what}": (
            "namespace at { struct Registrar { Registrar(int step = 1) { counter += step; } }; }"
            "constexpr int step = 1;",
            f"namespace unnamed {{ {code} }}",
            "int answer() { return at::counter; }",
        )
        for what, code in {
            "a static variable": "static at::Registrar registrar;",
            "a variable that looks like a function": "static at::Registrar registrar(step);",
            "a variable that takes a call": "static at::Registrar first(at::Tensor().size + 1);",
            "a constant that looks like a function": "const at::Registrar registrar(step);",
            "a variable of an anonymous namespace": "namespace { at::Registrar registrar(step); }",
            "an inline variable": "inline int registered = ++at::counter;",
            "a lambda": "static auto registered = [] { return ++at::counter; }();",
            "an inline member": "struct Holder { static inline at::Registrar registrar{}; };",
            "a variable after its class": "struct Holder : at::Registrar {} holder;",
            "a variable that a macro names": "\n#define REGISTER(n) static at::Registrar r##n;\n"
            "REGISTER(one)",
            "a constructor function": "[[gnu::constructor]] static void run() { ++at::counter; }",
            "an explicit instantiation": "template <class T> struct Holder { static int n; };"
            "template <class T> int Holder<T>::n = ++at::counter; template struct Holder<int>;",
        }.items()
    },
    "a macro that the source tests": (
        "",
        "inline int unused() {\n#define HAS_FEATURE\nreturn 0; }",
        "#ifdef HAS_FEATURE\nint answer() { return 2; }\n#else\nint answer() { return 1; }\n#endif",
    ),
    "a name that only a macro of the library spells": (
        "namespace at { inline int pick(long) { return 1; } }\n#define PICK() at::pick(0)",
        "namespace at { inline int pick(int) { return 2; } }",
        "int answer() { return PICK(); }",
    ),
    "a name that the source pastes": (
        "",
        "namespace at { inline int add_out(Tensor) { return 2; } }",
        "#define OUT(name) name##_out\n" + DETECT.format("OUT(add)(t)", "at::Tensor()"),
    ),
    "a name that the source pastes through other macros": (
        "#define CONCAT_(a, b) a##b\n#define CONCAT(a, b) CONCAT_(a, b)",
        "namespace at { inline int relu6(Tensor) { return 2; } }",
        "#define APPLY(f, a, b) f(a, b)\n#define N 6\n"
        + DETECT.format("APPLY(CONCAT, relu, N)(t)", "at::Tensor()"),
    ),
    "a name that a macro of glibc's pastes": (
        "",
        "namespace at { inline int add_out(Tensor) { return 2; } }",
        DETECT.format("__CONCAT(add, _out)(t)", "at::Tensor()"),
    ),
    "a name that the library pastes": (
        "#define OUT(name) name##_out\nnamespace at {"
        + ANY.format("add_out")
        + "template <class T> int add(T t) { return OUT(add)(t); } }",
        "namespace at { inline int add_out(const Tensor&) { return 2; } }",
        "int answer() { return at::add(at::Tensor()); }",
    ),
    "a member that SFINAE looks for": (
        "namespace at { struct Big; }",
        f"namespace at {{ struct Big {{ {BIG} int numel() const {{ return 0; }} }}; }}",
        "template <class T> auto has(T* t, int) -> decltype(t->numel()) { return 2; }\n"
        "int has(void*, long) { return 1; } int answer() { return has((at::Big*)0, 0); }",
    ),
    "a class that the source gets but never names": (
        "namespace at { struct Base {}; struct Node; inline Node* grad_fn() { return 0; } }",
        "namespace at { struct Node : Base {}; }",
        "int kind(void*) { return 1; } int kind(at::Base*) { return 2; }\n"
        "int answer() { return kind(at::grad_fn()); }",
    ),
    "a class that the source gets through an alias": (
        """namespace at { struct Base {}; struct Node; using Pointer = Node*;
        inline Pointer grad_fn() { return 0; } }""",
        "namespace at { struct Node : Base {}; }",
        "int kind(void*) { return 1; } int kind(at::Base*) { return 2; }\n"
        "int answer() { return kind(at::grad_fn()); }",
    ),
    "a class that a braced argument becomes": (
        """namespace at { struct List; int index(const List&); inline int index(...) { return 1; } }
        """,
        """namespace at { struct List { List(int) {} };
        inline int index(const List&) { return 2; } }""",
        "int answer() { return at::index(0); }",
    ),
    "a declaration whose branches open one brace twice": (
        "namespace at { inline int second(long) { return 1; } }",
        "namespace at {\n#if 0\ninline int first(int) {\n#else\ninline int second(int) {\n#endif\n"
        "return 2; } }",
        "int answer() { return at::second(0); }",
    ),
    "a declaration whose branches name two functions": (
        "namespace at { inline int second(long) { return 1; } }",
        "namespace at { inline int\n#if 0\nfirst(int) {\n#else\nsecond(int) {\n#endif\n"
        "return 2; } }",
        "int answer() { return at::second(0); }",
    ),
    "a declaration that only one branch of another's body starts": (
        "namespace at { inline int second(long) { return 1; } }",
        "namespace at { inline int first() {\n#if 0\nif (0) { return 0; }\n#else\n"
        "return 0; } inline int second(int) { {\n#endif\n#if 0\n{\n#endif\n} return 2; } }",
        "int answer() { return at::second(0); }",
    ),
    "a namespace that a macro opens": (
        "#define BEGIN_NAMESPACE(name) namespace name {\n#define END_NAMESPACE(name) }\n"
        "namespace at { inline int pick(long) { return 1; } }",
        "BEGIN_NAMESPACE(at)\ninline int pick(int) { return 2; }\nEND_NAMESPACE(at)",
        "int answer() { return at::pick(0); }",
    ),
}
MAIN = '\nint at::counter = 1;\nint main() { std::printf("%d", answer()); }\n'
INCLUDE = "#include <torch/extension.h>\n"


def library(folder, first, last=""):
    """Return a compiler for a library of three headers, of which each includes the one before."""
    headers = {
        "torch/extension.h": f"#include <at/first.h>\n#include <at/last.h>\n{TRAP}",
        "at/base.h": BASE,
        "at/first.h": f"#pragma once\n#include <at/base.h>\n{textwrap.dedent(first)}\n",
        "at/last.h": f"#pragma once\n#include <at/first.h>\n{last}\n",
    }
    for name, text in headers.items():
        (path := folder / "library/include" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Compiler(folder, folder / "library", "-std=c++17")


def output_of(compiled):
    program = compiled.object.with_suffix("")
    run(binutil("g++"), "-static-libstdc++", "-static-libgcc", compiled.object, "-o", program)
    return run(program)


@pytest.mark.parametrize("case", CASES)
def test_the_program_keeps(tmp_path, case):
    first, last, source = CASES[case]
    compiler, source = library(tmp_path, first, last), INCLUDE + source + MAIN
    lean = compiler.compile(source, "-DLEAN", lean=True)
    assert (output_of(lean), lean.has_fallen_back) == ("2", False)
    # Otherwise a wrong choice would fail the compile, and be harmless.
    (tmp_path / "library/include/at/last.h").write_text("")
    assert output_of(compiler.compile(source, lean=False)) == "1"


@pytest.mark.parametrize(
    ("first", "last", "value"),
    [
        (
            """namespace py { struct type; template <class T> using plain = typename
            std::decay<T>::type; }
            namespace at { using plain = int; inline plain two() { return 2; } }""",
            "namespace py { struct type { int f() { %s } }; }",
            "at::two()",
        ),
        (
            "namespace py { struct Node; inline Node* value() { return 0; } }",
            "namespace py { struct Node { int f() { %s } }; }",
            "std::integral_constant<int, 2>::value",
        ),
        (
            "namespace at { struct Table { int two = 2; void dispatch() {} }; }",
            "namespace at { inline int dispatch(int) { %s }"
            "struct Other { friend int dispatch(int); }; }",
            "at::Table().two",
        ),
    ],
    ids=["a trait's type", "a function that is not kept", "a member's declaration"],
)
def test_a_word_in_common_keeps_nothing(tmp_path, first, last, value):
    """In torch, such words would keep all of pybind11 and the dispatcher for every kernel."""
    compiler = library(tmp_path, first, last % "return no_such_variable;")
    lean = compiler.compile(INCLUDE + f"int answer() {{ return {value}; }}" + MAIN, lean=True)
    assert output_of(lean) == "2"


def test_no_member_that_takes_room_is_left_out(tmp_path):
    members = "Tensor (*pointer)[2]; Tensor (*function)(int); OTHER_HEAD int unnamed() const;"
    members += "char array[int(8)];"
    compiler = library(tmp_path, f"namespace at {{ struct Big {{ {BIG} {members} }}; }}")
    source = f"#define OTHER_HEAD long head;\n{INCLUDE}int answer() {{ return sizeof(at::Big); }}"
    assert output_of(compiler.compile(source + MAIN, "-DLEAN", lean=True)) == "32"


@pytest.mark.parametrize(
    ("declaration", "definition", "call"),
    [
        ("int two();", "inline int two() { return 2; }", "two()"),
        ("struct S {}; inline int two(S);", "inline int two(S) { return 2; }", "two({})"),
        ("\n#if 1\ninline\n#endif\nint two();", "inline int two() { return 2; }", "two()"),
        ("struct S { friend int two(S); };", "inline int two(S) { return 2; }", "two(S())"),
        ("\n#if 1\ninline\n#endif\nvoid add();", "inline void add() {}", "add(), 2"),
        ("struct S { friend void add(S*); };", "inline void add(S*) {}", "add((S*)0), 2"),
        ("struct S { int two(); };", "inline int S::two() { return 2; }", "S().two()"),
        (
            "namespace in { struct S; } struct in::S { int two(); }; using in::S;",
            "namespace in { inline int S::two() { return 2; } }",
            "S().two()",
        ),
    ],
)
def test_a_definition_in_a_later_header_stays(tmp_path, declaration, definition, call):
    first = f"namespace at {{ {declaration} inline int call() {{ return {call}; }} }}"
    compiler = library(tmp_path, first, f"namespace at {{ {definition} }}")
    source = INCLUDE + "int answer() { return at::call(); }" + MAIN
    assert output_of(compiler.compile(source, "-DLEAN", lean=True)) == "2"


def test_a_using_declaration_that_a_macro_makes_keeps_what_it_names(tmp_path):
    first = "namespace c10 { struct Used {}; struct Unused {}; }"
    last = """#define BOTH(n) using ::c10::n##Used; using ::c10::n##Unused;
    namespace jit { BOTH() }"""
    source = INCLUDE + "int answer() { return sizeof(jit::Used); }" + MAIN
    lean = library(tmp_path, first, last).compile(source, "-DLEAN", lean=True)
    assert (output_of(lean), lean.has_fallen_back) == ("1", False)


def test_a_constant_goes_with_its_only_user_and_so_gives_no_warning(tmp_path):
    first = 'static const char* text = "+-"; inline char unused() { return *text; }'
    compiler = library(tmp_path, f"namespace at {{ {first} }}")
    assert not compiler.compile(INCLUDE, "-DLEAN", "-Wall", "-Werror", lean=True).has_fallen_back


def test_a_pragma_goes_with_its_loop(tmp_path):
    first = "inline void unused() {\n#pragma omp parallel for\nfor (int i = 0; i < 9; ++i) {} }"
    compiler = library(tmp_path, first)
    assert not compiler.compile(INCLUDE, "-DLEAN", "-fopenmp", lean=True).has_fallen_back


def test_a_macro_may_name_a_namespace(tmp_path):
    first = """#ifdef HIDDEN
#define NAME py __attribute__((visibility("hidden")))
#else
#define NAME py
#endif
namespace py { constexpr int step = 1; }"""
    last = "namespace NAME { static int registered = at::counter += step; }"
    source = INCLUDE + "int answer() { return at::counter; }" + MAIN
    lean = library(tmp_path, first, last).compile(source, "-DLEAN", lean=True)
    assert (output_of(lean), lean.has_fallen_back) == ("2", False)


def test_an_assertion_beside_a_class_in_use_still_refuses_a_flag(tmp_path):
    check = 'static_assert(sizeof(Pair) == 16, "packed");'
    compiler = library(tmp_path, f"namespace at {{ struct Pair {{ char a; long b; }}; {check} }}")
    with pytest.raises(AssertionError, match="static assertion failed: packed"):
        compiler.compile(INCLUDE + "at::Pair pair;", "-fpack-struct", lean=True)


@pytest.mark.parametrize("flag", ["-DOPERATOR=relu", "-DOPERATOR=1/relu", "@flags"])
def test_a_name_that_only_the_command_line_spells_counts(tmp_path, flag):
    (tmp_path / "flags").write_text("-DOPERATOR=relu")
    compiler = library(tmp_path, "namespace at { inline int relu(Tensor) { return 2; } }")
    source = INCLUDE + DETECT.format("OPERATOR(t)", "at::Tensor()") + MAIN
    assert output_of(compiler.compile(source, flag, lean=True)) == "2"


def test_a_precompiled_header_gets_the_full_headers(tmp_path):
    with pytest.raises(AssertionError, match="no_such_variable"):
        library(tmp_path, "").compile(INCLUDE, "-DLEAN", "-xc++-header", lean=True)


def test_the_names_and_lines_of_the_headers_stay(tmp_path):
    first = """namespace at { inline int unused() {
    return 0; } inline void where() { std::printf("%s:%d ", __FILE__, __LINE__); } }"""
    compiler = library(tmp_path, first)
    source = INCLUDE + "int answer() { at::where(); return 0; }" + MAIN
    assert (
        output_of(compiler.compile(source, "-DLEAN", lean=True)) == "torch/include/at/first.h:4 0"
    )


def test_a_lean_compile_that_fails_runs_again_with_the_full_headers(tmp_path):
    # This header uses what only an earlier one has, and does not include that.
    compiler = library(tmp_path, "")
    (tmp_path / "library/include/at/base.h").write_text(BASE + "constexpr int two = 2;")
    (tmp_path / "library/include/at/last.h").write_text(
        'inline int answer() { return two ?: std::puts("out of memory"); }'
    )
    compiler.write_index()
    lean = compiler.compile(INCLUDE + MAIN, lean=True)
    assert (output_of(lean), lean.has_fallen_back) == ("2", True)


def test_an_error_is_that_of_the_full_headers_alone(tmp_path):
    compiler = library(tmp_path, "namespace at { inline int transpose(int) { return 0; } }")
    with pytest.raises(AssertionError) as failure:
        compiler.compile(INCLUDE + "int x = at::transpoze(0);", lean=True)
    assert str(failure.value).count("did you mean") == 1
    assert not (tmp_path / "out/lean.o.fallback").read_bytes()
